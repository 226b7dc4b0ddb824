//! Signals as flags, which the work in hand looks at when it can.

use std::ffi::c_int;
use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

/// The first Ctrl-C or SIGTERM sets the flag, so that there can still be a result. A second ends the process.
pub fn stop_on_request() -> io::Result<Arc<AtomicBool>> {
    stop_on(&[SIGINT, SIGTERM])
}

/// The same for other signals.
pub fn stop_on(signals: &[c_int]) -> io::Result<Arc<AtomicBool>> {
    let stop = Arc::new(AtomicBool::new(false));
    for &signal in signals {
        flag::register_conditional_default(signal, stop.clone())?;
        flag::register(signal, stop.clone())?;
    }
    Ok(stop)
}

/// From now on these only ever set the flag, for work that must clean up after itself.
pub fn catch(signals: &[c_int], caught: &Arc<AtomicBool>) -> io::Result<()> {
    signals.iter().try_for_each(|&signal| flag::register(signal, caught.clone()).map(drop))
}
