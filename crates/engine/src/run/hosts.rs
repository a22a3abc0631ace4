//! The state of every host that the run has touched.

use std::sync::Arc;

use indexmap::IndexMap;
use parking_lot::RwLock;
use refit_config::Config;
use refit_event::{Event, Sink};
use refit_value::Text;
use refit_value::source::Diagnostic;

use super::fact_cache::FactCache;
use super::host::HostState;

pub struct HostStates {
    by_name: RwLock<IndexMap<Text, Arc<HostState>>>,
    pub fact_cache: FactCache,
}

impl HostStates {
    pub fn new(fact_cache: FactCache) -> Self {
        Self { by_name: RwLock::default(), fact_cache }
    }

    /// A host's state is created on first use, with its cached facts.
    pub fn get(&self, name: &str, config: &Config, sink: &dyn Sink) -> Arc<HostState> {
        if let Some(host) = self.by_name.read().get(name) {
            return Arc::clone(host);
        }
        let host = HostState::new(name.into());
        match self.fact_cache.read(name) {
            Ok(Some(facts)) => host.add_facts(&facts, config),
            Ok(None) => {}
            Err(fault) => sink.emit(Event::Diagnostic(&Diagnostic::warning(fault.message))),
        }
        Arc::clone(self.by_name.write().entry(name.into()).or_insert_with(|| Arc::new(host)))
    }

    pub fn all(&self) -> Vec<Arc<HostState>> {
        self.by_name.read().values().cloned().collect()
    }
}
