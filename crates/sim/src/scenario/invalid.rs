use rocectl_model::toml_file::Refusal;
use toml::de::{DeTable, DeValue};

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
        let Ok(root) = DeTable::parse(text) else { return Refusal::new(reason) };
        let root = DeValue::Table(root.into_inner());
        let (mut value, mut span) = (&root, None);
        for part in self.key.split('.') {
            let Some(inner) =
                part.parse::<usize>().map_or_else(|_| value.get(part), |index| value.get(index))
            else {
                break;
            };
            (value, span) = (inner.get_ref(), Some(inner.span()));
        }
        match span {
            Some(span) => Refusal::at(text, span, reason),
            None => Refusal::new(reason),
        }
    }
}
