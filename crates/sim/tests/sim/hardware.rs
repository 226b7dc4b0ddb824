//! Published measurements of real hardware, with the defaults. `docs/sim-model.md` names their sources.

use rocectl_sim::{Engine, Observers, Scenario, Simulation};

use super::{assert_near, gbps, run, run_with_seed};

fn microseconds(gpu: &str, op: &str, size: &str) -> f64 {
    let outcome = run(&format!(
        "topology = {{ kind = 'rail', servers = 2, rails = 8, rate = '400G' }}
         server = {{ gpus = 8, gpu = '{gpu}' }}
         workload = [{{ kind = 'collective', op = '{op}', size = '{size}', warmup = 0 }}]"
    ));
    outcome.collectives[0].time_ns.unwrap() as f64 / 1e3
}

#[test]
fn collectives_on_two_servers() {
    for (size, measured, tolerance) in [
        ("1KiB", 54.1, 0.35),
        ("1MiB", 79.7, 0.15),
        ("16MiB", 122.9, 0.15),
        ("128MiB", 495.4, 0.15),
        ("1GiB", 3_106.0, 0.15),
        ("8GiB", 24_489.0, 0.05),
    ] {
        assert_near(microseconds("H200", "all-gather", size), measured, tolerance);
    }
    assert_near(microseconds("H100", "all-reduce", "1GiB"), 4_479.0, 0.1);
}

#[test]
fn one_stream_of_writes() {
    for (rate, mtu, measured) in [(400, 4096, 392.0), (100, 1024, 92.58)] {
        let text = format!("topology = {{ kind = 'star', hosts = 2, rate = '{rate}G' }}\nnic.mtu = {mtu}");
        assert_near(
            gbps(&run(&format!("{text}\nworkload = [{{ kind = 'incast', size = '50MB' }}]")), 0),
            measured,
            0.005,
        );
    }
}

#[test]
fn two_senders_share_a_port_that_drops_its_tail() {
    let text = "version = 1\nduration = '200ms'
        topology = { kind = 'star', hosts = 3 }
        switch = { pfc = [], ecn = [], buffer = '10.4MB', lossy_alpha = 1.0 }
        nic.pfc = []
        workload = [{ kind = 'background', from = 'h0', to = 'h2' }, { kind = 'background', from = 'h1', to = 'h2' }]";
    for outcome in [1, 2, 3].map(|seed| run_with_seed(text, seed)) {
        for rate in [gbps(&outcome, 0), gbps(&outcome, 1)] {
            assert!((30.0..50.0).contains(&rate), "{rate}");
        }
    }
}

#[test]
fn go_back_n_falls_fast_beyond_one_loss_in_a_thousand() {
    let goodput = |loss: f64| {
        let text = format!(
            "duration = '20ms'\ntopology = {{ kind = 'star', hosts = 2, rate = '40G', loss = {} }}",
            loss / 2.0
        );
        gbps(
            &run(&format!(
                "{text}\nnic.mtu = 1024\nworkload = [{{ kind = 'background', from = 'h0', to = 'h1' }}]"
            )),
            0,
        ) / 37.03
    };
    assert!(goodput(0.0001) > 0.99 && goodput(0.001) > 0.9 && goodput(0.01) < 0.85 && goodput(0.1) < 0.1);
}

/// Figure 4 of the DCQCN paper: four senders and `more` congest R, and VS shares only their first links.
fn victim(more: usize, seed: u64) -> f64 {
    let trunks =
        ["T1 L1", "T1 L2", "T2 L1", "T2 L2", "T3 L3", "T3 L4", "T4 L3", "T4 L4", "VS T1", "VR T2", "R T4"];
    let spines = (0..8).map(|link| format!("L{} S{}", 1 + link / 2, 1 + link % 2));
    let senders = (0..4 + more).map(|host| format!("H{host} T{}", if host < 4 { 1 } else { 3 }));
    let links = trunks.map(str::to_owned).into_iter().chain(spines).chain(senders);
    let links: String = links.map(|link| format!("{{ a = '{}' }},", link.replace(' ', "', b = '"))).collect();
    let greedy: String =
        (0..4 + more).map(|host| format!("{{ kind = 'background', from = 'H{host}', to = 'R' }},")).collect();
    let text = format!(
        "version = 1\nduration = '60ms'
         topology = {{ kind = 'listed', rate = '40G', switches = ['T1', 'T2', 'T3', 'T4', 'L1', 'L2', 'L3', 'L4', 'S1', 'S2'], links = [{links}] }}
         switch = {{ buffer = '12MB', ecn = [] }}
         nic.mtu = 1024
         workload = [{{ kind = 'background', from = 'VS', to = 'VR' }}, {greedy}]"
    );
    let simulation = Simulation::new(&Scenario::from_toml(&text).unwrap(), seed).unwrap();
    gbps(&simulation.run_on(Engine::Fluid, Observers::default()).unwrap(), 0)
}

#[test]
fn a_victim_of_pfc() {
    for (more, measured) in [(0, 10.0), (2, 4.5)] {
        let mut rates: Vec<f64> = (1..=41).map(|seed| victim(more, seed)).collect();
        rates.sort_by(f64::total_cmp);
        assert_near(rates[20], measured, 0.2);
    }
}
