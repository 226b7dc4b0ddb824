//! Cabling plans: spreadsheets saved as text, Graphviz, and the JSON of NVIDIA Air and NetBox.

mod graphviz;
mod headings;
mod json;
mod spreadsheet;

use std::ops::Range;

use rocectl_model::Origin;
use rocectl_model::cabling::Cable;
use rocectl_model::fabric::Unread;

use rocectl_intake::text::Document;
use rocectl_intake::{LazyRegex, lazy_regex};

#[derive(Debug, Default)]
pub struct Cabling {
    pub cables: Vec<Cable>,
    /// Rows and edges that seem to describe a cable but do not name both its ends.
    pub unread: Vec<Unread>,
    /// The lines of its tables, in order. A ticket may hold other evidence around them.
    lines: Vec<Range<u32>>,
}

/// `None` if the document is not a cabling plan.
pub fn read(document: &Document) -> Option<Cabling> {
    let plan =
        json::read(document).or_else(|| graphviz::read(document)).or_else(|| spreadsheet::read(document));
    plan.filter(|plan| !plan.cables.is_empty() || !plan.unread.is_empty())
}

impl Cabling {
    pub(crate) fn has_line(&self, number: u32) -> bool {
        let next = self.lines.get(self.lines.partition_point(|lines| lines.end <= number));
        next.is_some_and(|lines| lines.contains(&number))
    }

    fn reject(&mut self, origin: Origin, reason: &str) {
        self.unread.push(Unread::line("", origin, reason));
    }

    /// Reads a length whose bare numbers are in `unit`. One that cannot be read is reported.
    fn length(&mut self, text: &str, unit: &str, delimiter: u8, origin: &Origin) -> Option<f64> {
        let length = metres(text, unit, delimiter);
        if length.is_none() && !is_blank(text) {
            self.reject(origin.clone(), "the cable's length is not a number of metres or feet");
        }
        length
    }
}

fn is_blank(cell: &str) -> bool {
    ["", "-", "--", "?", "n/a", "na", "none", "tbd"].iter().any(|blank| cell.eq_ignore_ascii_case(blank))
}

/// `3`, `2,5 m`, `10ft`, `30m AOC`.
fn metres(text: &str, bare_unit: &str, delimiter: u8) -> Option<f64> {
    static NUMBER: LazyRegex = lazy_regex!(r"^[0-9.,]+(?: [0-9][0-9.,]+)*(?:e[+-]?[0-9]+)?");
    let text = text.trim().to_lowercase();
    let (number, rest) = text.split_at(NUMBER.find(&text)?.end());
    let number = crate::cells::number(number, delimiter)?;
    let scale = metres_in(rest.split_whitespace().next().unwrap_or(bare_unit))?;
    Some(number * scale).filter(|metres| *metres <= 1e7)
}

fn metres_in(unit: &str) -> Option<f64> {
    match unit {
        "m" | "meter" | "meters" | "metre" | "metres" | "米" => Some(1.0),
        "cm" | "centimeters" => Some(0.01),
        "km" | "kilometers" => Some(1000.0),
        "ft" | "feet" | "foot" | "'" => Some(0.3048),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// The cables as `a:p b:q 3m`, then the line numbers of what was not understood.
    pub(super) fn summary(text: &str) -> Option<Vec<String>> {
        let cabling = read(&Document::new("plan", text.as_bytes()))?;
        let cables = cabling.cables.iter().map(|cable| {
            let [a, b] = &cable.ends;
            let length = cable.length_metres.map(|metres| format!(" {metres:.1}m")).unwrap_or_default();
            let state = if cable.is_down { " down" } else { "" };
            format!("{}:{} {}:{}{length}{state}", a.device, a.port, b.device, b.port)
        });
        let unread = cabling.unread.iter().map(|unread| format!("line {}?", unread.origin.line().unwrap()));
        Some(cables.chain(unread).collect())
    }

    #[test]
    fn lengths_as_people_write_them() {
        let lengths =
            ["3", "2,5 m", "1,000", "30M AOC", "2km", "long", "-3"].map(|text| metres(text, "m", b','));
        assert_eq!(lengths, [Some(3.0), Some(2.5), Some(1000.0), Some(30.0), Some(2000.0), None, None]);
        assert_eq!(["1 200,5 m", "1,2005E+03"].map(|text| metres(text, "m", b';')), [Some(1200.5); 2]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn every_cable_read_from_noise_has_both_ends(
            start in prop::sample::select(vec!["graph {", "device,port,peer,peer port,length\n", "from;to\n"]),
            noise in r#"(a|é1|--|->|[:;,"\[\]{}=/*#<>\\ \n]){0,60}"#,
        ) {
            let cabling = read(&Document::new("plan", format!("{start}{noise}").as_bytes()));
            for end in cabling.iter().flat_map(|cabling| &cabling.cables).flat_map(|cable| &cable.ends) {
                prop_assert!(!end.device.is_empty() && !end.port.is_empty());
            }
        }
    }
}
