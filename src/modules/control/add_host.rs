use crate::map;
use crate::modules::{Context, Effect, Module, ModuleResult, Outcome, Params};
use crate::value::{Map, Value};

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

impl Module for AddHost {
    const NAMES: &[&str] = &["ansible.builtin.add_host"];
    const EFFECT: Effect = Effect::AddsHost;

    fn run(mut self, _: &Context<'_>) -> ModuleResult {
        let mut name = self.name.as_str();
        if let Some((address, port)) = name.rsplit_once(':')
            && let Ok(port) = port.parse::<u16>()
            && (address.ends_with(']') || !address.contains(':'))
        {
            name = address.trim_matches(['[', ']']);
            self.variables.set("ansible_ssh_port", port);
        }
        let groups: Value = self.groups.iter().map(|group| group.trim()).collect();
        let host = map! { "host_name" => name, "groups" => groups, "host_vars" => self.variables };
        Ok(Outcome::unchanged().with("add_host", host))
    }
}
