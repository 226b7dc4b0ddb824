//! NVIDIA Air's `topology.json`, and what NetBox's API gives for cables or interfaces.

use rocectl_intake::text::Document;
use rocectl_model::Origin;
use rocectl_model::cabling::{Cable, CableEnd};
use rocectl_model::fabric::{Unread, UnreadKind};

use super::{Cabling, metres_in};
use crate::switches::{Json, Tree};

const MARKS: [&str; 3] = ["\"a_terminations\"", "\"termination_a\"", "\"connected_endpoints\""];

pub fn read(document: &Document) -> Option<Cabling> {
    let is_comment = |line: &&str| line.trim_start().starts_with(['#', '/']) || *line == "\n";
    let comments = document.text.split_inclusive('\n').take_while(is_comment);
    let (above, text) = document.text.split_at(comments.map(str::len).sum());
    let is_air = || ["\"links\"", "\"node\"", "\"interface\""].iter().all(|mark| text.contains(mark));
    (text.trim_start().starts_with(['{', '[']) && (is_air() || MARKS.iter().any(|mark| text.contains(mark))))
        .then_some(())?;
    let is_wanted = |key: &str| matches!(key, "content" | "links" | "results" | "next");
    let mut cabling = Cabling::default();
    let mut rest = (text, document.first_line.saturating_add(above.lines().count() as u32));
    // The pages of a long list may have been saved one after another.
    let mut next_page = None;
    while rest.0.trim_start().starts_with(['{', '[']) {
        let (tree, length) = match Tree::parse(&document.source, rest.0, rest.1, is_wanted) {
            Ok(parsed) => parsed,
            Err(error) => {
                let origin = Origin::new(document.source.clone(), Some(error.line), "");
                let reason = format!("this cabling plan could not be parsed: {}", error.reason);
                cabling.unread.push(Unread::new(UnreadKind::File, "", origin, reason));
                rest.1 = u32::MAX - 1;
                break;
            }
        };
        let root = tree.root();
        match root.get("content").unwrap_or(root).get("links") {
            Some(links) => links.children().for_each(|link| cabling.add_air_link(link)),
            None => {
                root.get("results").unwrap_or(root).children().for_each(|item| cabling.add_netbox_item(item))
            }
        }
        next_page =
            root.get("next").filter(|next| !next.text().is_empty()).map(|next| next.origin().with_text(""));
        rest = (&rest.0[length..], rest.1.saturating_add(rest.0[..length].matches('\n').count() as u32));
    }
    let reason = "this is one page of NetBox's list, and the cables on the later ones were not seen";
    cabling.unread.extend(next_page.map(|origin| Unread::new(UnreadKind::File, "", origin, reason)));
    cabling.lines.push(document.first_line..rest.1.saturating_add(1));
    Some(cabling)
}

/// A field's text, which NetBox gives bare or beside a label.
fn value<'a>(item: Json<'a>, key: &str) -> &'a str {
    item.get(key).map_or("", |field| field.get("value").unwrap_or(field).text())
}

fn netbox_end(interface: Json<'_>) -> Option<CableEnd> {
    let end = CableEnd::new(value(interface.get("device")?, "name"), value(interface, "name"));
    (!end.device.is_empty() && !end.port.is_empty()).then_some(end)
}

/// The kind and the object of each termination on side `a` or `b`. Before 3.3 a side had only one.
fn terminations<'a>(cable: Json<'a>, side: &str) -> Vec<(&'a str, Json<'a>)> {
    let listed = cable.get(&format!("{side}_terminations")).into_iter().flat_map(Json::children);
    let listed = listed.filter_map(|it| Some((value(it, "object_type"), it.get("object")?)));
    let only = cable
        .get(&format!("termination_{side}"))
        .map(|it| (value(cable, &format!("termination_{side}_type")), it));
    listed.chain(only).collect()
}

impl Cabling {
    /// A cable is spread over many lines, so the quotation names its ends.
    fn add(&mut self, ends: [CableEnd; 2], place: Json<'_>) -> &mut Cable {
        let [a, b] = &ends;
        let origin = place.origin().with_text(&format!("{} {} -- {} {}", a.device, a.port, b.device, b.port));
        self.cables.push(Cable { ends, length_metres: None, is_down: false, origin });
        self.cables.last_mut().expect("one was added above")
    }

    /// An end that is a bare word, such as `outbound` or `unconnected`, is no device.
    fn add_air_link(&mut self, link: Json<'_>) {
        let ends =
            Vec::from_iter(link.children().filter_map(|end| Some((end.get("node")?, end.get("interface")?))));
        if let [(a, a_port), (b, b_port)] = ends[..] {
            self.add(
                [CableEnd::new(a.text(), a_port.text()), CableEnd::new(b.text(), b_port.text())],
                a_port,
            );
        }
    }

