//! Tells from a spreadsheet's headings which column holds what.

use super::metres_in;

/// Column numbers.
#[derive(Debug, Clone)]
pub struct Columns {
    pub ends: [EndColumns; 2],
    /// With the unit of its bare numbers.
    pub length: Option<(usize, String)>,
    pub length_unit: Option<usize>,
    pub status: Option<usize>,
}

#[derive(Debug, Clone, Copy)]
pub struct EndColumns {
    pub device: usize,
    /// `None` where the device's cell holds the port too.
    pub port: Option<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Content {
    Device,
    Port,
    /// The heading only names a side, as `From` does.
    Side,
    Length,
    LengthUnit,
    Status,
}

const NEAR: &[&str] = &["a", "1", "src", "source", "from", "local", "start", "near", "left", "本端", "源"];
const FAR: &[&str] = &[
    "b",
    "z",
    "2",
    "dst",
    "dest",
    "destination",
    "target",
    "to",
    "remote",
    "peer",
    "neighbor",
    "neighbour",
    "far",
    "right",
    "对端",
    "目的",
];
const DEVICE: &[&str] = &[
    "device",
    "dev",
    "switch",
    "sw",
    "host",
    "hostname",
    "node",
    "server",
    "system",
    "sysname",
    "equipment",
    "leaf",
    "spine",
    "tor",
    "设备",
    "交换机",
    "服务器",
    "主机",
];
const PORT: &[&str] = &[
    "port",
    "interface",
    "intf",
    "iface",
    "int",
    "if",
    "ifname",
    "nic",
    "netdev",
    "termination",
    "端口",
    "接口",
    "网卡",
];
const LENGTH: &[&str] = &["length", "len", "distance", "长度", "线长"];
const STATUS: &[&str] = &["status", "state", "状态"];
const FILLER: &[&str] = &[
    "name",
    "side",
    "end",
    "id",
    "no",
    "number",
    "cable",
    "link",
    "connected",
    "in",
    "名称",
    "名",
    "线缆",
    "端",
];

impl Columns {
    /// For a sheet without headings: device, port, device, port.
    pub fn in_order() -> Self {
        Self::of_ends([0, 2].map(|device| EndColumns { device, port: Some(device + 1) }))
    }

    fn of_ends(ends: [EndColumns; 2]) -> Self {
        Self { ends, length: None, length_unit: None, status: None }
    }

