//! Proof that a node still has every command that it was given.
//!
//! Before its first real command, a node gets an empty one, the marker. If a resumed run cannot
//! find a command but finds the marker, the command never started and is safe to start now.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use refit_host::{Command, Host, HostError, Receipt};

use super::format::Marker;

/// One marker for each target that has run a command. It outlasts reconnections.
#[derive(Default)]
pub struct Markers {
    /// By the target, its folder on the node, and the node's boot id.
    placed: Mutex<HashMap<(usize, String, String), Placed>>,
    are_needed: AtomicBool,
}

struct Placed {
    receipt: Receipt,
    marker: Marker,
}

impl Markers {
    /// The host's marker, which is placed on first use. `None` for a host that keeps no commands.
    pub fn on(&self, host: &dyn Host) -> Result<Option<Marker>, HostError> {
        let session = match host.session() {
            Err(HostError::NoShell { .. }) => return Ok(None),
            session => session?,
        };
        let issuer = host.receipt(String::new()).issuer();
        let place = (issuer, session.folder.clone(), session.boot_id.clone());
        if let Some(placed) = self.placed.lock().get(&place) {
            return Ok(Some(placed.marker.clone()));
        }
        let marker = Marker { id: new_id(), boot_id: session.boot_id.clone() };
        match host.start(&Command { id: Some(marker.id.clone()), ..Command::shell(":") }) {
            Ok(()) => {}
            Err(error) if error.is_unreachable() => return Err(error),
            // The task's own command will meet the same fault, and report it.
            Err(_) => return Ok(None),
        }
        let receipt = host.receipt(marker.id.clone());
        let placed = Placed { receipt, marker: marker.clone() };
        // Two inventory hosts that share an account may both have placed one. The first is kept.
        let mut all = self.placed.lock();
        match all.get(&place) {
            Some(first) => {
                host.acknowledge(&marker.id);
                Ok(Some(first.marker.clone()))
            }
            None => Ok(Some(all.entry(place).or_insert(placed).marker.clone())),
        }
    }

    /// A command is left on a node for a resume to find, so the markers have to stay too.
    pub fn keep(&self) {
        self.are_needed.store(true, Ordering::Relaxed);
    }

    pub fn remove_unless_needed(&self) {
        if !self.are_needed.load(Ordering::Relaxed) {
            self.placed.lock().values().for_each(|it| it.receipt.acknowledge());
        }
    }
}

/// A random id for a command. The standard library seeds its hash keys from the system.
pub fn new_id() -> String {
    let keys = RandomState::new();
    format!("{:016x}{:016x}", keys.hash_one(0), keys.hash_one(1))
}
