//! Results as CSV, as the tool wrote them or as a spreadsheet saved them again. Columns are found by their names.

use super::Cursor;

const DELIMITERS: [u8; 3] = [b',', b';', b'\t'];

#[derive(Clone)]
pub(super) struct Table {
    delimiter: u8,
    /// In lower case, with their letters and digits alone.
    pub columns: Vec<String>,
}

pub(super) struct Row {
    pub table: Table,
    pub cells: Vec<String>,
}

impl Table {
    /// The table that this line heads, if it has these columns.
    pub fn headed_by(line: &Cursor<'_>, needed: &[&str]) -> Option<Self> {
        let plain =
            |cell: &String| cell.to_ascii_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "");
        let text = line.bare_text();
        DELIMITERS.into_iter().filter(|delimiter| text.as_bytes().contains(delimiter)).find_map(|delimiter| {
            let columns = Vec::from_iter(split(text, delimiter).iter().map(plain));
            let is_mine = needed.iter().all(|name| columns.iter().any(|column| column == name));
            is_mine.then_some(Self { delimiter, columns })
        })
    }

    /// A line counts as a row if most of the columns have something in it, and several have numbers.
    pub fn row(&self, line: &Cursor<'_>) -> Option<Row> {
        let cells = split(line.bare_text(), self.delimiter);
        let filled = cells.iter().filter(|cell| !cell.is_empty()).count();
        let numbers = cells.iter().filter_map(|cell| crate::cells::number(cell, self.delimiter)).count();
        (filled * 2 > self.columns.len() && numbers >= 3).then(|| Row { table: self.clone(), cells })
    }
}

impl Row {
    pub fn text(&self, name: &str) -> Option<&str> {
        Some(self.cells.get(self.table.columns.iter().position(|column| column == name)?)?.as_str())
    }

    pub fn figure(&self, name: &str) -> Option<f64> {
        crate::cells::number(self.text(name)?, self.table.delimiter).filter(super::is_figure)
    }
}

/// Without the empty cells at its end. A spreadsheet keeps the quotes that follow a blank as part of the cell.
fn split(line: &str, delimiter: u8) -> Vec<String> {
    let mut reader =
        csv::ReaderBuilder::new().delimiter(delimiter).has_headers(false).from_reader(line.as_bytes());
    let record = reader.records().next().and_then(Result::ok).unwrap_or_default();
    let mut cells = Vec::from_iter(record.iter().map(|cell| cell.trim().trim_matches('"').to_owned()));
    cells.truncate(cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1));
    cells
}
