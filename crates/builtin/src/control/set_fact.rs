use refit_module::{Context, Effect, Failure, Module, ModuleResult, Outcome, Params, Traits};
use refit_playbook::{invalid_variable_name, is_variable_name};
use refit_value::{Map, Value};

/// Sets variables of the host for the rest of the run. Each other parameter is a variable.
#[derive(Params)]
pub struct SetFact {
    /// Make each a fact too, which the fact cache keeps.
    cacheable: bool,
    #[param(rest)]
    variables: Map,
}

refit_module::register!(SetFact);

impl Module for SetFact {
    const NAMES: &[&str] = &["ansible.builtin.set_fact"];
    const TRAITS: Traits =
        Traits { takes_variables: true, sets_variables: true, ..Traits::COMPUTING };

    fn run(self, _: &Context<'_>) -> ModuleResult {
        if self.variables.is_empty() {
            return Err(Failure::new(
                "No key/value pairs provided, at least one is required for this action to succeed",
            ));
        }
        if let Some(name) =
            self.variables.keys().map(Value::to_string).find(|name| !is_variable_name(name))
        {
            return Err(invalid_variable_name(&name).into());
        }
        let (variables, cacheable) = (self.variables.into(), self.cacheable);
        Ok(Outcome::unchanged().with_effect(Effect::SetVariables { variables, cacheable }))
    }
}
