use refit_module::{Context, Failure, Module, ModuleResult, Params};
use refit_value::Map;

use crate::package_manager::system_manager;

/// Installs or removes packages with the node's own manager, whose module gets all other parameters.
#[derive(Params)]
pub struct Package {
    /// The manager, instead of `ansible_package_use` or the `pkg_mgr` fact.
    #[param(default = "auto")]
    r#use: String,
    #[param(rest)]
    arguments: Map,
}

refit_module::register!(Package);

impl Module for Package {
    const NAMES: &[&str] = &["ansible.builtin.package"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let manager = match (self.r#use.as_str(), cx.variable("ansible_package_use")?) {
            ("auto", None) => system_manager(cx)?,
            ("auto", Some(chosen)) => chosen.to_string(),
            (named, _) => named.into(),
        };
        if matches!(manager.rsplit('.').next(), Some("package" | "unknown")) {
            let message = "cannot tell the node's package manager; name it with `use`";
            return Err(Failure::new(message));
        }
        cx.call_module(&manager, &self.arguments)
    }
}
