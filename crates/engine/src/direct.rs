//! A run's hosts and variables outside any play, for commands that only look.

use std::sync::Arc;

use refit_host::Host;
use refit_module::RunScoped;
use refit_value::Value;
use refit_value::source::Diagnostic;

use super::Run;
use super::step::target;
use super::variables::Scope;

impl Run {
    /// A host of the inventory, reached as its variables and the settings say.
    pub fn connect(self: &Arc<Self>, host: &str) -> Result<Arc<dyn Host>, Diagnostic> {
        Ok(self.connections.host(&target::of(&self.scope_of(host)?, None)?))
    }

    /// An expression, with a host's variables.
    pub fn evaluate(self: &Arc<Self>, host: &str, expression: &str) -> Result<Value, Diagnostic> {
        self.scope_of(host)?.templar().evaluate(expression).map_err(|error| error.diagnostic())
    }

    /// What the modules of this run will find as their own state.
    pub fn module_state<T: RunScoped + Default>(&self) -> Arc<T> {
        self.module_state.get()
    }

    fn scope_of(self: &Arc<Self>, host: &str) -> Result<Scope, Diagnostic> {
        Scope::new(self, None, None, Some(&self.host(host)))
    }
}
