//! What a host's counters did between two readings. Totals since boot are never judged.

mod cnps_ignored;
mod congestion_controlled;
mod host_pausing;
mod loss_despite_ecn;
mod loss_despite_pfc;
mod loss_without_flow_control;
mod marks_without_cnps;
mod nic_discards;
mod no_congestion;
mod paused_by_fabric;
mod pfc_without_ecn;
mod receiver_not_ready;
mod requests_failed;
mod throughput_sawtooth;
mod unexpected_priority;

use crate::engine::Rule;

/// Beside any of these, a port is not called healthy.
const ANY_TROUBLE: &[&str] = &[
    "link-flapping",
    "link-errors",
    "unexpected-priority",
    "roce-not-lossless",
    "cnps-ignored",
    "marks-without-cnps",
    "host-pausing",
    "pcie-link-slow",
    "paused-by-fabric",
    "pfc-without-ecn",
    "nic-discards",
    "loss-despite-pfc",
    "throughput-sawtooth",
    "link-down",
    "bgp-down",
    "link-slow",
    "switch-drops",
    "hash-collision",
    "pause-storm",
    "loss-traced",
    "cnps-on-few-senders",
];

const OTHER_CAUSES_OF_LOSS: &[&str] = &[
    "link-flapping",
    "link-errors",
    "switch-drops",
    "loss-traced",
    "roce-not-lossless",
    "trust-pcp-untagged",
    "tos-dscp-confused",
    "unexpected-priority",
    "dcbx-two-owners",
    "dcbx-peer-mismatch",
    "nic-discards",
    "loss-despite-pfc",
    "cnps-ignored",
    "marks-without-cnps",
];

pub(super) const RULES: &[&Rule] = &[
    &unexpected_priority::RULE,
    &cnps_ignored::RULE,
    &marks_without_cnps::RULE,
    &host_pausing::RULE,
    &pfc_without_ecn::RULE,
    &paused_by_fabric::RULE,
    &nic_discards::RULE,
    &loss_despite_pfc::RULE,
    &loss_without_flow_control::RULE,
    &loss_despite_ecn::RULE,
    &receiver_not_ready::RULE,
    &requests_failed::RULE,
    &throughput_sawtooth::RULE,
    &congestion_controlled::RULE,
    &no_congestion::RULE,
];
