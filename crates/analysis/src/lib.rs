//! Rules, traces and plans: pure functions of the model.
