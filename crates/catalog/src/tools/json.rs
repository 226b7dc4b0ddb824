//! Finds JSON among a block's lines and hands it to the reader of the tool that printed it.

use rocectl_intake::{LazyRegex, lazy_regex};
use rocectl_model::Origin;
use rocectl_model::fabric::{Unread, UnreadKind};
use serde_json::{Deserializer, Value};

use super::parser::Parser;
use super::{dcb, devlink, ethtool, ip, lldpd, mlxconfig, mlxlink, rdma};
use crate::{benchmarks, switches};
use rocectl_intake::text::Line;

/// Keys by which the JSON of the tools is known even when it cannot be parsed.
const KEYS: [&str; 8] = [
    "ifname",
    "lldp",
    "reporter",
    "tlv_configuration",
    "Operational Info",
    "prio_pfc",
    "prio_tc",
    "dscp_prio",
];

pub(super) fn read(parser: &mut Parser<'_>) {
    let mut lines = parser.lines();
    // The values inside a damaged one fail at the same place.
    let mut damaged_until = 0;
    while let Some(line) = lines.next() {
        let is_list = line
            .text
            .strip_prefix('[')
            .is_some_and(|rest| rest.is_empty() || rest.trim_start().starts_with('{'));
        if !is_list && !line.text.starts_with('{') {
            continue;
        }
        let text = parser.block.text_from(line.number);
        let mut values = Deserializer::from_str(text).into_iter::<Value>();
        let value = match values.next() {
            Some(Ok(value)) => value,
            Some(Err(error)) if line.number > damaged_until => {
                damaged_until = note_damage(parser, line, text, &error).unwrap_or(damaged_until);
                continue;
            }
            _ => continue,
        };
        let whole = &text[..values.byte_offset()];
        let one_line = whole.split_whitespace().take(200).collect::<Vec<_>>().join(" ");
        let is_known = read_value(parser, Line { text: &one_line, ..line }, &value);
        for rest in lines.by_ref().take(whole.matches('\n').count()).filter(|_| is_known) {
            parser.skip(rest);
        }
    }
}

/// Reports JSON that a reader would have taken, and gives the line at which it fails. It may hold secrets.
fn note_damage(
    parser: &mut Parser<'_>,
    first: Line<'_>,
    text: &str,
    error: &serde_json::Error,
) -> Option<u32> {
    static KEY: LazyRegex = lazy_regex!(r#""([^"]{1,64})" ?:"#);
    let is_known = |key: &str| {
        KEYS.contains(&key) || benchmarks::json::KEYS.contains(&key) || switches::is_json_table(key)
    };
    let passed = text.lines().take(error.line());
    passed.clone().any(|line| KEY.captures_iter(line).any(|found| is_known(&found[1]))).then_some(())?;
    let last = first.number.saturating_add(passed.count().saturating_sub(1) as u32);
    let reason = match error.to_string().split(" at line ").next() {
        Some(cause) if !error.is_eof() => format!("this JSON could not be parsed: {cause}"),
        _ => "this JSON is cut short".to_owned(),
    };
    let (device, source) = (parser.block.host.clone().unwrap_or_default(), parser.block.source.clone());
    parser.unread.push(Unread::new(UnreadKind::File, device, Origin::new(source, Some(last), ""), reason));
    Some(last)
}

fn read_value(parser: &mut Parser<'_>, line: Line<'_>, value: &Value) -> bool {
    if benchmarks::json::is_result(value) {
        let at = Origin::new(parser.block.source.clone(), Some(line.number), "");
        parser.unread.extend(benchmarks::json::read(value, &at, &mut parser.host.benchmarks));
        parser.is_recognised |= !parser.host.benchmarks.is_empty();
        parser.skip(line);
        return true;
    }
    match value {
        Value::Object(fields) => {
            dcb::read_json(parser, line, fields)
                || mlxconfig::read_json(parser, line, fields)
                || mlxlink::read_json(parser, line, fields)
                || devlink::read_json(parser, line, fields)
                || lldpd::read_json(parser, line, fields)
        }
        Value::Array(items) => {
            let mut is_known = false;
            for (item, fields) in items.iter().filter_map(|item| Some((item, item.as_object()?))) {
                let line = Line { text: &item.to_string(), ..line };
                is_known |= rdma::read_json(parser, line, fields)
                    || ethtool::read_json(parser, line, fields)
                    || ip::read_json(parser, line, item);
            }
            is_known
        }
        _ => false,
    }
}
