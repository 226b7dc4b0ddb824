//! A table of cables, with whatever titles, extra columns and merged cells its keeper liked.

use rocectl_model::Origin;
use rocectl_model::cabling::{Cable, CableEnd};

use super::headings::{Columns, EndColumns};
use super::{Cabling, is_blank};
use rocectl_intake::text::{Document, Line};

const DELIMITERS: [u8; 4] = [b',', b';', b'\t', b'|'];
/// Titles and notes may take this many rows above the headings.
const MOST_TITLE_ROWS: usize = 12;
/// How much of a document is searched for the headings.
const OPENING_BYTES: usize = 4096;
const NOT_IN_USE: &[&str] = &[
    "down",
    "planned",
    "spare",
    "removed",
    "unplugged",
    "disconnected",
    "disabled",
    "failed",
    "faulty",
    "decommissioned",
    "decommissioning",
];

struct Row {
    line: u32,
    cells: Vec<String>,
}

pub fn read(document: &Document) -> Option<Cabling> {
    if document.text.trim_start().starts_with(['{', '[']) {
        return None;
    }
    read_drawn_tables(document).or_else(|| {
        let layout = layout(&document.text)?;
        let lines: Vec<_> = document.lines().collect();
        let mut cabling = Cabling::default();
        read_table(document, &lines, layout, &mut cabling);
        Some(cabling).filter(is_plausible)
    })
}

/// Tables whose rows start with `|`, as in Markdown, wherever they stand.
fn read_drawn_tables(document: &Document) -> Option<Cabling> {
    memchr::memmem::find(document.text.as_bytes(), b"\n|")?;
    let is_drawn = |line: &Line<'_>| line.text.is_empty() || line.text.starts_with(['|', '+']);
    let lines: Vec<_> = document.lines().collect();
    let mut cabling = Cabling::default();
    for table in lines.chunk_by(|a, b| is_drawn(a) == is_drawn(b)) {
        if is_drawn(&table[0])
            && table.iter().any(|line| line.text.starts_with('|'))
            && let Some(layout) = layout(&joined(table))
        {
            read_table(document, table, layout, &mut cabling);
        }
    }
    Some(cabling).filter(is_plausible)
}

/// A line of prose or code can pass for headings, but the lines below it name no numbered ports.
fn is_plausible(cabling: &Cabling) -> bool {
    let is_port =
        |end: &CableEnd| end.port.contains(char::is_numeric) && !end.port.contains(['(', '$', ';', '=']);
    let numbered = cabling.cables.iter().filter(|cable| cable.ends.iter().any(is_port)).count();
    numbered > 0 && numbered * 4 >= cabling.cables.len() + cabling.unread.len()
}

