//! A native module hands a task that it cannot do to Ansible's own module.

use refit_value::source::{Diagnostic, Problem};
use refit_value::{Map, Value};

use super::{Context, Definition, Failure, FromParam, ModuleResult, Modules, Signature};

/// For [`Module::lacks`](super::Module::lacks): names the parameter and its value if that is one of
/// `values`.
pub fn lacked_value(arguments: &Map, name: &str, values: &[&str]) -> Option<String> {
    let value = arguments.get(name)?.as_str().filter(|value| values.contains(value))?;
    Some(format!("`{name}: {value}`"))
}

/// For [`Module::lacks`](super::Module::lacks): names the parameter and its value if that is no `T`.
pub fn lacked_unless<T: FromParam>(arguments: &Map, name: &str) -> Option<String> {
    let is_lacked = |value: &&Value| value.is_truthy() && T::from_param(value).is_none();
    arguments.get(name).filter(is_lacked).map(|value| format!("`{name}: {value}`"))
}

impl Definition {
    /// What the module lacks for these arguments, of that which Ansible's has.
    ///
    /// A name that it does not know at all may be misspelt, or newer than refit. The installed
    /// Ansible is asked which.
    pub fn lacks(&self, arguments: &Map, modules: &Modules) -> Option<String> {
        self.lacks_for(&(self.signature)(), arguments, modules)
    }

    pub(crate) fn lacks_for(
        &self,
        signature: &Signature,
        arguments: &Map,
        modules: &Modules,
    ) -> Option<String> {
        // Names that start with `_` pass between an action and its module, and are not documented.
        let is_newer = |name: &str| !name.starts_with('_') && modules.documents(self.name(), name);
        let is_lacked = |(name, value): &(&str, &Value)| {
            signature.lacks(name, value) || (!signature.knows(name) && is_newer(name))
        };
        let parameter = arguments.named().find(is_lacked);
        parameter
            .map(|(name, _)| format!("the parameter `{name}`"))
            .or_else(|| (self.lacked_value)(arguments))
    }

    /// Ansible's module or action for a task that needs `what`.
    pub fn in_ansible(&self, what: &str, modules: &Modules) -> Result<&'static Self, Diagnostic> {
        modules.in_ansible(self.name()).map_err(|why| {
            let name = self.short_name();
            let message = format!("refit's {name} module leaves {what} to Ansible's, which {why}");
            Diagnostic::new(Problem::MissingModule, message)
        })
    }
}

impl Context<'_> {
    /// Has Ansible's own module do the task of a native one, which must not have changed anything.
    pub fn hand_over(&self, module: &Definition, what: &str, arguments: Map) -> ModuleResult {
        let other = module.in_ansible(what, self.engine.modules());
        other.map_err(|error| Failure::new(error.message))?.call(arguments, self)
    }
}
