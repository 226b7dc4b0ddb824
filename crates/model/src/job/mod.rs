//! A job as one host saw it: its variables, its surroundings and what it logged.

mod device_list;
mod sign;
mod variable;

use std::collections::BTreeMap;

pub use device_list::DeviceList;
pub use sign::{Connection, CpuSet, Distance, Errno, Sign, Transport, Version};
pub use variable::{Library, SetBy, Variable, is_job_variable};

use crate::host::Gid;
use crate::origin::Origin;

/// A log of any length keeps this many different signs of one kind for each host.
const MOST_OF_A_KIND: usize = 160;
/// The same for the kinds that differ by peer, and so grow with the size of the job.
const MOST_CONNECTIONS: usize = 16;

#[derive(Debug, Clone, Default)]
pub struct Job {
    variables: BTreeMap<String, Variable>,
    /// Each with the first line that showed it.
    signs: BTreeMap<Sign, Origin>,
}

impl Job {
    pub fn is_empty(&self) -> bool {
        self.variables.is_empty() && self.signs.is_empty()
    }

    /// Keeps the value from the place nearest to the running process, and of those the last.
    pub fn set(&mut self, variable: Variable) {
        if self.variables.get(&variable.name).is_none_or(|old| old.by <= variable.by) {
            self.variables.insert(variable.name.clone(), variable);
        }
    }

    pub fn unset(&mut self, name: &str) {
        self.variables.remove(name);
    }

    pub fn variable(&self, name: &str) -> Option<&Variable> {
        self.variables.get(name)
    }

    pub fn variables(&self) -> impl Iterator<Item = &Variable> {
        self.variables.values()
    }

    /// `origin` is called only if the sign is new.
    pub fn note(&mut self, sign: Sign, origin: impl FnOnce() -> Origin) {
        let most = if sign.connection().is_some() { MOST_CONNECTIONS } else { MOST_OF_A_KIND };
        let has_room = || self.signs.keys().filter(|old| old.is_like(&sign)).count() < most;
        if !self.signs.contains_key(&sign) && has_room() {
            self.signs.insert(sign, origin());
        }
    }

    pub fn signs(&self) -> impl Iterator<Item = (&Sign, &Origin)> + Clone {
        self.signs.iter()
    }

    pub fn shows(&self, sign: &Sign) -> Option<&Origin> {
        self.signs.get(sign)
    }

    pub fn find(&self, is_wanted: impl Fn(&Sign) -> bool) -> Option<&Origin> {
        self.signs().find(|(sign, _)| is_wanted(sign)).map(|(_, origin)| origin)
    }

    pub fn connections(&self) -> impl Iterator<Item = (&Connection, &Origin)> {
        self.signs().filter_map(|(sign, origin)| Some((sign.connection()?, origin)))
    }

    /// The host's own GIDs, as its logs show them.
    pub fn local_gids(&self) -> impl Iterator<Item = Gid> {
        self.connections().filter_map(|(connection, _)| connection.local).filter(|gid| !gid.is_empty())
    }

    pub fn nccl_version(&self) -> Option<(Version, &Origin)> {
        self.signs().find_map(|(sign, origin)| match sign {
            Sign::NcclVersion(version) => Some((*version, origin)),
            _ => None,
        })
    }

    /// A line that shows the library at work, or being set up.
    pub fn uses(&self, library: Library) -> Option<&Origin> {
        let variable = self.variables().find(|variable| Library::of(&variable.name) == Some(library));
        variable.map(|variable| &variable.origin).or_else(|| self.shows(&Sign::Runs(library)))
    }

    pub fn absorb(&mut self, other: &Self) {
        other.variables().for_each(|variable| self.set(variable.clone()));
        other.signs().for_each(|(sign, origin)| self.note(sign.clone(), || origin.clone()));
    }

    /// Takes from the whole job's settings what this host does not show for itself.
    pub fn inherit(&mut self, shared: &Self) {
        let own = std::mem::replace(self, shared.clone());
        self.absorb(&own);
    }

    /// Removes what holds for every host of the job. With `all_variables`, that includes each variable.
    pub fn take_shared(&mut self, all_variables: bool) -> Self {
        let is_shared = |_: &String, variable: &mut Variable| all_variables || variable.by == SetBy::Launch;
        Self {
            variables: self.variables.extract_if(.., is_shared).collect(),
            signs: self.signs.extract_if(.., |sign, _| sign.is_job_wide()).collect(),
        }
    }
}
