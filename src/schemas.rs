//! The JSON Schemas of what rocectl prints and of the files that people write for it.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, schema_for};
use serde_json::Value;

use crate::commands;
use crate::output::Versioned;

/// Fields that are always printed now, by schema and place. Results that an earlier release saved lack them, and
/// must stay valid.
const ADDED: &[(&str, &str, &[&str])] = &[
    ("apply-hosts", "", &["left_drained"]),
    ("check", "", &["unread", "understood", "timeline", "devices"]),
    ("check-summary", "", &["new_gaps"]),
    ("explain", "", &["terms"]),
    ("explain", "/$defs/Page", &["sample"]),
    ("headroom", "", &["recommended"]),
    ("show", "", &["links", "switches"]),
    ("plan", "", &["switches", "order", "not_collected"]),
    ("sim", "", &["engine", "engine_reason", "collectives", "jobs"]),
    ("sim", "/$defs/Summary", &["engine", "engine_reason", "collectives", "jobs"]),
    ("snapshot", "", &["switches"]),
    ("tune", "", &["judged_on", "is_congested", "advice", "environment", "used_optimiser"]),
    ("tune", "/$defs/Change", &["worth"]),
    ("tune", "/$defs/Settings", &["queue_pairs", "load_balancing"]),
    ("verify", "/$defs/Step", &["rule"]),
    ("watch", "/$defs/Port", &["link"]),
];

/// Returns each schema with the name of its file.
pub fn all() -> Vec<(&'static str, Schema)> {
    let mut all = vec![
        ("intent", schema_for!(rocectl_model::intent::Intent)),
        ("scenario", schema_for!(rocectl_sim::Scenario)),
        ("waivers", schema_for!(crate::gate::WaiverFile)),
        ("adapt", printed::<commands::adapt::Adapted>()),
        ("apply", printed::<commands::apply::Applied>()),
        ("apply-hosts", printed::<crate::change::rollout::RolledOut>()),
        ("capture", printed::<commands::capture::Analysed<'_>>()),
        ("check", printed::<commands::check::Checked>()),
        ("check-summary", printed::<crate::report::summary::CheckSummary>()),
        ("confirm", printed::<commands::rollback::History>()),
        ("diff", printed::<rocectl_analysis::diff::Diff>()),
        ("explain", printed::<commands::explain::Manual>()),
        ("headroom", printed::<commands::headroom::Headroom>()),
        ("plan", printed::<crate::change::fleet_plan::Planned>()),
        ("rollback", printed::<commands::rollback::History>()),
        ("show", printed::<commands::show::Shown>()),
        ("sim", printed::<commands::sim::Simulated>()),
        ("snapshot", printed::<crate::live::fleet::Collected>()),
        ("trace", printed::<rocectl_analysis::trace::Trace>()),
        ("tune", printed::<rocectl_predict::tune::result::Tuning>()),
        ("verify", printed::<crate::verify::Verified>()),
        ("verify-bisect", printed::<crate::verify::bisect::Bisection>()),
        ("verify-dry-run", printed::<crate::verify::preview::Planned>()),
        ("verify-rails", printed::<crate::verify::rails::result::RailsVerified>()),
        ("watch", printed::<crate::watch::frame::Frame>()),
    ];
    for (name, schema) in &mut all {
        for (_, place, added) in ADDED.iter().filter(|(of, ..)| of == name) {
            let required = schema.pointer_mut(&format!("{place}/required")).and_then(Value::as_array_mut);
            required
                .into_iter()
                .for_each(|fields| fields.retain(|field| !added.iter().any(|it| field == it)));
        }
    }
    all
}

fn printed<T: JsonSchema>() -> Schema {
    let mut schema =
        SchemaSettings::default().for_serialize().into_generator().into_root_schema_for::<Versioned<T>>();
    schema.insert("title".to_owned(), T::schema_name().into_owned().into());
    schema.remove("description");
    schema
}
