//! What SONiC's `show` commands print with `--json`, and dumps of its `COUNTERS_DB`.

use foldhash::HashMap;
use rocectl_model::counters::{Counter, Direction};
use rocectl_model::switch::{Sign, Watermark};
use rocectl_model::{Bytes, Priority, Time};

use super::buffers::{Measure, measure_of};
use crate::switches::syntax::json::Json;
use crate::switches::tables::json::{JsonTables, count, total};
use crate::switches::tables::{Observation, Observed, Place, is_port, links, queues};

pub const TABLES: JsonTables = JsonTables {
    wants: |key| {
        is_own(key) || key.starts_with("COUNTERS") || WATERMARKS.iter().any(|it| key.starts_with(it))
    },
    read: |place, root| {
        database(place, root).or_else(|| by_port(place, root)).or_else(|| watermarks(place, root))
    },
};

/// The tables that `show … watermark` and `show … persistent-watermark` print.
const WATERMARKS: [&str; 2] = ["USER_WATERMARKS:", "PERSISTENT_WATERMARKS:"];

/// A chassis puts the line card and the ASIC before a port's name.
fn is_own(port: &str) -> bool {
    port.rsplit('|').next().is_some_and(|name| name.starts_with("Ethernet") && is_port(name))
}

/// `show queue counters`, `wredcounters` and `show interfaces counters`.
fn by_port(place: &Place<'_>, root: Json<'_>) -> Option<Vec<Observation>> {
    let (mut observations, mut is_known) = (Vec::new(), false);
    for port in root.children().filter(|port| is_own(port.key())) {
        let mut found = Vec::new();
        for member in port.children() {
            let is_queue =
                ["totalpacket", "ecnmarkedpacket", "trimpacket"].iter().any(|key| member.get(key).is_some());
            is_known |= is_queue || member.key() == "STATE";
            found.extend(links::counter(member.key()).and_then(|counter| count(Some(member), counter)));
            let Some(queue) = queues::unicast(member.key()) else { continue };
            let counters = [
                ("totalpacket", Counter::QueuePackets(queue)),
                ("totalbytes", Counter::QueueBytes(queue)),
                ("droppacket", Counter::QueueDrops(queue)),
                ("wreddroppacket", Counter::QueueWredDrops(queue)),
                ("ecnmarkedpacket", Counter::QueueMarks(queue)),
            ];
            found.extend(counters.into_iter().filter_map(|(key, counter)| count(member.get(key), counter)));
        }
        observations
            .extend(found.into_iter().map(|(member, what)| place.observe_member(port.key(), member, what)));
    }
    is_known.then_some(observations)
}

/// A list of rows, each with its `Port` and a member for each group or queue.
fn watermarks(place: &Place<'_>, root: Json<'_>) -> Option<Vec<Observation>> {
    root.children().next()?;
    let mut observations = Vec::new();
    for row in root.children() {
        let port = row.get("Port").map(Json::text).filter(|port| is_own(port))?;
        for cell in row.children().filter(|cell| cell.key() != "Port") {
            let measure = measure_of(cell.key(), Measure::asked(place))?;
            let what = total(cell).and_then(|value| measure.cell(cell.key(), value));
            observations.extend(what.map(|what| place.observe_member(port, cell, what)));
        }
    }
    Some(observations)
}

/// What one of the database's objects is.
#[derive(Clone, Copy)]
enum Object {
    Port,
    Queue(u8),
    Group(u8),
    Pool,
}

/// `sonic-db-dump` wraps each hash in a `value`.
fn fields(entry: Json<'_>) -> Json<'_> {
    entry.get("value").unwrap_or(entry)
}

/// Each object's id, with its name and kind.
fn objects<'a>(root: Json<'a>) -> HashMap<&'a str, (&'a str, Object)> {
    let map = |name| root.get(name).into_iter().flat_map(|entry| fields(entry).children());
    let numbered = |name, kind: fn(u8) -> Object| {
        map(name).filter_map(move |entry| {
            let (port, number) = entry.key().rsplit_once(':')?;
            Some((entry.text(), (port, kind(number.parse().ok()?))))
        })
    };
    let mut objects: HashMap<_, _> = (map("COUNTERS_PORT_NAME_MAP")
        .map(|it| (it.text(), (it.key(), Object::Port))))
    .chain(map("COUNTERS_BUFFER_POOL_NAME_MAP").map(|it| (it.text(), (it.key(), Object::Pool))))
    .chain(numbered("COUNTERS_QUEUE_NAME_MAP", Object::Queue))
    .chain(numbered("COUNTERS_VOQ_NAME_MAP", Object::Queue))
    .chain(numbered("COUNTERS_PG_NAME_MAP", Object::Group))
    .collect();
    for multicast in map("COUNTERS_QUEUE_TYPE_MAP").filter(|kind| kind.text().ends_with("_MULTICAST")) {
        objects.remove(multicast.key());
    }
    objects
}