fn joined(lines: &[Line<'_>]) -> String {
    lines.iter().flat_map(|line| [line.text, "\n"]).collect()
}

struct Layout {
    delimiter: Option<u8>,
    /// The rows of titles and headings.
    skipped: usize,
    columns: Columns,
}

fn layout(text: &str) -> Option<Layout> {
    let opening = &text[..text.floor_char_boundary(OPENING_BYTES)];
    // Tabs that only indent, as in most tools' output, part nothing.
    let parts_cells =
        |&delimiter: &u8| opening.lines().any(|line| line.trim_ascii().as_bytes().contains(&delimiter));
    let delimiters = DELIMITERS.into_iter().filter(parts_cells).map(Some);
    let first_rows =
        |delimiter| (delimiter, Vec::from_iter(rows(opening, delimiter).take(MOST_TITLE_ROWS + 1)));
    let readings = Vec::from_iter(delimiters.chain([None]).map(first_rows));
    let with_headings = readings.iter().find_map(|&(delimiter, ref rows)| {
        rows.iter().enumerate().find_map(|(index, row)| {
            let columns = Columns::from_headings(&row.cells)?;
            // Any sentence may hold `from` and `to`.
            let is_sentence = delimiter.is_none() && columns.ends[0].port.is_none() && row.cells.len() > 4;
            (!is_sentence).then_some((delimiter, index + 1, columns))
        })
    });
    let without_headings = || {
        let lists_cables = |(delimiter, rows): &&(Option<u8>, Vec<Row>)| {
            let are_cables = rows.iter().take(MOST_TITLE_ROWS).all(|row| is_bare_cable(&row.cells));
            delimiter.is_some() && !rows.is_empty() && are_cables
        };
        Some((readings.iter().find(lists_cables)?.0, 0, Columns::in_order()))
    };
    // A row such as `leaf-a,swp1,leaf-b,swp1` can pass for headings, but has no cables above it if it is one.
    let with_headings = with_headings.filter(|(_, skipped, _)| *skipped == 1 || without_headings().is_none());
    let (delimiter, skipped, columns) = with_headings.or_else(without_headings)?;
    Some(Layout { delimiter, skipped, columns })
}

fn read_table(document: &Document, lines: &[Line<'_>], layout: Layout, cabling: &mut Cabling) {
    let delimiter = layout.delimiter.unwrap_or(b' ');
    let mut table = Table { delimiter, columns: layout.columns, above: Default::default(), cabling };
    let (mut first, mut last) = (None, 0);
    for (index, row) in rows(&joined(lines), layout.delimiter).enumerate() {
        let Some(&line) = lines.get(row.line as usize - 1) else { break };
        if index >= layout.skipped {
            table.add(&row.cells, document.quote(line));
            (first, last) = (first.or(Some(line.number)), line.number);
        }
    }
    cabling.lines.extend(first.map(|first| first..last + 1));
}

/// The rows that hold something. With no delimiter, blanks part the cells.
fn rows(text: &str, delimiter: Option<u8>) -> Box<dyn Iterator<Item = Row> + '_> {
    let holds_something = |row: &Row| {
        let is_rule = |cell: &String| cell.chars().all(|c| matches!(c, '-' | ':' | '='));
        !row.cells.iter().all(is_rule)
    };
    let Some(delimiter) = delimiter else {
        let rows = (1..).zip(text.lines()).map(|(line, text)| Row { line, cells: split_on_blanks(text) });
        return Box::new(rows.filter(holds_something));
    };
    let reader = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    let rows = reader.into_records().filter_map(Result::ok).filter_map(move |record| {
        // The position is that of any empty lines before the record.
        let position = record.position()?;
        let empty_lines =
            text.bytes().skip(position.byte() as usize).take_while(|&byte| byte == b'\n').count();
        let cells = record.iter().map(|cell| cell.trim().trim_matches('"').to_owned()).collect();
        Some(Row { line: u32::try_from(position.line() + empty_lines as u64).ok()?, cells })
    });
    Box::new(rows.filter(holds_something))
}

/// Tabs that were turned to spaces leave wide gaps, and then a single space is part of a cell.
fn split_on_blanks(line: &str) -> Vec<String> {
    let cells =
        |gap| line.split(gap).map(str::trim).filter(|cell| !cell.is_empty()).map(str::to_owned).collect();
    let wide: Vec<String> = cells("  ");
    if wide.len() >= 4 { wide } else { cells(" ") }
}

fn is_bare_cable(cells: &[String]) -> bool {
    let is_name = |cell: &String| {
        cell.starts_with(|c: char| c.is_ascii_alphabetic())
            && cell.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:".contains(c))
    };
    let is_port = |cell: &String| is_name(cell) && cell.contains(|c: char| c.is_ascii_digit());
    let is_comment = cells.first().is_some_and(|cell| cell.starts_with('#'));
    is_comment || matches!(cells, [a, p, b, q, ..] if is_name(a) && is_port(p) && is_name(b) && is_port(q))
}

struct Table<'c> {
    delimiter: u8,
    columns: Columns,
    /// The last device on each side: a merged cell is saved only in its first row.
    above: [String; 2],
    cabling: &'c mut Cabling,
}

impl Table<'_> {
    fn add(&mut self, cells: &[String], origin: Origin) {
        let cell = |column: usize| cells.get(column).map_or("", String::as_str);
        if cell(0).starts_with('#') && !cell(0)[1..].starts_with(|c: char| c.is_ascii_digit()) {
            return;
        }
        let has_no_digit =
            |end: &EndColumns| !cell(end.port.unwrap_or(end.device)).contains(char::is_numeric);
        if self.columns.ends.iter().any(has_no_digit)
            && let Some(columns) = Columns::from_headings(cells)
        {
            // Sheets that were pasted together repeat their headings.
            self.columns = columns;
            return;
        }
        let mut end = |side: usize| {
            let EndColumns { device, port } = self.columns.ends[side];
            let Some(port) = port else { return CableEnd::parse(cell(device)) };
            if !cell(device).is_empty() {
                cell(device).clone_into(&mut self.above[side]);
            }
            (!is_blank(&self.above[side]) && !is_blank(cell(port)))
                .then(|| CableEnd::new(&self.above[side], cell(port)))
        };
        let ends = [end(0), end(1)];
        let is_empty = |end: &EndColumns| {
            let says_unused = ["unused", "free", "reserved"]
                .iter()
                .chain(NOT_IN_USE)
                .any(|word| cell(end.device).eq_ignore_ascii_case(word));
            (is_blank(cell(end.device)) || says_unused) && end.port.is_none_or(|port| is_blank(cell(port)))
        };
        let [Some(a), Some(b)] = ends else {
            // A row with nothing on one side is a spare port or a subheading.
            if !self.columns.ends.iter().any(is_empty) {
                self.cabling.reject(origin, "the row does not name a device and a port at both ends");
            }
            return;
        };
        let length_metres = self.columns.length.as_ref().and_then(|(column, unit)| {
            let unit = self.columns.length_unit.map_or(unit.as_str(), cell).to_lowercase();
            self.cabling.length(cell(*column), &unit, self.delimiter, &origin)
        });
        let status = self.columns.status.map_or("", cell);
        let is_down = NOT_IN_USE.iter().any(|word| status.eq_ignore_ascii_case(word));
        self.cabling.cables.push(Cable { ends: [a, b], length_metres, is_down, origin });
    }
}

