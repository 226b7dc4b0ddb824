//! What the rules about links say alike: a module's worst reading, the two ends, and what to do about them.

use rocectl_model::link::{Bound, LinkHealth, Quantity};
use rocectl_model::text::{and_list, printable, shell_word};
use rocectl_model::{Origin, Subject};

use crate::engine::Fault;
use crate::network::quality::DARK_DBM;
use crate::network::{Cable, LinkEnd, Network, Port};

/// A lane with a quarter of the light of its brightest sibling is worth naming, even within its limits.
pub const DIM_BY_DB: f64 = 6.0;

/// A reading that is past one of the module's own limits.
pub struct Excursion<'h> {
    pub quantity: Quantity,
    pub bound: Bound,
    lane: u8,
    level: Option<f64>,
    limit: Option<f64>,
    pub origins: Vec<&'h Origin>,
}

impl Excursion<'_> {
    pub fn is_dark(&self) -> bool {
        self.quantity == Quantity::RxPower && self.level.is_some_and(|level| level <= DARK_DBM)
    }

    /// `Lane 2's received light is -11.40 dBm, past the module's low alarm of -9.91 dBm.`
    pub fn describe(&self) -> String {
        let Self { quantity, bound, lane, .. } = *self;
        let whose = match quantity {
            Quantity::RxPower | Quantity::TxPower | Quantity::Bias if lane > 0 => format!("Lane {lane}'s"),
            _ => "Its".to_owned(),
        };
        let limit = self.limit.map(|limit| format!(" of {}", quantity.show(limit))).unwrap_or_default();
        match self.level {
            Some(level) => {
                format!("{whose} {quantity} is {}, past the module's {bound}{limit}.", quantity.show(level))
            }
            None => format!("{whose} {quantity} has raised the module's {bound}."),
        }
    }
}

/// The gravest first.
pub fn excursions<'h>(end: &'h LinkEnd<'_>) -> Vec<Excursion<'h>> {
    let health: &LinkHealth = &end.health;
    let mut found = Vec::new();
    if health.is_empty() {
        return found;
    }
    let is_used = end.used_lanes();
    for quantity in Quantity::ALL {
        let sensor = health.sensor(quantity);
        let is_of_module = matches!(quantity, Quantity::Temperature | Quantity::Voltage);
        for &(lane, level, origin) in sensor.levels.iter().filter(|(lane, ..)| is_of_module || is_used(*lane))
        {
            if let Some(bound) = sensor.passed(level) {
                let (limit, of_limit) = sensor.limit(bound).unzip();
                let origins = [origin].into_iter().chain(of_limit).collect();
                found.push(Excursion { quantity, bound, lane, level: Some(level), limit, origins });
            }
        }
        // Flags are latched, so one counts only where no level and limit say how things stand now.
        for &(lane, bound, origin) in sensor.flags.iter().filter(|(lane, ..)| is_of_module || is_used(*lane))
        {
            if sensor.levels.is_empty() || sensor.limit(bound).is_none() {
                found.push(Excursion {
                    quantity,
                    bound,
                    lane,
                    level: None,
                    limit: None,
                    origins: vec![origin],
                });
            }
        }
    }
    found.sort_by_key(|excursion| !excursion.bound.is_alarm());
    found
}

/// Adds the module's worst reading or, if all are within their limits, a lane that is much dimmer than the rest.
pub fn with_module(fault: Fault, end: &LinkEnd<'_>) -> Fault {
    if let Some(worst) = excursions(end).first() {
        return fault.detail(worst.describe()).quote(worst.origins.iter().copied());
    }
    match end.light()[..] {
        [(lane, dimmest, origin), .., (_, brightest, _)] if brightest - dimmest >= DIM_BY_DB => {
            let [dimmest, brightest] = [dimmest, brightest].map(|level| Quantity::RxPower.show(level));
            fault
                .detail(format!("Lane {lane} receives {dimmest}, and the brightest {brightest}."))
                .quote([origin])
        }
        _ => fault,
    }
}

/// `leaf-1 Ethernet8 (module EX12)`.
fn with_serial(subject: &Subject, end: Option<&LinkEnd<'_>>) -> String {
    match end.and_then(|end| end.health.serial()) {
        Some((serial, _)) => format!("{subject} (module {})", printable(serial)),
        None => subject.to_string(),
    }
}

/// `between gpu-1 eth0 (module EX11) and leaf-1 Ethernet8 (module EX12)`, or `at gpu-1 eth0`.
pub fn place(network: &Network<'_>, cable: &Cable<'_>, near: &LinkEnd<'_>) -> String {
    let subjects = network.subjects(near, cable);
    let ends = subjects.iter().zip([Some(near), cable.other(near)]);
    let names = and_list(ends.map(|(subject, end)| with_serial(subject, end)));
    format!("{} {names}", if subjects.len() > 1 { "between" } else { "at" })
}

/// What a receiver sees is the work of the far transmitter, the fibre and its own module, so all are named.
pub fn with_repair(fault: Fault, network: &Network<'_>, cable: &Cable<'_>, near: &LinkEnd<'_>) -> Fault {
    let place = place(network, cable, near);
    let fault = fault.advise(format!("Clean or replace the cable {place}, and then the transceivers."));
    with_inspection(fault, near)
}

/// Asks for an end's light levels and FEC, unless they were read.
pub fn with_inspection(fault: Fault, end: &LinkEnd<'_>) -> Fault {
    if !end.health.sensor(Quantity::RxPower).levels.is_empty() {
        return fault;
    }
    let commands = match &end.port {
        Port::Host(port) => {
            let netdev = port.name.map_or("NETDEV".into(), shell_word);
            format!("ethtool -m {netdev}\nethtool --show-fec {netdev}")
        }
        Port::Switch(switch, _) => switch.dialect.show.modules.to_owned(),
    };
    if commands.is_empty() {
        return fault;
    }
    fault.advise("Check the light levels, and that both ends use the same FEC:").inspect(commands)
}

/// `3 days`, `5 hours`, `40 minutes`.
pub fn age(seconds: i64) -> String {
    let units = [(86_400, "day"), (3600, "hour"), (60, "minute")];
    let (length, unit) =
        units.into_iter().find(|&(length, _)| seconds >= 2 * length).unwrap_or((1, "second"));
    rocectl_model::text::count(usize::try_from(seconds / length).unwrap_or_default(), unit)
}

/// `leaf-1 is left with 1 of its 2 uplinks: …`, for a link between two tiers.
pub fn capacity_left(network: &Network<'_>, cable: &Cable<'_>) -> Option<String> {
    let lower = network.lower_end(network.link_of(cable)?.ends)?;
    let uplinks = network.uplinks(lower.node).filter(|uplinks| !uplinks.is_whole())?;
    Some(format!("{} is left with {}.", network.device(lower.node), uplinks.describe()))
}
