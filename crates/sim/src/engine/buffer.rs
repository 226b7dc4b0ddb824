//! The shared buffer's accounts, kept for each ingress port and priority.

use crate::outcome::DropCause;

/// Dynamic thresholds are fixed-point numbers with this many bits after the point.
const ALPHA_BITS: u32 = 16;

#[derive(Debug, Clone, Default)]
pub(crate) struct IngressGroup {
    /// Bytes outside the headroom, the reserve included.
    pub used: u32,
    pub headroom_used: u32,
    pub headroom: u32,
    pub reserve: u32,
    pub alpha: u32,
    pub static_limit: u32,
    pub xon_offset: u32,
    pub pool: u32,
    pub cell: u32,
    /// 2³² / `cell`, rounded up.
    pub per_cell: u64,
    pub is_lossless: bool,
    pub is_pausing: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Admission {
    Shared,
    Headroom,
    Drop(DropCause),
}

pub(super) fn fixed_alpha(alpha: f64) -> u32 {
    (alpha * f64::from(1 << ALPHA_BITS)) as u32
}

impl IngressGroup {
    #[inline(always)]
    pub fn threshold(&self, free: u32) -> u32 {
        ((u64::from(free) * u64::from(self.alpha)) >> ALPHA_BITS).min(self.static_limit.into()) as u32
    }

    #[inline(always)]
    pub fn shared_used(&self) -> u32 {
        self.used.saturating_sub(self.reserve)
    }

    /// What the group would take from the pool with `bytes` more.
    #[inline(always)]
    pub fn shared_with(&self, bytes: u32) -> u32 {
        (self.used + bytes).saturating_sub(self.reserve)
    }

    #[inline(always)]
    pub(super) fn charge_shared(&mut self, bytes: u32, free: &mut u32) {
        *free -= self.shared_with(bytes) - self.shared_used();
        self.used += bytes;
    }

    /// Headroom is given back first.
    #[inline(always)]
    pub(super) fn release(&mut self, bytes: u32, free: &mut u32) {
        let from_headroom = bytes.min(self.headroom_used);
        let shared_before = self.shared_used();
        self.headroom_used -= from_headroom;
        self.used -= bytes - from_headroom;
        *free += shared_before - self.shared_used();
    }

    #[inline(always)]
    pub(super) fn must_pause(&self, free: u32) -> bool {
        !self.is_pausing
            && (self.headroom_used > 0 || self.shared_used() >= self.threshold(free))
            && self.is_lossless
    }

    #[inline(always)]
    pub(super) fn may_resume(&self, free: u32) -> bool {
        let has_drained =
            || self.shared_used() == 0 || self.shared_used() + self.xon_offset <= self.threshold(free);
        self.is_pausing && self.headroom_used == 0 && has_drained()
    }
}
