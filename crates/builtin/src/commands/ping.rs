use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params};

/// Checks that the host answers.
#[derive(Params)]
pub struct Ping {
    /// What to return as `ping`. The word `crash` makes the task fail.
    #[param(default = "pong")]
    data: String,
}

refit_module::register!(Ping);

impl Module for Ping {
    const NAMES: &[&str] = &["ansible.builtin.ping"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        cx.host()?.batch(Vec::new())?;
        if self.data == "crash" {
            return Err(Failure::new("Task failed: Module failed: boom"));
        }
        Ok(Outcome::unchanged().with("ping", self.data))
    }
}
