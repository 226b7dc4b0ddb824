//! Host lists as Slurm, pdsh and Ansible write them: `gpu-[001-016,020],rack[1:2]n[1-4]`.

use anyhow::{Context, Result, bail, ensure};

use super::host::MOST_HOSTS;

const LONGEST_PATTERN: usize = 1 << 20;
const LONGEST_EXPANSION: usize = 1024;

pub fn expand(list: &str) -> Result<Vec<String>> {
    ensure!(list.len() <= LONGEST_PATTERN, "the list is longer than {LONGEST_PATTERN} bytes");
    let mut names = Vec::new();
    for pattern in patterns(list) {
        let room = MOST_HOSTS - names.len();
        let shown = &pattern[..pattern.floor_char_boundary(80)];
        names.extend(expand_pattern(pattern, room).with_context(|| format!("in `{shown}`"))?);
    }
    Ok(names)
}

/// Splits at the commas and blanks that are outside brackets.
pub fn patterns(list: &str) -> impl Iterator<Item = &str> {
    let mut inside = false;
    let separates = move |c: char| {
        inside = c == '[' || inside && c != ']';
        !inside && (c == ',' || c.is_whitespace())
    };
    list.split(separates).filter(|pattern| !pattern.is_empty())
}

fn expand_pattern(pattern: &str, room: usize) -> Result<Vec<String>> {
    let mut names = vec![String::new()];
    let mut rest = pattern;
    loop {
        let (literal, bracketed) =
            rest.split_once('[').map_or((rest, None), |(before, after)| (before, Some(after)));
        ensure!(!literal.contains(']'), "a `]` has no `[`");
        ensure!(names.len() <= room, "there are more than {MOST_HOSTS} hosts");
        ensure!(names[0].len() + literal.len() <= LONGEST_EXPANSION, "the name is too long");
        names.iter_mut().for_each(|name| name.push_str(literal));
        let Some(bracketed) = bracketed else { return Ok(names) };
        let (set, after) = bracketed.split_once(']').context("a `[` has no `]`")?;
        let numbers = numbers(set, room / names.len())?;
        names = names
            .iter()
            .flat_map(|name| numbers.iter().map(move |number| format!("{name}{number}")))
            .collect();
        rest = after;
    }
}

/// `08-10,12` is 08, 09, 10 and 12.
fn numbers(set: &str, room: usize) -> Result<Vec<String>> {
    let mut numbers = Vec::new();
    for range in set.split(',').map(str::trim) {
        let (first, last) = range.split_once(['-', ':']).unwrap_or((range, range));
        let number = |text: &str| text.parse::<u32>().ok().filter(|_| text.len() <= 10);
        let (Some(low), Some(high)) = (number(first), number(last)) else {
            bail!("`{range}` is not a number or a range such as 01-16");
        };
        ensure!(low <= high, "the range {range} runs backwards");
        ensure!(((high - low) as usize) < room - numbers.len(), "there are more than {MOST_HOSTS} hosts");
        numbers.extend((low..=high).map(|number| format!("{number:0width$}", width = first.len())));
    }
    Ok(numbers)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_keep_their_padding_and_multiply() {
        assert_eq!(
            expand("gpu-[08-10, 12],a b").unwrap(),
            ["gpu-08", "gpu-09", "gpu-10", "gpu-12", "a", "b"]
        );
        assert_eq!(expand("r[1:2]_n[9-10].x").unwrap(), ["r1_n9.x", "r1_n10.x", "r2_n9.x", "r2_n10.x"]);
    }

    #[test]
    fn mistakes_and_explosions_are_refused() {
        for (list, cause) in [
            ("n[1-4", "no `]`"),
            ("n1]", "no `[`"),
            ("n[]", "not a number"),
            ("n[4-1]", "backwards"),
            ("n[0-4000000000]", "more than"),
            ("n[1-999][1-999][1-999]", "more than"),
        ] {
            assert!(format!("{:#}", expand(list).unwrap_err()).contains(cause), "{list}");
        }
    }
}
