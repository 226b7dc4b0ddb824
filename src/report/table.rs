use std::fmt::Display;

use rocectl_model::text::printable;
use textwrap::core::display_width;

use crate::output::{DIM, styled};

/// Rows in aligned columns, each line starting with `indent`. The first row is the heading.
pub fn table(indent: &str, rows: &[Vec<String>]) -> String {
    let rows: Vec<Vec<_>> = rows.iter().map(|row| row.iter().map(|cell| printable(cell)).collect()).collect();
    let width_of =
        |column: usize| rows.iter().filter_map(|row| row.get(column)).map(|cell| display_width(cell)).max();
    let widths: Vec<usize> = (0..).map_while(width_of).collect();
    let mut text = String::new();
    for (index, row) in rows.iter().enumerate() {
        let cells = row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| format!("{cell}{}", " ".repeat(width + 2 - display_width(cell))));
        let line = cells.collect::<String>().trim_end().to_owned();
        text += &format!("{indent}{}\n", if index == 0 { styled(DIM, line) } else { line });
    }
    text
}

pub fn headed(indent: &str, heading: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let heading = heading.iter().map(|&title| title.to_owned()).collect();
    table(indent, &[heading].into_iter().chain(rows).collect::<Vec<_>>())
}

pub fn or_unknown(value: Option<impl Display>) -> String {
    value.map_or_else(|| "?".to_owned(), |value| value.to_string())
}
