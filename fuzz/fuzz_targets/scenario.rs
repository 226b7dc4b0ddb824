//! Scenarios and lists of flows, up to the first moments of the run.
#![no_main]

use rocectl_fuzz::MOMENT;
use rocectl_sim::scenario::read_flow_csv;
use rocectl_sim::{Scenario, Simulation};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut files = rocectl_fuzz::files(data).map(rocectl_fuzz::text);
    let text = files.next().unwrap_or_default();
    let flows = read_flow_csv(&files.next().unwrap_or_default());
    let Ok(mut scenario) = Scenario::from_toml(&text) else { return };
    scenario.duration = Some(scenario.duration.map_or(MOMENT, |duration| duration.min(MOMENT)));
    if scenario.load_files(|_| flows.clone()).is_ok() {
        match Simulation::new(&scenario, 1) {
            Ok(simulation) => drop(simulation.run()),
            Err(invalid) => drop(invalid.located(&text)),
        }
    }
});