    fn add_netbox_item(&mut self, item: Json<'_>) {
        let Some(place) = item.children().next() else { return };
        if let Some(far) = item.get("connected_endpoints") {
            let is_data = value(item, "connected_endpoints_type") == "dcim.interface";
            if let Some((near, far)) =
                netbox_end(item).zip(far.children().find_map(netbox_end)).filter(|_| is_data)
            {
                self.add([near, far], place).is_down =
                    value(item, "connected_endpoints_reachable") == "false";
            }
            return;
        }
        let [a, b] = ["a", "b"].map(|side| terminations(item, side));
        let kinds = || a.iter().chain(&b).map(|&(kind, _)| kind);
        if kinds().any(|kind| matches!(kind, "dcim.frontport" | "dcim.rearport")) {
            let reason = "a cable ends at a patch panel; NetBox's list of interfaces gives the far end";
            return self.reject(place.origin(), reason);
        }
        // Power, consoles and circuits are no links, and nor is a cable with a loose end.
        if a.is_empty() || b.is_empty() || kinds().any(|kind| kind != "dcim.interface") {
            return;
        }
        if a.len() != b.len() {
            return self
                .reject(place.origin(), "a breakout cable does not say which lane goes to which port");
        }
        let length = value(item, "length").parse::<f64>().ok().zip(metres_in(value(item, "length_unit")));
        for (&(_, near), &(_, far)) in a.iter().zip(&b) {
            let Some((near, far)) = netbox_end(near).zip(netbox_end(far)) else {
                self.reject(place.origin(), "a cable does not name a device and a port at both ends");
                continue;
            };
            let cable = self.add([near, far], place);
            cable.length_metres =
                length.map(|(number, scale)| number * scale).filter(|metres| (0.0..=1e7).contains(metres));
            cable.is_down = matches!(value(item, "status"), "planned" | "decommissioning");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::tests::summary;

    fn cable(kind: &str, port: &str, rest: &str) -> String {
        let end = |device: &str, kind: &str| {
            format!(
                r#"[{{"object_type": "dcim.{kind}", "object": {{"name": "{port}", "device": {{"name": "{device}"}}}}}}]"#
            )
        };
        format!(
            r#"{{"id": 1, "a_terminations": {}, "b_terminations": {}{rest}}}"#,
            end("leaf1", "interface"),
            end("spine1", kind)
        )
    }

    #[test]
    fn air_links_without_their_loose_ends() {
        let plan = r#"{"title": "x", "content": {"nodes": {}, "links": [
            [{"interface": "swp1", "node": "leaf1"}, {"interface": "eth1", "node": "gpu-1"}],
            [{"interface": "swp2", "node": "leaf1"}, "outbound"]]}}"#;
        assert_eq!(summary(plan).unwrap(), ["leaf1:swp1 gpu-1:eth1"]);
        assert_eq!(summary(&format!("// rack 3\n{plan}")), summary(plan));
        assert_eq!(summary(&plan[..plan.len() - 9]).unwrap(), ["line 4?"]);
    }

    #[test]
    fn netbox_cables_with_lengths_panels_and_pages() {
        let cables = [
            cable("interface", "swp1", r#", "length": 10.0, "length_unit": {"value": "ft"}"#),
            cable("interface", "swp2", r#", "status": {"value": "planned"}, "length": null"#),
            cable("consoleport", "con", ""),
            cable("frontport", "swp3", ""),
        ];
        let page = |next: &str| format!("{{\"next\": {next}, \"results\": [\n{}]}}\n", cables.join(",\n"));
        let expected = ["leaf1:swp1 spine1:swp1 3.0m", "leaf1:swp2 spine1:swp2 down", "line 5?"];
        assert_eq!(summary(&page("null")).unwrap(), expected);
        assert_eq!(summary(&page("\"page 2\"")).unwrap().last().unwrap(), "line 1?");
        assert_eq!(summary(&(page("\"page 2\"") + &page("null"))).unwrap().len(), 6);
    }

    #[test]
    fn netbox_interfaces_give_the_far_end() {
        let plan = r#"[{"name": "swp1", "device": {"name": "leaf1"}, "connected_endpoints_type": "dcim.interface",
            "connected_endpoints": [{"name": "eth1", "device": {"name": "gpu-1"}}]},
            {"name": "swp2", "device": {"name": "leaf1"}, "connected_endpoints": null}]"#;
        assert_eq!(summary(plan).unwrap(), ["leaf1:swp1 gpu-1:eth1"]);
    }
}
