//! `ansible_play_hosts` and its like. A list is made when it is read, and kept until it changes,
//! because a play may have as many batches and failures as hosts.

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use refit_value::{Text, Value};

use crate::run::HostState;

#[derive(Default)]
pub struct PlayHosts {
    all: Vec<Arc<HostState>>,
    batch: Vec<Arc<HostState>>,
    /// The hosts that have run `end_host`, or have failed with no `rescue` to come.
    ended: HashSet<Text>,
    names: Value,
    remaining: OnceLock<Value>,
    remaining_of_batch: OnceLock<Value>,
}

impl PlayHosts {
    /// Until the first batch starts, they are all one batch.
    pub fn new(all: &[Arc<HostState>]) -> Self {
        let names = all.iter().map(|host| &host.name).collect();
        Self { all: all.to_vec(), batch: all.to_vec(), names, ..Self::default() }
    }

    pub fn start_batch(&mut self, batch: &[Arc<HostState>]) {
        (self.batch, self.remaining_of_batch) = (batch.to_vec(), OnceLock::new());
    }

    pub fn end(&mut self, hosts: impl Iterator<Item = Text>) {
        self.ended.extend(hosts);
        self.refresh();
    }

    pub fn bring_back_ended(&mut self) {
        self.ended.clear();
        self.refresh();
    }

    /// Call this after a host was lost.
    pub fn refresh(&mut self) {
        (self.remaining, self.remaining_of_batch) = Default::default();
    }

    pub fn all(&self) -> Value {
        self.names.clone()
    }

    /// Those that are still in the play.
    pub fn remaining(&self) -> Value {
        self.remaining.get_or_init(|| self.remaining_of(&self.all)).clone()
    }

    pub fn remaining_of_batch(&self) -> Value {
        self.remaining_of_batch.get_or_init(|| self.remaining_of(&self.batch)).clone()
    }

    fn remaining_of(&self, hosts: &[Arc<HostState>]) -> Value {
        let remains = |host: &&Arc<HostState>| !host.is_lost() && !self.ended.contains(&host.name);
        hosts.iter().filter(remains).map(|host| &host.name).collect()
    }
}
