//! Counts the bytes of the rows and responses that requests hold, as they are built.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use patchbay_core::error::{Error, Result};

use super::{RequestClass, lock};

/// A request may hold this much whatever the others hold, so large ones cannot starve small ones.
const UNCONDITIONAL_BYTES: usize = 256 << 10;
/// A request reserves the node's memory in steps of this size, so a long poll reserves none.
const RESERVATION_STEP: usize = 16 << 10;

struct Limits {
    /// For the rows that a request loads, and separately for its response.
    request: usize,
    /// A request fails if it would raise the node's total above this.
    node: usize,
}

const QUERY_LIMITS: Limits = Limits { request: 64 << 20, node: 160 << 20 };
/// A claim must fit a turn of `MAX_TURN_BYTES` twice: as `prompt`, and as `deliveries`.
const MUTATION_LIMITS: Limits = Limits { request: 168 << 20, node: 320 << 20 };

/// The bytes that all requests of a node have reserved.
#[derive(Clone, Default)]
pub struct NodeMemory(Arc<AtomicUsize>);

impl NodeMemory {
    pub fn get_reserved_bytes(&self) -> usize {
        self.0.load(Ordering::Relaxed)
    }

    /// Whether a query of the largest size would fail now.
    pub fn is_low(&self) -> bool {
        self.get_reserved_bytes() + QUERY_LIMITS.request > QUERY_LIMITS.node
    }

    pub fn open_account(&self, class: RequestClass) -> MemoryAccount {
        let limits = match class {
            RequestClass::Query => &QUERY_LIMITS,
            RequestClass::Mutation => &MUTATION_LIMITS,
        };
        MemoryAccount { node: self.clone(), limits, usage: Mutex::default() }
    }
}

/// One request's part of [`NodeMemory`], until it is dropped.
pub struct MemoryAccount {
    node: NodeMemory,
    limits: &'static Limits,
    usage: Mutex<Usage>,
}

#[derive(Default)]
struct Usage {
    row_bytes: usize,
    response_bytes: usize,
    reserved_bytes: usize,
}

impl MemoryAccount {
    pub fn add_row_bytes(&self, bytes: usize) -> Result<()> {
        self.update(|usage| usage.row_bytes += bytes)
    }

    /// Replaces an earlier estimate of `old_bytes`.
    pub fn replace_response_bytes(&self, old_bytes: usize, new_bytes: usize) -> Result<()> {
        self.update(|usage| {
            usage.response_bytes = usage.response_bytes.saturating_sub(old_bytes) + new_bytes;
        })
    }

    pub fn get_response_bytes(&self) -> usize {
        lock(&self.usage).response_bytes
    }

    /// Releases everything but a response of `response_bytes`.
    pub fn shrink_to(&self, response_bytes: usize) {
        let mut usage = lock(&self.usage);
        let reserved_bytes = if response_bytes < RESERVATION_STEP { 0 } else { response_bytes };
        self.node.0.fetch_add(reserved_bytes, Ordering::Relaxed);
        self.node.0.fetch_sub(usage.reserved_bytes, Ordering::Relaxed);
        *usage = Usage { row_bytes: 0, response_bytes, reserved_bytes };
    }

    fn update(&self, change: impl FnOnce(&mut Usage)) -> Result<()> {
        let (mut usage, Limits { request, node }) = (lock(&self.usage), self.limits);
        change(&mut usage);
        if usage.row_bytes.max(usage.response_bytes) > *request {
            let unit = "bytes in one request; request smaller pages or fewer fields";
            return Err(Error::limit_exceeded("response", None, *request, unit));
        }
        let total_bytes = usage.row_bytes + usage.response_bytes;
        let added_bytes = total_bytes.saturating_sub(usage.reserved_bytes);
        if added_bytes < RESERVATION_STEP {
            return Ok(());
        }
        usage.reserved_bytes += added_bytes;
        let node_bytes = self.node.0.fetch_add(added_bytes, Ordering::Relaxed) + added_bytes;
        if node_bytes > *node && total_bytes > UNCONDITIONAL_BYTES {
            let unit = "bytes in all responses of this node; try again";
            return Err(Error::limit_exceeded("responses", None, *node, unit));
        }
        Ok(())
    }
}

impl Drop for MemoryAccount {
    fn drop(&mut self) {
        self.shrink_to(0);
    }
}
