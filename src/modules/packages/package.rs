use crate::modules::system::facts;
use crate::modules::{Context, Failure, Module, ModuleResult, Params, find};
use crate::value::Map;

/// Installs or removes packages with the node's own manager, whose module gets all other parameters.
#[derive(Params)]
pub struct Package {
    /// The manager, instead of `ansible_package_use` or the `pkg_mgr` fact.
    #[param(default = "auto")]
    r#use: String,
    #[param(rest)]
    arguments: Map,
}

register!(Package);

impl Module for Package {
    const NAMES: &[&str] = &["ansible.builtin.package"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let manager = match (self.r#use.as_str(), cx.variable("ansible_package_use")?) {
            ("auto", None) => facts::manager(cx, "pkg_mgr")?,
            ("auto", Some(chosen)) => chosen.to_string(),
            (named, _) => named.into(),
        };
        let module = find(&manager).filter(|module| module.names != Self::NAMES);
        let missing =
            || Failure::new(format!("refit has no module for the package manager `{manager}`"));
        module.ok_or_else(missing)?.call(self.arguments, cx)
    }
}
