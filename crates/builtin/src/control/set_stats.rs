use refit_module::{Context, Effect, Module, ModuleResult, Outcome, Params, Stats, Traits};
use refit_playbook::{invalid_variable_name, is_variable_name};
use refit_value::Map;

/// Adds to the statistics that are shown at the end of the run.
#[derive(Params)]
pub struct SetStats {
    /// The statistics, by name.
    #[param(required)]
    data: Map,
    /// Keep them for this host rather than for the run.
    per_host: bool,
    /// Add to the earlier values rather than replace them.
    #[param(default = true)]
    aggregate: bool,
}

refit_module::register!(SetStats);

impl Module for SetStats {
    const NAMES: &[&str] = &["ansible.builtin.set_stats"];
    const TRAITS: Traits = Traits::COMPUTING;

    fn run(self, _: &Context<'_>) -> ModuleResult {
        let Self { data, per_host, aggregate } = self;
        if let Some(name) = data.keys().map(ToString::to_string).find(|it| !is_variable_name(it)) {
            return Err(invalid_variable_name(&name).into());
        }
        let stats = Stats { data: data.into(), per_host, aggregate };
        Ok(Outcome::unchanged().with_effect(Effect::SetStats(stats)))
    }
}
