//! Sets pause and stall prevention.

use std::io;

use super::Ethtool;
use super::codec::{PauseSettings, STALL_PREVENTION, words};

const SET_PAUSE: u32 = 0x13;
const SET_TUNABLE: u32 = 0x49;

impl Ethtool {
    pub fn set_pause(
        &mut self,
        netdev: &str,
        PauseSettings { autoneg, pause }: PauseSettings,
    ) -> io::Result<()> {
        self.0.call(netdev, &words(&[SET_PAUSE, autoneg.into(), pause.rx.into(), pause.tx.into()])).map(drop)
    }

    /// In milliseconds; 0 is off.
    pub fn set_stall_prevention(&mut self, netdev: &str, millis: u16) -> io::Result<()> {
        let request = [words(&[SET_TUNABLE]), words(&STALL_PREVENTION), millis.to_ne_bytes().to_vec()];
        self.0.call(netdev, &request.concat()).map(drop)
    }
}
