use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Buffers, DscpEntries, Ets, Key, Setting};
use crate::host::{DcbxOwner, DcqcnParameter};
use crate::units::PrioritySet;

/// Some of one port's settings.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(from = "Vec<Setting>", into = "Vec<Setting>")]
pub struct State(BTreeMap<Key, Setting>);

macro_rules! getters {
    ($($name:ident: $variant:ident -> $value:ty),+ $(,)?) => {$(
        pub fn $name(&self) -> Option<&$value> {
            match self.0.get(&Key::$variant)? {
                Setting::$variant(value) => Some(value),
                _ => None,
            }
        }
    )+};
}

impl State {
    pub fn get(&self, key: &Key) -> Option<&Setting> {
        self.0.get(key)
    }

    pub fn set(&mut self, setting: Setting) {
        self.0.insert(setting.key(), setting);
    }

    pub fn remove(&mut self, key: &Key) {
        self.0.remove(key);
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&Key) -> bool) {
        self.0.retain(|key, _| keep(key));
    }

    pub fn keys(&self) -> impl Iterator<Item = &Key> {
        self.0.keys()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Key, &Setting)> {
        self.0.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    getters! {
        dcbx_owner: DcbxOwner -> DcbxOwner,
        dscp_map: DscpMap -> DscpEntries,
        ets: Ets -> Ets,
        rate_caps: RateCaps -> [u64; 8],
        pfc: Pfc -> PrioritySet,
        buffers: Buffers -> Buffers,
    }

    pub fn dcqcn(&self, parameter: DcqcnParameter) -> Option<u32> {
        match self.0.get(&Key::Dcqcn(parameter))? {
            Setting::Dcqcn(_, value) => Some(*value),
            _ => None,
        }
    }

    pub fn mtu(&self, netdev: &str) -> Option<u32> {
        match self.0.get(&Key::Mtu(netdev.to_owned()))? {
            Setting::Mtu { bytes, .. } => Some(*bytes),
            _ => None,
        }
    }
}

impl FromIterator<Setting> for State {
    fn from_iter<I: IntoIterator<Item = Setting>>(settings: I) -> Self {
        Self(settings.into_iter().map(|setting| (setting.key(), setting)).collect())
    }
}

impl From<Vec<Setting>> for State {
    fn from(settings: Vec<Setting>) -> Self {
        settings.into_iter().collect()
    }
}

impl From<State> for Vec<Setting> {
    fn from(state: State) -> Self {
        state.0.into_values().collect()
    }
}
