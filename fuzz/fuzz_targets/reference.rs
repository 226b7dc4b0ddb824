//! The ns-3 simulator's config, topology and flow files, up to the first moments of the run.
#![no_main]

use rocectl_sim::Simulation;
use rocectl_sim::reference::{Config, FlowFile, Input, TopologyFile};

fn read(data: &[u8]) -> Option<Simulation> {
    let mut files = rocectl_fuzz::files(data).map(rocectl_fuzz::text);
    let mut config = Config::parse(&files.next()?).ok()?;
    config.stop_picos = config.stop_picos.min(rocectl_fuzz::MOMENT.0);
    let topology = TopologyFile::parse(&files.next()?).ok()?;
    let flows = FlowFile::parse(&files.next()?, &topology).ok()?;
    Input { config, topology, flows }.simulation(1).ok()
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if let Some(simulation) = read(data) {
        simulation.run();
    }
});
