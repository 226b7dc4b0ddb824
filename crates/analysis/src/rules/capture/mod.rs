//! What packet captures show.

mod asymmetric_marking;
mod dcbx_mismatch;
mod loss;
mod marks_unanswered;
mod not_ect;
mod not_lossless;
mod pause_storm;
mod stations;
mod unmarked;

use crate::engine::Rule;

pub const RULES: &[&Rule] = &[
    &asymmetric_marking::RULE,
    &unmarked::RULE,
    &not_lossless::RULE,
    &dcbx_mismatch::RULE,
    &not_ect::RULE,
    &marks_unanswered::RULE,
    &pause_storm::RULE,
    &loss::RULE,
];