    /// `None` unless the row names the device and port at both ends of a cable.
    pub fn from_headings(row: &[String]) -> Option<Self> {
        if row.len() < 2 {
            return None;
        }
        let headings: Vec<Vec<String>> = row.iter().map(|cell| words(cell)).collect();
        let contents = Vec::from_iter(headings.iter().map(|heading| content(heading)));
        let holding = |wanted: &[Content]| {
            let holds = |column: &usize| contents[*column].is_some_and(|it| wanted.contains(&it));
            let mut columns: Vec<usize> = (0..row.len()).filter(holds).collect();
            // Where more than two could serve, those that name a side are the ones meant.
            if columns.len() > 2
                && columns.iter().filter(|&&column| side(&headings[column]).is_some()).count() == 2
            {
                columns.retain(|&column| side(&headings[column]).is_some());
            }
            columns.sort_by_key(|&column| side(&headings[column]) == Some(1));
            columns
        };
        // `1:1 2:2` and `a1,b2` name two sides as well, but are no headings.
        let is_wordy = |column: usize| {
            headings[column]
                .iter()
                .any(|word| word.len() > 1 && !word.starts_with(|c: char| c.is_ascii_digit()))
        };
        let mut devices = holding(&[Content::Device]);
        if devices.len() < 2 {
            devices = holding(&[Content::Device, Content::Side]);
        }
        let ends = match (&devices[..], &holding(&[Content::Port])[..]) {
            (&[a, b], &[a_port, b_port]) => {
                // `Host, Switch, Switch port, Host port`: a shared word pairs a port with its device.
                let shared =
                    |x: usize, y: usize| headings[x].iter().filter(|it| headings[y].contains(it)).count();
                let is_crossed =
                    shared(a, b_port) + shared(b, a_port) > shared(a, a_port) + shared(b, b_port);
                let (a_port, b_port) = if is_crossed { (b_port, a_port) } else { (a_port, b_port) };
                [(a, a_port), (b, b_port)].map(|(device, port)| EndColumns { device, port: Some(port) })
            }
            (&[a, b], []) | ([], &[a, b])
                if side(&headings[a]) != side(&headings[b]) && is_wordy(a) && is_wordy(b) =>
            {
                [a, b].map(|device| EndColumns { device, port: None })
            }
            _ => return None,
        };
        let unit_of = |column: usize| headings[column].iter().find(|word| metres_in(word).is_some()).cloned();
        let first = |wanted| holding(&[wanted]).first().copied();
        Some(Self {
            length: first(Content::Length)
                .map(|column| (column, unit_of(column).unwrap_or_else(|| "m".into()))),
            length_unit: first(Content::LengthUnit),
            status: first(Content::Status),
            ..Self::of_ends(ends)
        })
    }
}

/// `SrcPort`, `src_port` and `Src. port` all give `src`, `port`.
fn words(heading: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut last = ' ';
    for c in heading.chars().take(80) {
        let starts_word = last.is_lowercase() && c.is_uppercase()
            || last.is_numeric() != c.is_numeric()
            || last.is_ascii() != c.is_ascii();
        spaced.extend(starts_word.then_some(' '));
        spaced.extend(if c.is_alphanumeric() { c } else { ' ' }.to_lowercase());
        last = c;
    }
    spaced
        .split_whitespace()
        .flat_map(|word| split_compound(word).unwrap_or(vec![word]))
        .map(Into::into)
        .collect()
}

/// Splits `srcport` or `本端设备` into known words.
fn split_compound(word: &str) -> Option<Vec<&str>> {
    if word.is_empty() {
        return Some(Vec::new());
    }
    let known = [NEAR, FAR, DEVICE, PORT, LENGTH, STATUS, FILLER].into_iter().flatten();
    let known = known.filter(|it| it.as_bytes()[0] == word.as_bytes()[0]);
    let mut starts: Vec<usize> = known.filter(|it| word.starts_with(**it)).map(|it| it.len()).collect();
    starts.sort_unstable();
    starts
        .into_iter()
        .rev()
        .find_map(|length| Some([vec![&word[..length]], split_compound(&word[length..])?].concat()))
}

fn has(heading: &[String], list: &[&str]) -> bool {
    heading.iter().any(|word| list.contains(&word.as_str()))
}

fn side(heading: &[String]) -> Option<usize> {
    // `End` alone is the far side, as in `StartPort, EndPort`; in `A end` it is filler.
    match (has(heading, NEAR), has(heading, FAR) || has(heading, &["end"])) {
        (true, _) => Some(0),
        (false, true) => Some(1),
        (false, false) => None,
    }
}

/// `None` for a heading with any other word, such as `Port speed` or `Device role`.
fn content(heading: &[String]) -> Option<Content> {
    let has_only = |lists: &[&[&str]]| {
        heading
            .iter()
            .all(|word| lists.iter().chain(&[NEAR, FAR, FILLER]).any(|list| list.contains(&word.as_str())))
    };
    if has(heading, LENGTH) {
        Some(if has(heading, &["unit"]) { Content::LengthUnit } else { Content::Length })
    } else if has(heading, STATUS) {
        has_only(&[STATUS]).then_some(Content::Status)
    } else if !has_only(&[DEVICE, PORT]) {
        None
    } else if has(heading, PORT)
        || has(heading, &["side"]) && has(heading, &["name"]) && !has(heading, DEVICE)
    {
        // NetBox calls a port `side_a_name`.
        Some(Content::Port)
    } else if has(heading, DEVICE) {
        Some(Content::Device)
    } else {
        side(heading).map(|_| Content::Side)
    }
}
