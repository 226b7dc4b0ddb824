use foldhash::HashSet;
use rocectl_model::host::{Pause, Trust};
use rocectl_model::intent::{self, Class, Ecn, Intent};
use rocectl_model::switch::{
    Amount, Congestion, Fix, Packet, Platform, Service, SharedLimit, Switch, SwitchPort, Treatment,
};
use rocectl_model::{Bytes, Dscp, Gap, Origin, Priority, Subject};

use crate::engine::{Check, Context, Coverage, Fault, Outcome, Recorder, Rule, Stage, Undecided, Verdict};
use crate::rules::fabric::judge::{unknown_on, with_fix};
use crate::topology::Device;

pub(super) const RULE: Rule = Rule {
    id: "switch-drift",
    summary: "A switch port's setting is not what the intent says",
    manual: "\
With `--intent FILE`, each switch port that carries RoCE is compared with the intent: what each class's packets
get (PFC priority, losslessness, ECN and scheduling), the CNPs' queue, the PFC priorities, MTU, global pause, cable
length and watchdog. With `switch_ports` in the intent's `[scope]`, every port that it lists is compared instead.
Without hosts to show the paths, the ports with PFC or ECN are compared, or all of a switch that has none.

Queue and class numbers do not matter. A larger MTU or a longer cable setting is no drift, and sizes may differ by
3%, since platforms differ on the size of a kilobyte. Thresholds that are set in percent or cells cannot be compared
with bytes, and are left undecided. `rocectl render` writes a configuration that has no drift.",
    stage: Stage::Marking,
    coverage: Coverage::Essential,
    explained_by: &[],
    check: Check::Fabric(check),
};

fn check(context: &Context<'_>, recorder: &mut Recorder) {
    let Some(intent) = &context.options.intent else { return };
    let mut is_any_covered = false;
    for (switch, port) in compared_ports(context, intent) {
        if intent.scope.covers_switch_port(&switch.name, &port.name) {
            is_any_covered = true;
            let mut outcomes = Comparison { intent, switch, port }.outcomes();
            outcomes.retain(|outcome| !matches!(outcome, Ok(Verdict::Pass | Verdict::NotApplicable)));
            if outcomes.is_empty() {
                outcomes.push(Ok(Verdict::Pass));
            }
            for outcome in outcomes {
                recorder.record_with(|| vec![Subject::port(&switch.name, &port.name)], outcome);
            }
        }
    }
    // A misspelt pattern must not pass as "no drift".
    let is_meant = intent.scope.switch_ports.as_ref().is_none_or(|ports| !ports.is_empty());
    let mut in_scope =
        context.fabric.switches.iter().filter(|switch| intent.scope.covers_switch(&switch.name));
    if let Some(switch) = in_scope.next().filter(|_| is_meant && !is_any_covered) {
        let undecided = Undecided::new("the intent covers no switch port that is known to carry RoCE", "");
        recorder.record(Subject::device(&switch.name), Err(undecided));
    }
}

fn compared_ports<'a>(context: &Context<'a>, intent: &Intent) -> Vec<(&'a Switch, &'a SwitchPort)> {
    let network = &context.network;
    let mut compared = Vec::new();
    for (index, node) in network.topology.nodes.iter().enumerate() {
        let Device::Switch(switch) = node.device else { continue };
        let live = || switch.ports.iter().filter(|port| !port.is_shut_down());
        let carrying: HashSet<&str> =
            network.ports_of(index).iter().map(|it| it.port.name.as_str()).collect();
        // Without hosts there are no paths, and only a port's own settings show what it is for.
        let has_paths = !network.edges.is_empty();
        let is_for_roce = |port: &&SwitchPort| {
            carrying.contains(port.name.as_str()) || (!has_paths && is_set_up_for_ecn(port))
        };
        let takes_all =
            intent.scope.switch_ports.is_some() || (!has_paths && !live().any(|port| is_for_roce(&port)));
        compared.extend(live().filter(|port| takes_all || is_for_roce(port)).map(|port| (switch, port)));
    }
    compared
}

fn is_set_up_for_ecn(port: &SwitchPort) -> bool {
    let marks = port.qos.queues.values().any(|it| matches!(it.congestion.value(), Some(Congestion::Mark(_))));
    let classifier = &port.qos.classifier;
    marks && classifier.uses_dscp().into_iter().chain(classifier.uses_pcp(Dscp::of::<0>())).any(|uses| uses)
}

