use refit_module::{Context, Effect, Module, ModuleResult, Outcome, Params, Traits};

/// Puts the host into a group, for the rest of the run.
#[derive(Params)]
pub struct GroupBy {
    /// The name of the group.
    key: String,
    /// The group's parents.
    #[param(default = "all")]
    parents: Vec<String>,
}

refit_module::register!(GroupBy);

impl Module for GroupBy {
    const NAMES: &[&str] = &["ansible.builtin.group_by"];
    const TRAITS: Traits = Traits::COMPUTING;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let group_name = |name: &String| name.replace(' ', "-");
        let groups = cx.variable("group_names")?.unwrap_or_default();
        let is_member = |name| groups.one_or_many().contains(&group_name(name).into());
        let is_new = std::iter::once(&self.key)
            .chain(&self.parents)
            .any(|name| name != "all" && !is_member(name));
        let (group, parents) =
            (group_name(&self.key), self.parents.iter().map(group_name).collect());
        Ok(Outcome::new(is_new).with_effect(Effect::JoinGroup { group, parents }))
    }
}
