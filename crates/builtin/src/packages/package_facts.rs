use indexmap::IndexMap;
use refit_module::{
    Choice, Context, Definition, Module, ModuleResult, Outcome, Params, lacked_unless,
};
use refit_value::{Map, Value, map};

use crate::package_manager::{dpkg, rpm};

/// Gathers the fact `packages`.
#[derive(Params)]
pub struct PackageFacts {
    /// The databases to read.
    #[param(default = "auto")]
    manager: Vec<Manager>,
    /// Stop at the first that has packages, or read all.
    #[param(default = "first")]
    strategy: Strategy,
}

#[derive(Choice, Clone, Copy, PartialEq, Eq)]
enum Manager {
    Auto,
    Apt,
    #[param(alias = "dnf", alias = "dnf5", alias = "yum", alias = "zypper")]
    Rpm,
}

#[derive(Choice, PartialEq, Eq)]
enum Strategy {
    First,
    All,
}

refit_module::register!(PackageFacts);

impl Module for PackageFacts {
    const NAMES: &[&str] = &["ansible.builtin.package_facts"];

    fn lacks(arguments: &Map) -> Option<String> {
        lacked_unless::<Vec<Manager>>(arguments, "manager")
    }

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let mut packages = IndexMap::<Value, Vec<Map>>::new();
        let asked =
            |manager| self.manager.contains(&manager) || self.manager.contains(&Manager::Auto);
        for manager in [Manager::Apt, Manager::Rpm].into_iter().filter(|manager| asked(*manager)) {
            for package in if manager == Manager::Apt { dpkg::facts(cx) } else { rpm::facts(cx) }? {
                let name = package.get("name").cloned().unwrap_or_default();
                packages.entry(name).or_default().push(package.with("source", manager.as_str()));
            }
            if self.strategy == Strategy::First && !packages.is_empty() {
                break;
            }
        }
        if packages.is_empty() {
            let managers: Value = self.manager.iter().map(Manager::as_str).collect();
            let arguments = map! { "manager" => managers, "strategy" => self.strategy.as_str() };
            let what = "a node without packages of apt or rpm";
            return cx.hand_over(&Definition::of::<Self>(), what, arguments);
        }
        let packages: Map = packages.into_iter().collect();
        Ok(Outcome::unchanged().with_facts(map! { "packages" => packages }))
    }
}
