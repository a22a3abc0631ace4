use refit_module::{Context, Failure, Module, ModuleResult, Outcome, ParamRole, Params, Traits};
use refit_value::Value;
use refit_value::map;

/// Fails unless every condition holds.
#[derive(Params)]
pub struct Assert {
    /// A condition, or a list of them, written as for `when`.
    that: Value,
    /// The message when a condition does not hold.
    #[param(alias = "msg", default = "Assertion failed")]
    fail_msg: Value,
    /// The message when all hold.
    #[param(default = "All assertions passed")]
    success_msg: Value,
    /// Show nothing when all hold.
    quiet: bool,
}

refit_module::register!(Assert);

impl Module for Assert {
    const NAMES: &[&str] = &["ansible.builtin.assert"];
    const TRAITS: Traits =
        Traits { params: &[("that", ParamRole::Conditions)], ..Traits::COMPUTING };

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        // `that: "{{ checks }}"` may name a whole list of conditions.
        let is_template = matches!(self.that, Value::Template(_));
        let list = is_template.then(|| cx.templar.render(&self.that).ok()).flatten();
        let conditions = list.filter(|value| value.as_list().is_some()).unwrap_or(self.that);
        for condition in conditions.one_or_many() {
            if !cx.templar.condition(condition)? {
                let assertion = condition.as_str().map_or_else(|| condition.clone(), Value::from);
                return Err(Failure::new(self.fail_msg.to_string())
                    .with("assertion", assertion)
                    .with("evaluated_to", false)
                    .with("msg", self.fail_msg));
            }
        }
        let passed = map! { "changed" => false, "msg" => self.success_msg };
        let outcome = Outcome::unchanged();
        Ok(if self.quiet { outcome.with_all(passed) } else { outcome.showing(passed) })
    }
}
