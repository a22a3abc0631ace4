//! Evidence that a node has kept all the commands that it was given.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use refit_host::{Command, Host, HostError, Receipt};

use super::commands::new_id;
use super::note::Witness;

/// One for each target that has run a command. It serves the later sessions too.
#[derive(Default)]
pub struct Witnesses {
    /// By the target, its folder on the node, and the node's boot id.
    placed: Mutex<HashMap<(usize, String, String), Placed>>,
    are_needed: AtomicBool,
}

struct Placed {
    receipt: Receipt,
    witness: Witness,
}

impl Witnesses {
    /// Nothing for a host without a shell, which keeps no commands.
    pub fn on(&self, host: &dyn Host) -> Result<Option<Witness>, HostError> {
        let session = match host.session() {
            Err(HostError::NoShell { .. }) => return Ok(None),
            session => session?,
        };
        let issuer = host.receipt(String::new()).issuer();
        let place = (issuer, session.folder.clone(), session.boot_id.clone());
        if let Some(placed) = self.placed.lock().get(&place) {
            return Ok(Some(placed.witness.clone()));
        }
        let witness = Witness { id: new_id(), boot_id: session.boot_id.clone() };
        match host.start(&Command { id: Some(witness.id.clone()), ..Command::shell(":") }) {
            Ok(()) => {}
            Err(error) if error.is_unreachable() => return Err(error),
            // The task's own command will meet the same fault, and report it.
            Err(_) => return Ok(None),
        }
        let receipt = host.receipt(witness.id.clone());
        let placed = Placed { receipt, witness: witness.clone() };
        // Hosts that share an account may both have got here.
        let mut all = self.placed.lock();
        match all.get(&place) {
            Some(first) => {
                host.acknowledge(&witness.id);
                Ok(Some(first.witness.clone()))
            }
            None => Ok(Some(all.entry(place).or_insert(placed).witness.clone())),
        }
    }

    /// A command is left for a later life.
    pub fn retain(&self) {
        self.are_needed.store(true, Ordering::Relaxed);
    }

    pub fn dismiss(&self) {
        if !self.are_needed.load(Ordering::Relaxed) {
            self.placed.lock().values().for_each(|it| it.receipt.acknowledge());
        }
    }
}
