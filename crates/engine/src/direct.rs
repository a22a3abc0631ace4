//! Reaches a run's hosts and variables without a play, for commands such as `refit init`.

use std::sync::Arc;

use refit_host::Host;
use refit_value::Value;
use refit_value::source::Diagnostic;

use crate::run::Run;
use crate::step::target;
use crate::variables::Scope;

/// A host of the inventory, reached as its variables and the settings say.
pub fn connect(run: &Arc<Run>, host: &str) -> Result<Arc<dyn Host>, Diagnostic> {
    Ok(run.connections.host(&target::of(&scope_of(run, host)?, None)?))
}

/// Evaluates an expression with a host's variables.
pub fn evaluate(run: &Arc<Run>, host: &str, expression: &str) -> Result<Value, Diagnostic> {
    scope_of(run, host)?.templar().evaluate(expression).map_err(|error| error.diagnostic())
}

fn scope_of(run: &Arc<Run>, host: &str) -> Result<Scope, Diagnostic> {
    Scope::new(run, None, None, Some(&run.host(host)))
}
