use std::time::{Duration, Instant};

use refit_host::Command;
use refit_module::{Context, Detaching, Module, ModuleResult, Outcome, Params};

use super::absence::keep_trying;

/// Waits until the node can be logged in to and runs a command.
#[derive(Params)]
pub struct WaitForConnection {
    /// The longest wait.
    #[param(default = 600)]
    timeout: Duration,
    /// The pause before the first try.
    #[param(default = 0)]
    delay: Duration,
    /// The pause between tries.
    #[param(default = 1)]
    sleep: Duration,
    /// The longest wait for the command. ssh's own timeout bounds the login.
    #[param(default = 5)]
    connect_timeout: Duration,
}

refit_module::register!(WaitForConnection);

impl Module for WaitForConnection {
    const NAMES: &[&str] = &["ansible.builtin.wait_for_connection"];
    const DETACHING: Detaching = Detaching::Refused;
    const SUPPORTS_CHECK: bool = false;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let started = Instant::now();
        cx.sleep(self.delay)?;
        let command = Command { timeout: Some(self.connect_timeout), ..Command::shell(":") };
        let waited = keep_trying(cx, self.timeout, self.sleep, "a connection", || {
            cx.query(command.clone()).map(drop)
        });
        let elapsed = started.elapsed().as_secs();
        waited.map_err(|failure| failure.with("elapsed", elapsed))?;
        Ok(Outcome::unchanged().with("elapsed", elapsed))
    }
}