struct Comparison<'a> {
    intent: &'a Intent,
    switch: &'a Switch,
    port: &'a SwitchPort,
}

impl Comparison<'_> {
    fn outcomes(&self) -> Vec<Outcome> {
        let mut outcomes =
            vec![self.pfc(), self.mtu(), self.pause(), self.cable(), self.watchdog(), self.cnps()];
        for class in &self.intent.classes {
            let packets: Vec<Packet> = match self.intent.trust {
                Some(Trust::Pcp) => {
                    vec![self.packet(class.dscp.first().copied().unwrap_or(Dscp::of::<0>()), class.priority)]
                }
                _ => class.dscp.iter().map(|&dscp| Packet::untagged(dscp)).collect(),
            };
            for packet in packets {
                let way = self.port.treatment(packet);
                // In the wrong class, the wrong ECN and share follow.
                match self.classification(class, packet, way) {
                    Ok(Verdict::Pass) => outcomes.extend([
                        self.ecn(class, way),
                        self.service(class, way),
                        self.threshold(class, way),
                    ]),
                    other => outcomes.push(other),
                }
            }
        }
        outcomes
    }

    fn packet(&self, dscp: Dscp, priority: Priority) -> Packet {
        Packet { dscp, pcp: (self.intent.trust == Some(Trust::Pcp)).then_some(priority) }
    }

    fn unknown(&self, what: &'static str) -> impl Fn(&Gap) -> Undecided {
        move |gap| unknown_on(self.switch, what, gap)
    }

    fn drift(
        &self,
        setting: &str,
        has: impl ToString,
        wanted: impl ToString,
        origin: &Origin,
        fix: Option<Fix>,
    ) -> Outcome {
        let cause = format!(
            "{setting}: the switch has {}, and the intent says {}.",
            has.to_string(),
            wanted.to_string()
        );
        let fault = Fault::error(cause).quote([origin]);
        match fix {
            Some(fix) => with_fix(fault, "Change it", self.switch, self.port, fix),
            None => fault
                .advise("Compare the configuration with what this writes:")
                .command("rocectl render --intent INTENT --platform PLATFORM --ports PORTS"),
        }
        .into()
    }

    fn pfc(&self) -> Outcome {
        if !self.intent.mentions_pfc() {
            return Ok(Verdict::NotApplicable);
        }
        let paused = self.port.pfc.priorities.get().map_err(self.unknown("PFC"))?;
        match self.intent.pfc_over(paused.value) {
            wanted if wanted == paused.value => Ok(Verdict::Pass),
            wanted => {
                self.drift("PFC", paused.phrase(), wanted.phrase(), &paused.origin, Some(Fix::Pfc(wanted)))
            }
        }
    }

    fn mtu(&self) -> Outcome {
        let Some(wanted) = self.intent.mtu else { return Ok(Verdict::NotApplicable) };
        match self.port.mtu.get().map_err(self.unknown("the MTU"))? {
            mtu if mtu.value >= wanted => Ok(Verdict::Pass),
            mtu => self.drift(
                "The MTU",
                mtu.value,
                format!("at least {wanted}"),
                &mtu.origin,
                Some(Fix::Mtu(wanted)),
            ),
        }
    }

    fn pause(&self) -> Outcome {
        let Some(on) = self.intent.global_pause else { return Ok(Verdict::NotApplicable) };
        let wanted = if on { Pause::ON } else { Pause::OFF };
        match self.port.pause.get().map_err(self.unknown("global pause"))? {
            pause if pause.value == wanted => Ok(Verdict::Pass),
            pause => self.drift(
                "Global pause",
                pause.value,
                wanted,
                &pause.origin,
                (!on).then_some(Fix::GlobalPauseOff),
            ),
        }
    }

    fn cable(&self) -> Outcome {
        let Some(wanted) = self.intent.cable_metres.filter(|_| self.has_lossless()) else {
            return Ok(Verdict::NotApplicable);
        };
        // NX-OS has no such setting, and its default headroom is for 100 m.
        if self.switch.platform == Platform::Nxos && wanted <= 100 {
            return Ok(Verdict::Pass);
        }
        match self.port.cable_metres.get().map_err(self.unknown("the cable length"))? {
            metres if metres.value >= wanted => Ok(Verdict::Pass),
            metres => self.drift(
                "The cable length",
                format!("{} m", metres.value),
                format!("{wanted} m"),
                &metres.origin,
                Some(Fix::CableMetres(wanted)),
            ),
        }
    }

    fn has_lossless(&self) -> bool {
        !self.intent.mentions_pfc() || !self.intent.lossless_priorities().is_empty()
    }

    fn watchdog(&self) -> Outcome {
        let Some(wanted) = self.intent.watchdog.filter(|_| self.has_lossless()) else {
            return Ok(Verdict::NotApplicable);
        };
        let read = self.port.watchdog.get().map_err(self.unknown("the PFC watchdog"))?;
        let watchdog = match (read.value, wanted.enabled) {
            (None, false) => return Ok(Verdict::Pass),
            (None, true) => {
                return self.drift("The PFC watchdog", "it off", "on", &read.origin, Some(Fix::Watchdog));
            }
            (Some(_), false) => return self.drift("The PFC watchdog", "it on", "off", &read.origin, None),
            (Some(watchdog), true) => watchdog,
        };
        for (name, has, wanted) in [
            ("detection", watchdog.detection, wanted.detection),
            ("recovery", watchdog.recovery, wanted.recovery),
        ] {
            match (has, wanted) {
                (Some(has), Some(wanted)) if has != wanted => {
                    return self.drift(
                        &format!("The watchdog's {name} time"),
                        has,
                        wanted,
                        &read.origin,
                        None,
                    );
                }
                (None, Some(_)) => {
                    return Err(self.unknown("a time of the PFC watchdog")(&Gap::NoKnownDefault));
                }
                _ => {}
            }
        }
        Ok(Verdict::Pass)
    }

    fn cnps(&self) -> Outcome {
        let is_alone =
            |cnp: &intent::Cnp| self.intent.schedules() && self.intent.class_on(cnp.priority).is_none();
        let Some(cnp) = self.intent.cnp.filter(is_alone) else { return Ok(Verdict::NotApplicable) };
        let way = self.port.treatment(self.packet(cnp.dscp, cnp.priority));
        match way.service().map_err(self.unknown("the scheduling of CNPs"))? {
            service if service.value == Service::Strict => Ok(Verdict::Pass),
            service => self.drift("The CNPs' queue", service.value, "strict", &service.origin, None),
        }
    }

    fn classification(&self, class: &Class, packet: Packet, way: Treatment<'_>) -> Outcome {
        let classified = way.class.get().map_err(self.unknown("the classification"))?;
        let priority = way.priority().map_err(self.unknown("the priority of a class"))?;
        let mark = packet.pcp.map_or(format!("DSCP {}", packet.dscp), |pcp| format!("PCP {pcp}"));
        if let Some(has) = priority.value.filter(|&has| has != class.priority) {
            let fix = packet.pcp.is_none().then_some(Fix::Classify(packet.dscp, class.priority));
            return self.drift(
                &format!("The priority of {mark}"),
                has,
                class.priority,
                &classified.origin,
                fix,
            );
        }
        // Wrong PFC priorities are reported once, as that.
        if class.lossless == Some(true) && matches!(self.pfc(), Ok(Verdict::Pass)) {
            let (protection, origin) =
                way.protection().map_err(self.unknown("whether a class is lossless"))?;
            return match protection.is_lossless() {
                Some(true) => Ok(Verdict::Pass),
                Some(false) => self.drift(
                    &format!("Class {}", class.name),
                    format!("{mark} lossy"),
                    "lossless",
                    origin,
                    None,
                ),
                None => Err(Undecided::new(
                    "PFC is in force only if DCBX succeeds",
                    self.switch.platform.show_pfc_counters().unwrap_or(""),
                )),
            };
        }
        Ok(Verdict::Pass)
    }

    fn ecn(&self, class: &Class, way: Treatment<'_>) -> Outcome {
        let speed = self.port.speed.value().copied();
        let candidates: Vec<Ecn> = match speed {
            Some(speed) => class.ecn_at(speed).into_iter().collect(),
            // Whichever speed it turns out to have, thresholds that the intent has for none are wrong.
            None => class.ecn.into_iter().chain(class.ecn_by_speed.values().copied()).collect(),
        };
        let Some(&first) = candidates.first() else { return Ok(Verdict::NotApplicable) };
        let congestion = way.congestion().map_err(self.unknown("ECN"))?;
        if let Congestion::Mark(curve) = congestion.value {
            let bytes = |amount: Option<Amount>| amount?.bytes(speed);
            let agreement = |ecn: &Ecn| {
                let sizes = [(curve.min, ecn.min), (curve.max, ecn.max)]
                    .map(|(has, wanted)| bytes(has).map(|has| is_near(has, wanted)));
                [sizes[0], sizes[1], curve.percent.map(|percent| percent == ecn.probability_percent)]
            };
            if let Some(parts) = candidates.iter().map(agreement).find(|parts| !parts.contains(&Some(false)))
            {
                return match (parts.contains(&None), candidates.len()) {
                    (false, 1) => Ok(Verdict::Pass),
                    (false, _) => Err(self.unknown("the port's speed, on which its ECN thresholds depend,")(
                        &Gap::NotCollected,
                    )),
                    (true, _) => Err(Undecided::new(
                        "ECN marks, but its settings cannot all be compared with the intent's bytes and percent",
                        "",
                    )),
                };
            }
        }
        let Ecn { min, max, probability_percent: percent } = first;
        let fix = way.queue().ok().map(|queue| Fix::Ecn { queue: queue.value, min, max, percent });
        let has = if congestion.value == Congestion::Off {
            "it off".to_owned()
        } else {
            format!("a queue that {}", congestion.value)
        };
        self.drift(
            &format!("ECN of class {}", class.name),
            has,
            format!("from {min} to {max}, up to {percent}%"),
            &congestion.origin,
            fix,
        )
    }

    fn service(&self, class: &Class, way: Treatment<'_>) -> Outcome {
        if !class.strict && class.share.is_none() {
            return Ok(Verdict::NotApplicable);
        }
        let service = way.service().map_err(self.unknown("scheduling"))?;
        let is_met = match (service.value, class.share) {
            (Service::Weighted(None), Some(_)) => {
                return Err(self.unknown("a queue's weight")(&Gap::NoKnownDefault));
            }
            (Service::Weighted(Some(weight)), Some(share)) => {
                weight == u32::from(share) || self.is_share(weight, share)
            }
            (has, share) => has == Service::Strict && share.is_none(),
        };
        if is_met {
            return Ok(Verdict::Pass);
        }
        let wanted = class.share.map_or("strict".to_owned(), |share| format!("a share of {share}%"));
        self.drift(
            &format!("Scheduling of class {}", class.name),
            service.value,
            wanted,
            &service.origin,
            None,
        )
    }

    /// Whether a relative weight amounts to this share, among the queues that packets can reach.
    fn is_share(&self, weight: u32, share: u8) -> bool {
        let ways = Dscp::all().map(|dscp| self.port.treatment(self.packet(dscp, dscp.default_priority())));
        let weights = ways.filter_map(|way| match way.service().ok()?.value {
            Service::Weighted(weight) => Some((way.queue().ok()?.value, u64::from(weight?))),
            Service::Strict => None,
        });
        let total: u64 = weights.collect::<std::collections::BTreeMap<_, _>>().values().sum();
        total > 0 && (u64::from(weight) * 100).abs_diff(u64::from(share) * total) <= total
    }

    fn threshold(&self, class: &Class, way: Treatment<'_>) -> Outcome {
        let Some(wanted) = class.pfc_threshold else { return Ok(Verdict::NotApplicable) };
        match way.buffer().and_then(|group| group.limit.get()).map_err(self.unknown("the PFC threshold"))? {
            limit if matches!(limit.value, SharedLimit::Static(has) if is_near(has, wanted)) => {
                Ok(Verdict::Pass)
            }
            limit => self.drift(
                &format!("The PFC threshold of class {}", class.name),
                limit.value,
                wanted,
                &limit.origin,
                None,
            ),
        }
    }
}

fn is_near(a: Bytes, b: Bytes) -> bool {
    a.0.abs_diff(b.0) <= (b.0 / 33).max(1000)
}
