//! Reading a large cluster without kubectl.
//!
//! kubectl hands over whole objects, uncompressed: some 50 MB for the Nodes and Deployments of a
//! large cluster. Asked directly, the API server compresses its answer, and can reduce each object
//! to a row of a table. This is only ever a shortcut. Whatever fails here is asked through kubectl,
//! which also waits for the server and names the fault.

mod connection;
mod deployments;
mod table;

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

pub use connection::Connection;
pub use deployments::{DEPLOYMENTS, Deployments};
use parking_lot::Mutex;
pub use table::{NODES, nodes};

use super::KubeError;

/// From this many objects on, a list is worth a shortcut.
const LONG: usize = 200;
/// A shortcut that fails slowly, as behind a firewall, may cost one part in this many of the time.
const REST_FACTOR: u32 = 10;
const LONGEST_REST: Duration = Duration::from_mins(1);

/// What a run remembers for its shortcuts.
#[derive(Default)]
pub struct Shortcuts {
    long_lists: Mutex<BTreeSet<String>>,
    rest_until: Mutex<Option<Instant>>,
    pub deployments: Mutex<Option<Deployments>>,
}

impl Shortcuts {
    pub fn note_length(&self, path: &str, objects: usize) {
        if objects >= LONG {
            self.long_lists.lock().insert(path.to_owned());
        }
    }

    pub fn is_long(&self, path: &str) -> bool {
        self.long_lists.lock().contains(path)
    }

    pub fn is_cluster_large(&self) -> bool {
        !self.long_lists.lock().is_empty()
    }

    /// Nothing in a small cluster, or if it fails.
    pub fn take<T>(&self, shortcut: impl FnOnce() -> Result<T, KubeError>) -> Option<T> {
        let began = Instant::now();
        if !self.is_cluster_large() || self.rest_until.lock().is_some_and(|end| began < end) {
            return None;
        }
        let give_up = |error: &KubeError| {
            tracing::debug!(%error, "asking through kubectl instead");
            let rest = LONGEST_REST.min(began.elapsed() * REST_FACTOR);
            *self.rest_until.lock() = Some(Instant::now() + rest);
        };
        shortcut().inspect_err(give_up).ok()
    }
}
