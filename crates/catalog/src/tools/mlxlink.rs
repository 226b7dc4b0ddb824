//! `mlxlink` and `mstlink`, as text or JSON: a link's state, its error ratios and its module's light.

use rocectl_model::fabric::{Unread, UnreadKind};
use rocectl_model::host::PciAddress;
use rocectl_model::link::{Bound, Diagnosis, Fec, Quantity, Reading};
use rocectl_model::units::Interval;
use serde_json::{Map, Value};

use super::parser::{Parser, Run};
use super::{key_value, number};
use rocectl_intake::text::Line;
use rocectl_intake::transcript::Invocation;

const SECTIONS: [&str; 6] = [
    "Operational Info",
    "Supported Info",
    "Troubleshooting Info",
    "Tool Information",
    "Module Info",
    "Physical Counters and BER Info",
];
/// Other tools print these keys too, so they count only under a section's title or the command.
const COMMON_KEYS: [&str; 4] = ["State", "Speed", "FEC", "Vendor Serial Number"];
/// Each with what turns its unit into the model's.
const SENSORS: [(&str, Quantity, f64); 5] = [
    ("Rx Power Current [dBm]", Quantity::RxPower, 1.0),
    ("Tx Power Current [dBm]", Quantity::TxPower, 1.0),
    ("Bias Current [mA]", Quantity::Bias, 1.0),
    ("Temperature [C]", Quantity::Temperature, 1.0),
    ("Voltage [mV]", Quantity::Voltage, 1e-3),
];

fn is_mine(run: &Invocation) -> bool {
    ["mlxlink", "mstlink"].contains(&run.program.as_str())
}

pub(super) fn read(parser: &mut Parser<'_>) {
    let mut runs = parser.runs(is_mine);
    // With `--port_type PCIE` the same keys are about the slot, which this does not read.
    if runs.current().option(&["--port_type"]).is_some_and(|kind| kind.eq_ignore_ascii_case("pcie")) {
        return;
    }
    let mut is_inside = runs.current().invocation.is_some();
    let has_opcode = parser.lines().any(|line| line.text.starts_with("Status Opcode"));
    for line in parser.lines() {
        if SECTIONS.contains(&line.text) {
            is_inside = true;
            parser.skip(line);
        }
        let Some((key, value)) = key_value(line.text) else { continue };
        match readings(key, value) {
            Some(readings) if is_inside || !COMMON_KEYS.contains(&key) => {
                record(parser, line, &runs.printing(key), key, readings);
            }
            None if key == "Recommendation" && is_inside => {
                let origin = parser.take(line);
                if !has_opcode && !value.starts_with("No issue") {
                    let reason = "mlxlink reports a problem, and its status opcode was left out";
                    parser.unread.push(Unread::new(UnreadKind::Output, &parser.host.name, origin, reason));
                }
            }
            // Its keys are padded, which tells its other rows from what follows them.
            _ if is_inside && line.text.contains("  : ") => parser.skip(line),
            _ => {}
        }
    }
}

pub(super) fn read_json(parser: &mut Parser<'_>, line: Line<'_>, fields: &Map<String, Value>) -> bool {
    let sections = fields.get("result").map(|result| &result["output"]);
    let sections = SECTIONS.iter().filter_map(|title| sections?[title].as_object());
    let mut is_known = false;
    for (key, value) in sections.flatten() {
        let lanes = value["values"]
            .as_array()
            .map(|lanes| Vec::from_iter(lanes.iter().filter_map(Value::as_str)).join(","));
        let value = lanes.as_deref().or(value.as_str()).unwrap_or_default().trim();
        if let Some(readings) = readings(key, value) {
            let run = parser.runs(is_mine).current();
            record(parser, Line { text: &format!("\"{key}\": \"{value}\""), ..line }, &run, key, readings);
            is_known = true;
        }
    }
    is_known
}

/// The output does not name its device.
fn record(parser: &mut Parser<'_>, line: Line<'_>, run: &Run<'_>, key: &str, readings: Vec<Reading>) {
    let origin = parser.take_in(line, run);
    if key == "Status Opcode"
        && readings.is_empty()
        && !line.text.contains("N/A")
        && !line.text.contains("1023")
    {
        let reason = "mlxlink reports a problem that rocectl does not know; see its recommendation";
        parser.unread.push(Unread::new(UnreadKind::Output, &parser.host.name, origin.clone(), reason));
    }
    let device = run.option(&["-d", "--device"]);
    let health = match device.and_then(|device| device.split('/').find_map(PciAddress::parse)) {
        Some(address) => &mut parser.host.pci_mut(address).health,
        None => {
            let name =
                parser.rdma_name(line, run, device.map(|device| device.trim_start_matches("/dev/mst/")));
            &mut parser.host.rdma_port_mut(&name, 1).health
        }
    };
    readings.into_iter().for_each(|reading| health.observe(reading, origin.clone()));
}

