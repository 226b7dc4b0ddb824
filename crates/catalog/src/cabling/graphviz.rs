//! A `topology.dot` as Cumulus's PTM and NVIDIA Air use it: `"leaf1":"swp1" -- "spine1":"swp1"`.

use std::iter::Peekable;

use rocectl_model::Origin;
use rocectl_model::cabling::{Cable, CableEnd};

use super::Cabling;
use rocectl_intake::text::Document;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Token<'a> {
    Name(&'a str),
    Edge,
    Mark(char),
}

/// Tokens with their line numbers, without comments.
struct Tokens<'a> {
    rest: &'a str,
    line: u32,
}

impl<'a> Tokens<'a> {
    fn advance(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length.min(self.rest.len()));
        self.line = self.line.saturating_add(taken.matches('\n').count() as u32);
        self.rest = rest;
        taken
    }

    fn skip_past(&mut self, end: &str) {
        self.advance(self.rest.find(end).map_or(usize::MAX, |at| at + end.len()));
    }

    fn quoted(&mut self) -> &'a str {
        self.advance(1);
        let end = self.rest.match_indices('"').find(|&(at, _)| !self.rest[..at].ends_with('\\'));
        let name = self.advance(end.map_or(usize::MAX, |(at, _)| at));
        self.advance(1);
        name
    }

    /// People leave host names unquoted, though Graphviz itself would split them at a hyphen.
    fn bare(&mut self) -> &'a str {
        let ends_name = |&(at, c): &(usize, char)| {
            !(c.is_alphanumeric() || "_./-".contains(c))
                || ["--", "->", "//", "/*"].iter().any(|mark| self.rest[at..].starts_with(mark))
        };
        self.advance(self.rest.char_indices().find(ends_name).map_or(usize::MAX, |(at, _)| at))
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = (Token<'a>, u32);

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            self.advance(self.rest.len() - self.rest.trim_start().len());
            let (first, line) = (self.rest.chars().next()?, self.line);
            match self.rest.as_bytes() {
                [b'#', ..] | [b'/', b'/', ..] => self.skip_past("\n"),
                [b'/', b'*', ..] => self.skip_past("*/"),
                [b'-', b'-' | b'>', ..] => {
                    self.advance(2);
                    return Some((Token::Edge, line));
                }
                [b'"', ..] => return Some((Token::Name(self.quoted()), line)),
                _ if first.is_alphanumeric() || first == '_' => {
                    return Some((Token::Name(self.bare()), line));
                }
                _ => {
                    self.advance(first.len_utf8());
                    return Some((Token::Mark(first), line));
                }
            }
        }
    }
}

struct Parser<'a>(Peekable<Tokens<'a>>);

/// A device, with its port if the node names one.
type Node<'a> = (&'a str, Option<String>);

impl<'a> Parser<'a> {
    fn take(&mut self, token: Token<'_>) -> bool {
        self.0.next_if(|(next, _)| *next == token).is_some()
    }

    fn name(&mut self) -> Option<&'a str> {
        let &(Token::Name(name), _) = self.0.peek()? else { return None };
        self.0.next();
        Some(name)
    }

    fn opens_graph(&mut self) -> bool {
        let is_any = |name: &str, words: &[&str]| words.iter().any(|word| name.eq_ignore_ascii_case(word));
        let first = self.name();
        let keyword = if first.is_some_and(|name| is_any(name, &["strict"])) { self.name() } else { first };
        self.name();
        keyword.is_some_and(|name| is_any(name, &["graph", "digraph"])) && self.take(Token::Mark('{'))
    }

    fn node(&mut self) -> Option<Node<'a>> {
        let device = self.name()?;
        let mut parts = Vec::new();
        while self.take(Token::Mark(':')) {
            parts.extend(self.name());
        }
        // What follows a port is a compass point, unless it is the channel in `et-0/0/0:1`.
        if parts.len() > 1 && !parts[1].starts_with(|c: char| c.is_ascii_digit()) {
            parts.truncate(1);
        }
        Some((device, (!parts.is_empty()).then(|| parts.join(":"))))
    }

    fn attributes(&mut self) -> Vec<(&'a str, &'a str)> {
        let mut attributes = Vec::new();
        while self.take(Token::Mark('[')) {
            while self.0.peek().is_some() && !self.take(Token::Mark(']')) {
                match self.name() {
                    Some(key) if self.take(Token::Mark('=')) => {
                        attributes.extend(self.name().map(|it| (key, it)))
                    }
                    Some(_) => {}
                    None => drop(self.0.next()),
                }
            }
        }
        attributes
    }
}

pub fn read(document: &Document) -> Option<Cabling> {
    let mut parser = Parser(Tokens { rest: &document.text, line: document.first_line }.peekable());
    if !parser.opens_graph() {
        return None;
    }
    let lines: Vec<&str> = document.text.lines().collect();
    let mut cabling = Cabling::default();
    cabling.lines.push(document.first_line..u32::MAX);
    while let Some(&(token, line)) = parser.0.peek() {
        let mut chain = vec![parser.node()];
        if chain[0].is_none() && token != Token::Edge {
            parser.0.next();
            continue;
        }
        while parser.take(Token::Edge) {
            chain.push(parser.node());
        }
        let attributes = parser.attributes();
        let attribute =
            |keys: &[&str]| attributes.iter().find(|(key, _)| keys.contains(key)).map(|&(_, it)| it);
        for pair in chain.windows(2) {
            let text = lines.get((line - document.first_line) as usize).copied().unwrap_or_default();
            let origin = Origin::new(document.source.clone(), Some(line), text);
            let tail = end(pair[0].as_ref(), attribute(&["tailport", "taillabel"]));
            let head = end(pair[1].as_ref(), attribute(&["headport", "headlabel"]));
            let (Some(tail), Some(head)) = (tail, head) else {
                cabling.reject(origin, "the edge does not name a device and a port at both ends");
                continue;
            };
            let length_metres = attribute(&["length", "cable_length"])
                .and_then(|text| cabling.length(text, "m", b',', &origin));
            cabling.cables.push(Cable { ends: [tail, head], length_metres, is_down: false, origin });
        }
    }
    Some(cabling)
}

fn end(node: Option<&Node<'_>>, labelled_port: Option<&str>) -> Option<CableEnd> {
    let (device, port) = node?;
    match port.as_deref().or(labelled_port) {
        Some(port) => {
            Some(CableEnd::new(device, port)).filter(|end| !end.device.is_empty() && !end.port.is_empty())
        }
        None if device.contains(':') => CableEnd::parse(device),
        None => None,
    }
}

#[cfg(test)]
mod tests {
    use super::super::tests::summary;

    #[test]
    fn edges_in_every_form() {
        let graph = r#"// pod 1
            strict graph "dc" {
              node [shape=box]; "leaf1" [function="leaf" config="a -- b"]
              "leaf1":"swp49" -- "spine1":"et-0/0/0:1" [length="30m"];
              /* "leaf1":"swp50" -- "spine2":"swp1" */
              subgraph rack { gpu-1:eth0:n--leaf1:swp1 }
              "gpu-2:eth0" -> "leaf1:swp2"
              leaf2 -- spine1 [taillabel=swp49, headlabel="et-0/0/1"]
              leaf3 -- spine1
            }"#;
        let expected = [
            "leaf1:swp49 spine1:et-0/0/0:1 30.0m",
            "gpu-1:eth0 leaf1:swp1",
            "gpu-2:eth0 leaf1:swp2",
            "leaf2:swp49 spine1:et-0/0/1",
            "line 9?",
        ];
        assert_eq!(summary(graph).unwrap(), expected);
    }
}
