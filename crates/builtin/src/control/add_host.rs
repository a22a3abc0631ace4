use refit_inventory::split_port;
use refit_module::{Context, Effect, Module, ModuleResult, Outcome, Params};
use refit_value::map;
use refit_value::{Map, Value};

/// Adds a host to the inventory, for the rest of the run. Each other parameter is a variable of it.
#[derive(Params)]
pub struct AddHost {
    /// The host's name, with `:port` if need be.
    #[param(alias = "host", alias = "hostname")]
    name: String,
    /// The groups that it joins.
    #[param(alias = "group", alias = "groupname")]
    groups: Vec<String>,
    #[param(rest)]
    variables: Map,
}

refit_module::register!(AddHost);

impl Module for AddHost {
    const NAMES: &[&str] = &["ansible.builtin.add_host"];
    const EFFECT: Effect = Effect::AddsHost;

    fn run(mut self, cx: &Context<'_>) -> ModuleResult {
        let (name, port) = split_port(&self.name).unwrap_or((&self.name, None));
        self.variables.extend(port.map(|port| ("ansible_ssh_port".into(), port.into())));
        let groups: Value = self.groups.iter().map(|group| group.trim()).collect();
        let known = cx.variable("groups")?.unwrap_or_default();
        let is_in = |group: &str| {
            known.get(group).is_some_and(|hosts| hosts.one_or_many().contains(&name.into()))
        };
        let is_new = !is_in("all") || self.groups.iter().any(|group| !is_in(group.trim()));
        let host = map! { "host_name" => name, "groups" => groups, "host_vars" => self.variables };
        Ok(Outcome::new(is_new).with("add_host", host))
    }
}
