//! Counters as JSON, from `| json`, an API or a dump of a database.

use rocectl_model::counters::Counter;

use super::{Observation, Observed, Place, number};
use crate::switches::find::{Content, Finder};
use crate::switches::syntax::json::{Json, Tree};
use crate::switches::{PLATFORMS, Platform};

/// How one platform prints its tables as JSON.
pub struct JsonTables {
    /// Whether it reads a member of the outermost object. The others are not kept.
    pub wants: fn(&str) -> bool,
    /// `None` if the value is not one of its tables.
    pub read: fn(&Place<'_>, Json<'_>) -> Option<Vec<Observation>>,
}

impl JsonTables {
    pub const NONE: Self = Self { wants: |_| false, read: |_, _| None };
}

/// The members in which JSON-RPC and NX-API wrap a command's output. The items of a list have no key.
const ENVELOPES: [&str; 6] = ["result", "ins_api", "outputs", "output", "body", ""];

/// Whether some platform prints a table under this key.
pub fn is_json_table(key: &str) -> bool {
    PLATFORMS.iter().any(|it| (it.tables.json.wants)(key))
}

/// Reads the value that starts at a line, and says how many lines it has.
pub fn find(finder: &mut Finder<'_, '_>, place: &Place<'_>, index: usize) -> Option<usize> {
    let line = finder.section.lines[index];
    let mut start = line.text.trim_start().bytes().filter(|byte| *byte != b' ');
    let is_json = matches!(
        (start.next(), start.next()),
        (Some(b'{'), None | Some(b'"')) | (Some(b'['), None | Some(b'{'))
    );
    if !is_json || index < finder.not_counters_until {
        return None;
    }
    let wanted = |key: &str| ENVELOPES.contains(&key) || is_json_table(key);
    let (tree, length) =
        match Tree::parse(place.source, &finder.text[finder.starts[index]..], line.number, wanted) {
            Ok(parsed) => parsed,
            Err(error) => {
                // The objects inside a damaged one say nothing of what they belong to.
                finder.not_counters_until =
                    finder.section.lines.partition_point(|line| line.number < error.line);
                return None;
            }
        };
    let span = finder.span(index, length);
    finder.not_counters_until = index + span;
    let tables = read(place, tree.root())?;
    for (platform, observations) in tables {
        finder.add(Content::Observations(observations), platform, line.number);
    }
    Some(span)
}

/// `None` unless every output in the value is read, so that the rest of an API's answer is named as unread.
fn read(place: &Place<'_>, value: Json<'_>) -> Option<Vec<(&'static Platform, Vec<Observation>)>> {
    let own =
        PLATFORMS.iter().find_map(|&platform| Some((platform, (platform.tables.json.read)(place, value)?)));
    if let Some(own) = own {
        return Some(vec![own]);
    }
    // eAPI answers `enable` with an empty object.
    let outputs =
        value.children().filter(|it| ENVELOPES.contains(&it.key()) && it.children().next().is_some());
    let tables = outputs.map(|output| read(place, output)).collect::<Option<Vec<_>>>()?;
    (!tables.is_empty()).then(|| tables.into_iter().flatten().collect())
}

pub fn at<'a>(json: Json<'a>, path: &[&str]) -> Option<Json<'a>> {
    path.iter().try_fold(json, |json, key| json.get(key))
}

/// A member's number, which may be a string with commas, or end in `.0`.
pub fn total(member: Json<'_>) -> Option<u64> {
    let is_whole = |total: &f64| *total >= 0.0 && total.fract() == 0.0;
    let of_float = || member.text().parse().ok().filter(is_whole).map(|total: f64| total as u64);
    number(member.text()).flatten().or_else(of_float)
}

pub fn count<'a>(member: Option<Json<'a>>, counter: Counter) -> Option<(Json<'a>, Observed)> {
    Some((member?, Observed::Count(counter, total(member?)?)))
}

impl Place<'_> {
    pub fn observe_member(&self, port: &str, member: Json<'_>, what: Observed) -> Observation {
        Observation { port: port.to_owned(), origin: member.origin().with_time(self.time), what }
    }
}