fn database(place: &Place<'_>, root: Json<'_>) -> Option<Vec<Observation>> {
    root.get("COUNTERS_PORT_NAME_MAP")?;
    let objects = objects(root);
    let mut observations = Vec::new();
    for entry in root.children() {
        let Some((table, id)) = entry.key().split_once(':') else { continue };
        let Some(&(name, object)) = objects.get(id) else { continue };
        // A key that never expires is dumped with the time of the dump.
        let dumped = entry.get("expireat").and_then(|time| time.text().parse::<f64>().ok());
        let place =
            Place { time: dumped.map(|seconds| Time::Wall((seconds * 1e9) as i64)).or(place.time), ..*place };
        let port = if matches!(object, Object::Pool) { "" } else { name };
        let hash = fields(entry);
        for field in hash.children() {
            let what =
                if table == "COUNTERS" { counter(object, field, hash) } else { peak(object, name, field) };
            observations.extend(what.map(|what| place.observe_member(port, field, what)));
        }
    }
    Some(observations)
}

fn counter(object: Object, field: Json<'_>, hash: Json<'_>) -> Option<Observed> {
    use Direction::{Rx, Tx};
    let plus = |other: &str| Some(total(field)?.saturating_add(hash.get(other).and_then(total).unwrap_or(0)));
    let (counter, value) = match (object, field.key()) {
        (Object::Queue(queue), "PFC_WD_STATUS") => {
            let status = field.text().trim().to_ascii_lowercase();
            let is_known = matches!(&*status, "stormed" | "operational");
            return is_known.then_some(Observed::Stormed(queue, status == "stormed"));
        }
        (Object::Queue(queue), "PFC_WD_QUEUE_STATS_TX_DROPPED_PACKETS") => {
            (Counter::WatchdogDrops(queue), plus("PFC_WD_QUEUE_STATS_RX_DROPPED_PACKETS"))
        }
        (Object::Port, "SAI_PORT_STAT_IF_IN_UCAST_PKTS") => {
            (Counter::PortPackets(Rx), plus("SAI_PORT_STAT_IF_IN_NON_UCAST_PKTS"))
        }
        (Object::Port, "SAI_PORT_STAT_IF_OUT_UCAST_PKTS") => {
            (Counter::PortPackets(Tx), plus("SAI_PORT_STAT_IF_OUT_NON_UCAST_PKTS"))
        }
        (_, key) => (plain_counter(object, key)?, total(field)),
    };
    Some(Observed::RawCount(counter, value?))
}

fn plain_counter(object: Object, key: &str) -> Option<Counter> {
    Some(match (object, key) {
        (Object::Queue(queue), "SAI_QUEUE_STAT_PACKETS") => Counter::QueuePackets(queue),
        (Object::Queue(queue), "SAI_QUEUE_STAT_BYTES") => Counter::QueueBytes(queue),
        (Object::Queue(queue), "SAI_QUEUE_STAT_DROPPED_PACKETS") => Counter::QueueDrops(queue),
        (Object::Queue(queue), "SAI_QUEUE_STAT_WRED_DROPPED_PACKETS") => Counter::QueueWredDrops(queue),
        (Object::Queue(queue), "SAI_QUEUE_STAT_WRED_ECN_MARKED_PACKETS") => Counter::QueueMarks(queue),
        (Object::Queue(queue), "PFC_WD_QUEUE_STATS_DEADLOCK_DETECTED") => Counter::WatchdogStorms(queue),
        (Object::Group(group), "SAI_INGRESS_PRIORITY_GROUP_STAT_DROPPED_PACKETS") => {
            Counter::GroupDrops(group)
        }
        (Object::Port, "SAI_PORT_STAT_IF_IN_ERRORS") => Counter::ReceiveErrors,
        (Object::Port, "SAI_PORT_STAT_IF_IN_DISCARDS") => Counter::PortDiscards(Direction::Rx),
        (Object::Port, "SAI_PORT_STAT_IF_OUT_DISCARDS") => Counter::PortDiscards(Direction::Tx),
        (Object::Port, "SAI_PORT_STAT_IF_IN_FEC_NOT_CORRECTABLE_FRAMES") => Counter::UncorrectedBlocks,
        (Object::Port, _) => {
            let (priority, rest) = key.strip_prefix("SAI_PORT_STAT_PFC_")?.split_once('_')?;
            let priority: Priority = priority.parse().ok()?;
            match rest {
                "RX_PKTS" => Counter::PfcFrames(Direction::Rx, priority),
                "TX_PKTS" => Counter::PfcFrames(Direction::Tx, priority),
                _ => return None,
            }
        }
        _ => return None,
    })
}

fn peak(object: Object, name: &str, field: Json<'_>) -> Option<Observed> {
    let bytes = Bytes(total(field)?);
    let watermark = match (object, field.key().split_once("_STAT_")?.1) {
        (Object::Pool, "XOFF_ROOM_WATERMARK_BYTES") => {
            return Some(Observed::PoolPeak(name.to_owned(), bytes));
        }
        (Object::Group(group), "XOFF_ROOM_WATERMARK_BYTES") => Watermark::Headroom(group),
        (Object::Group(group), "SHARED_WATERMARK_BYTES") => Watermark::Group(group),
        (Object::Queue(queue), "SHARED_WATERMARK_BYTES") => Watermark::Queue(queue),
        _ => return None,
    };
    Some(Observed::Pressure(Sign::Peak(watermark, bytes)))
}
