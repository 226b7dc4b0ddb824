//! Compares two groups of facts without naming any.

use std::collections::BTreeMap;

use rocectl_model::Origin;
use rocectl_model::settings::Settings;
use rocectl_model::text::join;

#[derive(Debug, Clone)]
pub struct Difference {
    pub setting: String,
    /// Before and after; `None` where it is not known.
    pub sides: [Option<Side>; 2],
}

#[derive(Debug, Clone)]
pub struct Side {
    pub value: String,
    pub origin: Option<Origin>,
}

impl Difference {
    pub fn presence(kind: &str, is_present: [bool; 2]) -> Self {
        let side = |is_present: bool| is_present.then(|| Side { value: "present".to_owned(), origin: None });
        Self { setting: kind.to_owned(), sides: is_present.map(side) }
    }
}

pub fn differences<S: Settings>(name: &str, groups: [&S; 2]) -> Vec<Difference> {
    let mut all: BTreeMap<String, [Option<Side>; 2]> = BTreeMap::new();
    for (side, group) in groups.into_iter().enumerate() {
        group.visit(&name, &mut |name, fact| {
            let reading = match (fact.current(), fact.conflict()) {
                (Ok(known), _) => Side { value: known.value, origin: Some(known.origin) },
                (Err(_), Some(readings)) => {
                    let mut values: Vec<&str> =
                        readings.iter().map(|reading| reading.value.as_str()).collect();
                    values.sort_unstable();
                    Side { value: join(values, " or "), origin: None }
                }
                (Err(_), None) => return,
            };
            all.entry(name.to_string()).or_default()[side] = Some(reading);
        });
    }
    let differs = |[before, after]: &[Option<Side>; 2]| {
        before.as_ref().map(|side| &side.value) != after.as_ref().map(|side| &side.value)
    };
    all.into_iter()
        .filter(|(_, sides)| differs(sides))
        .map(|(setting, sides)| Difference { setting, sides })
        .collect()
}