#[cfg(test)]
mod tests {
    use super::super::tests::summary;

    #[test]
    fn headings_in_many_spellings_give_the_same_cable() {
        for sheet in [
            "StartDevice,StartPort,EndDevice,EndPort,BandWidth\nleaf1,swp1,gpu-1,eth0,400000",
            "sep=;\nRow C;;;\n\nCable ID;A-End Device;A-End Rack;A-End Port;Z-End Device;Z-End Port;Port speed\n7;leaf1;C3;swp1;gpu-1;eth0;400G",
            "Source\t\tDestination\t\nDevice\tPort\tDevice\tPort\nleaf1\tswp1\tgpu-1\teth0",
            "Switch,Host,Host port,Switch port\n leaf1 , gpu-1 , eth0 , swp1 ",
            "remote_port,remote_host,localport,localhost\neth0,gpu-1,swp1,leaf1",
            "side_a_device,side_a_type,side_a_name,side_b_device,side_b_type,side_b_name\nleaf1,x,swp1,gpu-1,x,eth0",
            "| From | To |\n|---|---|\n| leaf1:swp1 | gpu-1 eth0 |",
            "device,port,peer,peer port\nleaf1,swp1,gpu-1,eth0",
            "本端设备,本端端口,对端设备,对端端口\nleaf1,swp1,gpu-1,eth0",
            "Device A    Port A    Device B    Port B\nleaf1    swp1    gpu-1    eth0",
            "# rack 3\nleaf1,swp1,gpu-1,eth0",
        ] {
            assert_eq!(summary(sheet).unwrap_or_default(), ["leaf1:swp1 gpu-1:eth0"], "{sheet}");
        }
    }

    #[test]
    fn a_cable_between_two_sides_is_no_heading() {
        let cables =
            summary("gpu-1,eth1,leaf-a,Ethernet1/1\nleaf-a,Ethernet1/2,leaf-b,Ethernet1/2\n").unwrap();
        assert_eq!(cables, ["gpu-1:eth1 leaf-a:Ethernet1/1", "leaf-a:Ethernet1/2 leaf-b:Ethernet1/2"]);
    }

    #[test]
    fn merged_cells_spare_ports_and_broken_rows() {
        let sheet = "Switch,Port,Peer,Peer port,Length (ft),Status,Notes\n\
                     leaf1,swp1,gpu-1,eth0,10,,\"two\nlines\"\n\
                     ,swp2,,eth1,\"2,5 m\",Planned\n\
                     ,swp3,,,,\n\
                     \n\
                     ,swp4,gpu-2,,,\n\
                     Switch,Port,Peer,Peer port\n\
                     leaf2,swp1,gpu-3,eth0\n";
        let expected = [
            "leaf1:swp1 gpu-1:eth0 3.0m",
            "leaf1:swp2 gpu-1:eth1 2.5m down",
            "leaf2:swp1 gpu-3:eth0",
            "line 7?",
        ];
        assert_eq!(summary(sheet).unwrap(), expected);
    }

    #[test]
    fn other_tables_are_not_cabling() {
        for text in [
            "Port   Neighbor Device ID   Neighbor Port ID   TTL\nEt1   leaf1   Ethernet1   120",
            "time,host,port,bytes\n1,gpu-1,eth0,5",
            "from,to\n1,2",
            "from the left, to the right\nand so on, and on",
            "source, target\nmy $a = split(b, 3), $c);\nreturn d, e f",
        ] {
            assert_eq!(summary(text), None, "{text}");
        }
    }
}
