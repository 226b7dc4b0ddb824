//! The packet-level simulator and the tuner.
