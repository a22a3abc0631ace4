use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params, Traits};
use refit_value::Value;
use refit_value::map;

/// Shows a message or a variable.
#[derive(Params)]
pub struct Debug {
    /// What to show.
    #[param(default = GREETING)]
    msg: Value,
    /// An expression whose value to show.
    var: Option<Value>,
    /// How many `-v` flags it takes to show it.
    #[param(default = 0)]
    verbosity: i64,
}

const GREETING: &str = "Hello world!";

refit_module::register!(Debug);

impl Module for Debug {
    const NAMES: &[&str] = &["ansible.builtin.debug"];
    const TRAITS: Traits = Traits::COMPUTING;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        if self.var.is_some() && self.msg.as_str() != Some(GREETING) {
            return Err(Failure::new("parameters are mutually exclusive: msg|var"));
        }
        if self.verbosity > cx.verbosity.into() {
            let skipped = Outcome { skipped: true, ..Outcome::unchanged() };
            return Ok(skipped.with("skipped_reason", "Verbosity threshold not met."));
        }
        let shown = match self.var {
            None => map! { "msg" => self.msg },
            Some(Value::Str(expression)) => {
                let value = match cx.templar.evaluate_written(&expression) {
                    Err(error) if error.is_undefined() => {
                        cx.warn(error.to_string());
                        format!("<< error 1 - {error} >>").into()
                    }
                    value => value?,
                };
                map! { expression => value }
            }
            Some(value) => map! { format!("<class '{}'>", value.type_name()) => value },
        };
        Ok(Outcome::unchanged().showing(shown))
    }
}
