//! Cables as a plan or a spreadsheet lists them, in its own spelling of the names.

use crate::origin::Origin;

#[derive(Debug, Clone)]
pub struct Cable {
    pub ends: [CableEnd; 2],
    pub length_metres: Option<f64>,
    /// The list says that it is down, or not laid yet.
    pub is_down: bool,
    pub origin: Origin,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CableEnd {
    pub device: String,
    pub port: String,
}

impl CableEnd {
    pub fn new(device: &str, port: &str) -> Self {
        Self { device: device.trim().to_owned(), port: port.trim().to_owned() }
    }

    /// From `leaf1:swp1` or `leaf1 swp1`. A port's name may itself hold a colon or a space.
    pub fn parse(text: &str) -> Option<Self> {
        let (device, port) = text.trim().split_once([':', ' '])?;
        let end = Self::new(device, port.trim_start_matches([':', ' ']));
        (!end.device.is_empty() && !end.port.is_empty()).then_some(end)
    }
}
