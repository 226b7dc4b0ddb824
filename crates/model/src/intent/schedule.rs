//! The transmit queues that an intent's classes amount to.

use super::{Class, Intent, OTHER, Profile};
use crate::units::{Priority, PrioritySet, TrafficClass};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Service {
    Strict,
    /// Percent.
    Share(u8),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Queue<'a> {
    /// A class's name, `cnp` or `other`.
    pub name: &'a str,
    pub class: Option<&'a Class>,
    pub priorities: PrioritySet,
    /// Its number on a device with eight queues: that of its lowest priority.
    pub number: TrafficClass,
    /// `None` if the intent leaves scheduling alone.
    pub service: Option<Service>,
}

impl Intent {
    /// Whether it sets scheduling. If so, it does for every queue.
    pub fn schedules(&self) -> bool {
        self.other.share.is_some() || self.classes.iter().any(|class| class.strict || class.share.is_some())
    }

    /// One queue for each class, one for CNPs and one for the rest, by number.
    pub fn queues(&self) -> Vec<Queue<'_>> {
        let queue = |name, class, priorities: PrioritySet, service| {
            let number = TrafficClass::new(priorities.iter().next()?.get())?;
            Some(Queue { name, class, priorities, number, service })
        };
        let alone = |priority| PrioritySet::NONE.with(priority);
        let mut queues = Vec::new();
        for class in &self.classes {
            let service = class.share.map(Service::Share).or(class.strict.then_some(Service::Strict));
            queues.extend(queue(class.name.as_str(), Some(class), alone(class.priority), service));
        }
        if let Some(cnp) = self.cnp.filter(|cnp| self.class_on(cnp.priority).is_none()) {
            queues.extend(queue(
                "cnp",
                None,
                alone(cnp.priority),
                self.schedules().then_some(Service::Strict),
            ));
        }
        queues.extend(queue(OTHER, None, self.other_priorities(), self.other.share.map(Service::Share)));
        queues.sort_by_key(|queue| queue.number);
        queues
    }

    /// The priorities of neither a class nor the CNPs.
    pub fn other_priorities(&self) -> PrioritySet {
        let named = self.classes.iter().map(|class| class.priority).chain(self.cnp.map(|cnp| cnp.priority));
        PrioritySet::ALL.without(named.collect())
    }

    pub fn queue_of(&self, priority: Priority) -> Option<Queue<'_>> {
        self.queues().into_iter().find(|queue| queue.priorities.contains(priority))
    }

    /// This intent with a profile's shares in place of its own.
    #[must_use]
    pub fn with_profile(&self, profile: &Profile) -> Self {
        let mut intent = self.clone();
        for class in &mut intent.classes {
            class.share = profile.shares.get(&class.name).copied();
        }
        intent.other.share = profile.shares.get(OTHER).copied();
        intent
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::intent::Preset;

    #[test]
    fn every_priority_is_in_one_queue() {
        let intent = Preset::GpuStorage.intent();
        let queues: Vec<_> =
            intent.queues().iter().map(|q| (q.name, q.number.get(), q.priorities.0, q.service)).collect();
        assert_eq!(
            queues,
            [
                ("other", 0, 0b1010_0111, Some(Service::Share(10))),
                ("gpu", 3, 0b0000_1000, Some(Service::Share(60))),
                ("storage", 4, 0b0001_0000, Some(Service::Share(30))),
                ("cnp", 6, 0b0100_0000, Some(Service::Strict)),
            ]
        );
    }
}
