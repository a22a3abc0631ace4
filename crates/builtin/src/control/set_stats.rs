use refit_module::{
    Context, Effect, Failure, FromParam, Module, ModuleResult, Outcome, Params, Stats, Traits,
};
use refit_playbook::{invalid_variable_name, is_variable_name};
use refit_value::{Map, Value};

/// Adds to the statistics that are shown at the end of the run.
#[derive(Params)]
pub struct SetStats {
    /// The statistics, by name.
    data: Value,
    /// Keep them for this host rather than for the run.
    #[param(default = false)]
    per_host: Value,
    /// Add to the earlier values rather than replace them.
    #[param(default = true)]
    aggregate: Value,
}

refit_module::register!(SetStats);

impl Module for SetStats {
    const NAMES: &[&str] = &["ansible.builtin.set_stats"];
    const TRAITS: Traits = Traits::COMPUTING;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let data = Map::from_param(&self.data)
            .ok_or_else(|| Failure::new("The 'data' option needs to be a dictionary/hash"))?;
        let flag = |name: &str, value: &Value| {
            value.to_bool().unwrap_or_else(|| {
                cx.warn(format!("`{name}` is not a boolean, so it counts as false"));
                false
            })
        };
        let (per_host, aggregate) =
            (flag("per_host", &self.per_host), flag("aggregate", &self.aggregate));
        if let Some(name) = data.keys().map(ToString::to_string).find(|it| !is_variable_name(it)) {
            return Err(invalid_variable_name(&name).into());
        }
        let stats = Stats { data: data.into(), per_host, aggregate };
        Ok(Outcome::unchanged().with_effect(Effect::SetStats(stats)))
    }
}
