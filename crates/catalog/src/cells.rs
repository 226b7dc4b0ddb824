//! Numbers as a spreadsheet saves them.

/// Reads `1200.5`, `1,200.5`, `1.200,5`, `1 200,5` or `1.2005E+03` from a table with this delimiter.
///
/// Spreadsheets part cells with semicolons where the comma is the decimal mark. Between tabs, `1,200` may be either.
pub(crate) fn number(text: &str, delimiter: u8) -> Option<f64> {
    let has_several = |mark: char| text.matches(mark).nth(1).is_some();
    let has_decimal_comma = match (text.rfind(','), text.rfind('.')) {
        (Some(comma), Some(point)) => comma > point,
        (Some(_), None) if has_several(',') => false,
        (Some(comma), None) => match delimiter {
            _ if text.len() - comma != ",000".len() => true,
            b';' => true,
            b',' => false,
            _ => return None,
        },
        (None, _) => has_several('.'),
    };
    let (decimal, thousands) = if has_decimal_comma { (',', ['.', ' ']) } else { ('.', [',', ' ']) };
    let mut groups = text.split(decimal).next()?.split(thousands).skip(1);
    groups.all(|group| group.len() == 3).then_some(())?;
    text.replace(thousands, "").replace(decimal, ".").parse().ok().filter(|number: &f64| number.is_finite())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_are_told_apart_or_refused() {
        for text in ["1200.5", "1200,5", "1,200.5", "1.200,5", "1 200,5", "1.2005E+03", "1,2005E+03"] {
            assert_eq!(number(text, b'\t'), Some(1200.5), "{text}");
        }
        assert_eq!([b',', b';', b'\t'].map(|it| number("1,200", it)), [Some(1200.0), Some(1.2), None]);
        assert_eq!(["1.2.3", "3 5", "NaN", ""].map(|text| number(text, b',')), [None; 4]);
    }
}
