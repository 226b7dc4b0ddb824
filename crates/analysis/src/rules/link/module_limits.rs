use rocectl_model::Severity;
use rocectl_model::link::{Bound, Diagnosis, Quantity};

use super::describe::{self, Excursion};
use crate::engine::{Check, Context, Coverage, Fault, Recorder, Rule, Stage, Verdict, cause};
use crate::network::quality::DARK_DBM;
use crate::network::{Cable, LinkEnd, Network};

pub(super) const RULE: Rule = Rule {
    id: "module-limits",
    summary: "A transceiver's light, temperature or power is past its own limits",
    manual: "\
Each transceiver carries its maker's warning and alarm levels for the light that it sends and receives, its
temperature, its supply voltage and its lasers' current. No other limits are used. Lanes that the link does not
use are passed over, and of a port that is down only the temperature is judged.

It is an error past an alarm level on a link that is up, and otherwise a warning. A switch port that receives no
light at all, and whose state is unknown, may be spare: that is a note.

Some tools print only the alarm levels. Received light is then set against the warning level of the module at the
other end, if its alarm level is the same. Failing that, a lane with a quarter of the brightest lane's light is a note.

Too little received light is most often a dirty connector, and otherwise the far transmitter. Heat is blocked
airflow, or a failing module.",
    stage: Stage::Access,
    coverage: Coverage::Optional,
    explained_by: &["link-down", "link-flapping", "link-errors"],
    check: Check::Fabric(check),
};

/// Tools round the same limit differently.
const SAME_LIMIT_DB: f64 = 0.5;
const COOL_IT: &str =
    "Check the fans and the airflow around the cage. If its neighbours are cool, replace the module";

fn check(context: &Context<'_>, recorder: &mut Recorder) {
    let network = &context.network;
    for cable in &network.cables {
        let is_shut = cable.ends.iter().any(|end| end.switch().is_some_and(|(_, port)| port.is_shut_down()));
        let is_idle = cable.is_down() || is_shut;
        for end in cable.ends.iter().filter(|end| !end.health.is_empty()) {
            let mut excursions = describe::excursions(end);
            excursions.retain(|it| !is_idle || it.quantity == Quantity::Temperature);
            if excursions.is_empty()
                && !is_idle
                && let Some(fault) = dim_without_limit(cable, end)
            {
                let fault = describe::with_repair(fault, network, cable, end);
                recorder.record_with(|| network.subjects(end, cable), fault.into());
            }
            let fault = match excursions.first() {
                Some(worst) => Some(of_excursion(network, cable, end, worst)),
                None => by_own_report(end),
            };
            // Only received light involves the far end.
            let is_of_link = excursions.first().is_some_and(|worst| worst.quantity == Quantity::RxPower);
            match fault {
                Some(fault) if is_of_link => {
                    recorder.record_with(|| network.subjects(end, cable), fault.into())
                }
                Some(fault) => recorder.record(end.subject(), fault.into()),
                None if !end.health.sensor(Quantity::RxPower).levels.is_empty() => {
                    recorder.record_with(Vec::new, Ok(Verdict::Pass));
                }
                None => {}
            }
        }
    }
}

fn of_excursion(network: &Network<'_>, cable: &Cable<'_>, end: &LinkEnd<'_>, worst: &Excursion<'_>) -> Fault {
    let is_up = cable.ends.iter().any(|end| end.state().is_some_and(|(is_up, _)| is_up)) && !cable.is_down();
    let may_be_spare = worst.is_dark() && end.switch().is_some() && cable.link.is_none();
    let severity = match worst.bound.is_alarm() {
        _ if may_be_spare => Severity::Info,
        true if is_up => Severity::Error,
        _ => Severity::Warning,
    };
    let (quantity, way) = (worst.quantity, if worst.bound.is_high() { "high" } else { "low" });
    let fault = Fault::new(severity, cause!("A transceiver's {quantity} is too {way}.", quantity, way))
        .detail(worst.describe())
        .quote(worst.origins.iter().copied());
    let own = describe::place(network, &Cable { ends: Vec::new(), link: None }, end);
    match (quantity, worst.bound.is_high()) {
        (Quantity::RxPower, false) => describe::with_repair(fault, network, cable, end),
        (Quantity::RxPower, true) => fault.advise(format!(
            "Use an attenuator, or modules of a shorter reach, {}.",
            describe::place(network, cable, end)
        )),
        (Quantity::Temperature, true) => fault.advise(format!("{COOL_IT} {own}.")),
        _ => fault.advise(format!("Reseat or replace the module {own}.")),
    }
}

/// Judges the received light of a module whose own warning level was not seen.
fn dim_without_limit(cable: &Cable<'_>, end: &LinkEnd<'_>) -> Option<Fault> {
    let own = end.health.sensor(Quantity::RxPower);
    if own.levels.is_empty() || own.limit(Bound::LowWarning).is_some() {
        return None;
    }
    let light = end.light();
    let (&(lane, dimmest, origin), &(_, brightest, _)) = light.first().zip(light.last())?;
    let far_warning = || {
        let far = cable.other(end)?.health.sensor(Quantity::RxPower);
        let is_alike = (far.limit(Bound::LowAlarm)?.0 - own.limit(Bound::LowAlarm)?.0).abs() <= SAME_LIMIT_DB;
        far.limit(Bound::LowWarning).filter(|&(limit, _)| is_alike && dimmest < limit)
    };
    if let Some((limit, of_limit)) = far_warning() {
        let [level, limit] = [dimmest, limit].map(|it| Quantity::RxPower.show(it));
        let fault = Fault::warning(
            "A transceiver receives less light than the like one at the other end would warn of.",
        );
        return Some(
            fault
                .detail(format!("Lane {lane} receives {level}, and that warning level is {limit}."))
                .quote([origin, of_limit]),
        );
    }
    let is_uneven = dimmest > DARK_DBM && brightest - dimmest >= describe::DIM_BY_DB;
    is_uneven.then(|| {
        describe::with_module(
            Fault::info("One lane of a transceiver receives far less light than another."),
            end,
        )
    })
}

fn by_own_report(end: &LinkEnd<'_>) -> Option<Fault> {
    let (diagnosis, origin) = end.health.diagnosis()?;
    let advice = match diagnosis {
        Diagnosis::ModuleTooHot => format!("{COOL_IT}."),
        Diagnosis::PowerBudget | Diagnosis::UnsupportedModule => {
            "Use a module that the device's maker lists for it.".to_owned()
        }
        _ => return None,
    };
    Some(Fault::warning(cause!("The port reports {diagnosis}.", diagnosis)).quote([origin]).advise(advice))
}
