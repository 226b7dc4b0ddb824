//! The configuration in force, after deletions, deactivations and groups.

use foldhash::HashSet;

use crate::switches::notes::Notes;
use crate::switches::syntax::Statement;

/// The hierarchies that we read.
const READ: [&str; 6] =
    ["interfaces", "class-of-service", "chassis", "protocols", "firewall", "forwarding-options"];

/// Takes paths that start with a verb, and gives paths without one. What groups supply comes first.
pub fn in_force(statements: &[Statement], notes: &mut Notes) -> Vec<Statement> {
    let mut paths: Vec<Statement> = Vec::new();
    let mut inactive: Vec<Vec<&str>> = Vec::new();
    for statement in statements {
        let words = statement.words();
        match words[..] {
            ["set", "groups", _, top, ..] | ["set", top, ..]
                if READ.contains(&top) || top == "apply-groups" =>
            {
                paths.extend(leaves(&words[1..]).iter().map(|path| statement.reworded(path)));
            }
            ["delete", ref path @ ..] => paths.retain(|earlier| !earlier.starts_with(path)),
            ["deactivate", ref path @ ..] => inactive.push(path.to_vec()),
            ["activate", ref path @ ..] => inactive.retain(|earlier| earlier != path),
            _ => {}
        }
    }
    paths.retain(|path| !inactive.iter().any(|start| path.starts_with(start)));
    // Setting a reference again replaces it.
    let mut later = HashSet::default();
    paths.reverse();
    paths.retain(|path| match path.words()[..] {
        [ref key @ .., "scheduler" | "drop-profile", _] => later.insert(key.join(" ")),
        _ => true,
    });
    paths.reverse();
    let (groups, own): (Vec<_>, Vec<_>) = paths.into_iter().partition(|path| path.word(0) == "groups");
    let (uses, own): (Vec<_>, Vec<_>) =
        own.into_iter().partition(|path| path.words().contains(&"apply-groups"));
    let mut inherited = Vec::new();
    for user in uses.iter().rev().take(MOST_USES) {
        let words = user.words();
        let (place, names) =
            words.split_at(words.iter().position(|word| *word == "apply-groups").unwrap_or(0));
        // Of several groups the first wins, so it is read last.
        for name in names[1..].iter().rev() {
            let members = groups.iter().filter(|path| path.word(1) == *name);
            inherited.extend(
                members
                    .filter_map(|path| placed(path, place))
                    .take(MOST_INHERITED.saturating_sub(inherited.len())),
            );
        }
    }
    if let Some(user) = uses.first().filter(|_| uses.len() > MOST_USES || inherited.len() >= MOST_INHERITED) {
        notes.report(
            &user.origin,
            "the switch was not read: its groups expand too far; save it with `| display inheritance`",
        );
        return Vec::new();
    }
    for path in own.iter().filter(|path| path.words().contains(&"apply-groups-except")) {
        notes.report(
            &path.origin,
            "this exception was not applied; save the configuration with `| display inheritance`",
        );
    }
    inherited.extend(own.into_iter().filter(|path| !path.words().contains(&"apply-groups-except")));
    inherited
}

/// One line may set several leaves, each of which can be deleted alone.
fn leaves<'a>(path: &[&'a str]) -> Vec<Vec<&'a str>> {
    let after = |word: &str| {
        path.iter().position(|it| *it == word).map(|at| at + 1).filter(|&start| start < path.len())
    };
    if let Some(start) = after("code-points").or(after("flow-control-queue")) {
        return path[start..].iter().map(|member| [&path[..start], &[*member]].concat()).collect();
    }
    match after("forwarding-classes").filter(|&at| path[at] == "class" && at + 2 < path.len()) {
        Some(at) => {
            let options =
                path[at + 2..].chunk_by(|name, _| name.ends_with("priority") || *name == "queue-num");
            options.map(|option| [&path[..at + 2], option].concat()).collect()
        }
        None => vec![path.to_vec()],
    }
}

const MOST_USES: usize = 4096;
const MOST_INHERITED: usize = 1_000_000;

/// A group's statement as it applies under `place`, if it does. Patterns below that keep their `*`.
fn placed(path: &Statement, place: &[&str]) -> Option<Statement> {
    let words: Vec<&str> = path
        .words_from(2)
        .into_iter()
        .map(|word| word.trim_start_matches('<').trim_end_matches('>'))
        .collect();
    let (start, rest) = words.split_at_checked(place.len())?;
    start
        .iter()
        .zip(place)
        .all(|(pattern, word)| rocectl_model::pattern::matches(pattern, word))
        .then(|| path.reworded(&[place, rest].concat()))
}
