use refit_inventory::split_port;
use refit_module::{
    Context, Effect, Module, ModuleResult, NewHost, Outcome, Params, Traits, Unsliceable,
};
use refit_value::Map;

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
    const TRAITS: Traits = Traits {
        runs_once: true,
        takes_variables: true,
        unsliceable: Some(Unsliceable {
            what: "`add_host`",
            why: "the other slices would not learn of the host",
        }),
        ..Traits::COMPUTING
    };

    fn run(mut self, cx: &Context<'_>) -> ModuleResult {
        let (name, port) = split_port(&self.name).unwrap_or((&self.name, None));
        self.variables.extend(port.map(|port| ("ansible_ssh_port".into(), port.into())));
        let groups: Vec<_> = self.groups.iter().map(|group| group.trim().to_owned()).collect();
        let known = cx.variable("groups")?.unwrap_or_default();
        let is_in = |group: &str| {
            known.get(group).is_some_and(|hosts| hosts.one_or_many().contains(&name.into()))
        };
        let is_new = !is_in("all") || groups.iter().any(|group| !is_in(group));
        let host = NewHost { name: name.into(), groups, variables: self.variables };
        Ok(Outcome::new(is_new).with_effect(Effect::AddHost(host.into())))
    }
}