/// `None` for a key that says nothing that we use. Any value may be `N/A`.
fn readings(key: &str, value: &str) -> Option<Vec<Reading>> {
    if let Some(&(_, quantity, scale)) = SENSORS.iter().find(|sensor| sensor.0 == key) {
        return Some(levels(quantity, scale, value));
    }
    // With no error at all it prints 15E-255.
    let ratio = || number::<f64>(value).map(|ratio| if ratio < 1e-100 { 0.0 } else { ratio });
    let reading = match key {
        "State" => value
            .split(|c: char| !c.is_alphabetic())
            .find(|word| !word.is_empty())
            .map(|word| Reading::Up(word.eq_ignore_ascii_case("active"))),
        "Speed" => number(value.trim_end_matches("bE")).filter(|_| value.contains('G')).map(Reading::Speed),
        "FEC" => fec(value).map(Reading::Fec),
        "Status Opcode" if value == "1024" => Some(Reading::Plugged(false)),
        "Status Opcode" => number(value).and_then(diagnosis).map(Reading::Diagnosis),
        "Vendor Serial Number" => Some(Reading::Serial(value.to_owned())),
        "Raw Physical BER" => ratio().map(Reading::AverageRawBer),
        "Effective Physical BER" => ratio().map(Reading::AverageEffectiveBer),
        "Link Down Counter" => number(value).map(Reading::Downs),
        "Time Since Last Clear [Min]" => {
            number::<f64>(value).map(|minutes| Reading::CountedFor(Interval((minutes * 60e9) as u64)))
        }
        _ => return None,
    };
    Some(Vec::from_iter(reading.filter(|_| value != "N/A")))
}

/// `2.104,1.877,-11.420,2.310 [-9.914..6.999]`, where the range is that of the alarms.
fn levels(quantity: Quantity, scale: f64, value: &str) -> Vec<Reading> {
    let (lanes, range) = value.split_once('[').unwrap_or((value, ""));
    let is_whole_module = matches!(quantity, Quantity::Temperature | Quantity::Voltage);
    let lanes = (u8::from(!is_whole_module)..=u8::MAX).zip(lanes.split(','));
    let levels = lanes.filter_map(|(lane, level)| {
        Some(Reading::Level(quantity, lane, super::module::level(quantity, level)? * scale))
    });
    let limits = [Bound::LowAlarm, Bound::HighAlarm].into_iter().zip(range.trim_end_matches(']').split(".."));
    levels
        .chain(limits.filter_map(|(bound, limit)| {
            Some(Reading::Limit(quantity, bound, number::<f64>(limit)? * scale))
        }))
        .collect()
}

fn fec(name: &str) -> Option<Fec> {
    match name {
        "No FEC" => Some(Fec::Off),
        _ if name.contains("Firecode") => Some(Fec::BaseR),
        _ => (name.contains("RS") || name.starts_with("LL-FEC")).then_some(Fec::Rs),
    }
}

/// The meaning of `monitor_opcode`, in mstflint's description of the PDDR register.
fn diagnosis(opcode: u16) -> Option<Option<Diagnosis>> {
    Some(Some(match opcode {
        0 => return Some(None),
        1 | 1033 | 1034 => Diagnosis::ShutDown,
        2..=13 | 38 | 39 | 60 | 62..=66 | 69 => Diagnosis::Negotiation,
        14 => Diagnosis::RemoteFault,
        15 | 17 | 42 | 48 | 49 | 52 | 70 => Diagnosis::BadSignal,
        16 | 24..=32 | 1025 | 1027..=1029 => Diagnosis::UnsupportedModule,
        34 | 35 | 1043..=1046 => Diagnosis::SpeedDegraded,
        57 => Diagnosis::NoSignal,
        1030 => Diagnosis::ModuleTooHot,
        1032 | 1035 | 1040 => Diagnosis::PowerBudget,
        _ => return None,
    }))
}
