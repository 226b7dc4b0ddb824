//! Rules, traces and plans: pure functions of the model.

pub mod engine;
pub mod routing;
pub mod rules;
pub mod topology;
