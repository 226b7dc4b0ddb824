//! Commented intents to start from.

use super::Intent;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Preset {
    Lossless,
    Lossy,
    GpuStorage,
}

impl Preset {
    pub const ALL: [Self; 3] = [Self::Lossless, Self::Lossy, Self::GpuStorage];

    pub const fn name(self) -> &'static str {
        match self {
            Self::Lossless => "lossless",
            Self::Lossy => "lossy",
            Self::GpuStorage => "gpu-storage",
        }
    }

    pub fn text(self) -> String {
        let (summary, classes) = match self {
            Self::Lossless => {
                ("Lossless RoCEv2: one class with PFC and ECN.", include_str!("presets/lossless.toml"))
            }
            Self::Lossy => ("Lossy RoCEv2: ECN alone, with no PFC.", include_str!("presets/lossy.toml")),
            Self::GpuStorage => {
                ("GPU and storage traffic in two lossless classes.", include_str!("presets/gpu-storage.toml"))
            }
        };
        format!(
            "# {summary}\n{}\n{classes}\n{}",
            include_str!("presets/head.toml"),
            include_str!("presets/tail.toml")
        )
    }

    pub fn intent(self) -> Intent {
        Intent::parse(&self.text()).expect("the presets are valid")
    }
}
