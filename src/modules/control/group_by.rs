use crate::modules::{Context, Effect, Module, ModuleResult, Outcome, Params};
use crate::value::Value;

/// Puts the host into a group, for the rest of the run.
#[derive(Params)]
pub struct GroupBy {
    /// The name of the group.
    key: String,
    /// The group's parents.
    #[param(default = "all")]
    parents: Vec<String>,
}

impl Module for GroupBy {
    const NAMES: &[&str] = &["ansible.builtin.group_by"];
    const EFFECT: Effect = Effect::GroupsHost;

    fn run(self, _: &Context<'_>) -> ModuleResult {
        let group_name = |name: &String| name.replace(' ', "-");
        Ok(Outcome::unchanged()
            .with("add_group", group_name(&self.key))
            .with("parent_groups", self.parents.iter().map(group_name).collect::<Value>()))
    }
}
