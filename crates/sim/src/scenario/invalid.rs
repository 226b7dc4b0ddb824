use rocectl_model::toml_file::{self, Refusal};

/// Why a scenario cannot be run.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{key}: {reason}")]
pub struct Invalid {
    /// Such as `workload.0.size`.
    pub key: String,
    pub reason: String,
}

impl Invalid {
    /// The same, with the line of the scenario's text that holds the key, or else the nearest table around it.
    pub fn located(&self, text: &str) -> Refusal {
        let name =
            self.key.split('.').filter(|part| part.parse::<usize>().is_err()).collect::<Vec<_>>().join(".");
        let reason = format!("{name}: {}", self.reason);
        match toml_file::locate(text, &self.key, |_, _| false) {
            Some(span) => Refusal::at(text, span, reason),
            None => Refusal::new(reason),
        }
    }
}
