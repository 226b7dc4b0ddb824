//! Why a job fails or is slow: its libraries, limits, variables, addresses and PCIe paths.

mod acs_redirect;
mod completion_error;
mod connect_failed;
mod device_list_wrong;
mod failure_unexplained;
mod gid_index_differs;
mod gid_index_empty;
mod gid_not_routable;
mod gpudirect_off;
mod interrupts_misplaced;
mod iommu_translates;
mod job_class_differs;
mod job_class_unset;
mod link_went_down;
mod memlock_low;
mod nic_failed;
mod nic_far_away;
mod no_route_to_peer;
mod not_the_network;
mod pcie_link_slow;
mod peer_mtu_mismatch;
mod peer_unreachable;
mod port_unusable;
mod ports_share_subnet;
mod rdma_not_used;
mod registration_failed;
mod startup_failed;
mod variable_wrong;
mod verbs_device_hidden;
mod verbs_library_missing;
mod verbs_provider_unusable;

use crate::engine::Rule;

/// Within a stage, these come before the rules about hosts and counters.
pub(super) const FIRST: &[&Rule] = &[
    &not_the_network::RULE,
    &nic_failed::RULE,
    &verbs_library_missing::RULE,
    &verbs_provider_unusable::RULE,
    &verbs_device_hidden::RULE,
    &port_unusable::RULE,
    &memlock_low::RULE,
    &variable_wrong::RULE,
    &device_list_wrong::RULE,
    &rdma_not_used::RULE,
    &gid_index_empty::RULE,
    &gid_not_routable::RULE,
    &gid_index_differs::RULE,
    &ports_share_subnet::RULE,
    &no_route_to_peer::RULE,
    &peer_mtu_mismatch::RULE,
    &job_class_unset::RULE,
    &pcie_link_slow::RULE,
    &acs_redirect::RULE,
    &iommu_translates::RULE,
    &gpudirect_off::RULE,
    &nic_far_away::RULE,
    &interrupts_misplaced::RULE,
];

/// These come after them, since those rules may explain them.
pub(super) const LAST: &[&Rule] = &[
    &link_went_down::RULE,
    &job_class_differs::RULE,
    &peer_unreachable::RULE,
    &connect_failed::RULE,
    &completion_error::RULE,
    &registration_failed::RULE,
    &startup_failed::RULE,
    &failure_unexplained::RULE,
];
