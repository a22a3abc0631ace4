use refit_module::{Context, Failure, Module, ModuleResult, Params, Traits};
use refit_value::Value;

/// Fails the task with a message.
#[derive(Params)]
pub struct Fail {
    /// Why the task fails.
    #[param(default = "Failed as requested from task")]
    msg: Value,
}

refit_module::register!(Fail);

impl Module for Fail {
    const NAMES: &[&str] = &["ansible.builtin.fail"];
    const TRAITS: Traits = Traits { only_fails: true, ..Traits::COMPUTING };

    fn run(self, _: &Context<'_>) -> ModuleResult {
        Err(Failure::new(self.msg.to_string()).with("msg", self.msg))
    }
}
