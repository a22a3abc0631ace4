//! Which entries of `module_defaults` apply to a module.

use refit_playbook::short_name;
use refit_value::map;

use super::{Modules, find};

impl Modules {
    /// Whether the entry `key` applies to the module with this full name.
    pub fn takes_defaults(&self, module: &str, key: &str) -> bool {
        if key == module {
            return true;
        }
        if is_native(module) {
            return find(key).is_some_and(|named| named.name() == module);
        }
        match self.defaults_owner(key) {
            Some(owner) => self.defaults_owner(module) == Some(owner),
            // Ansible refuses a short name that only the `collections` keyword explains.
            None => Some(short_name(key)) == module.rsplit('.').next(),
        }
    }

    /// `members` are those of [`refit_python::Ansible::action_group`].
    pub fn is_in_group(&self, module: &str, members: &[String]) -> bool {
        if is_native(module) {
            return members.iter().any(|member| self.takes_defaults(module, member));
        }
        let owner = self.defaults_owner(module);
        members.iter().any(|member| member == module || Some(member) == owner.as_ref())
    }

    /// Names with one owner share their defaults: see `refit_defaults.py`.
    fn defaults_owner(&self, name: &str) -> Option<String> {
        let short = name.trim_start_matches("ansible.legacy.");
        if self.ansible().own_module(short).is_some() {
            return Some(format!("ansible.legacy.{short}"));
        }
        if let Some(native) = find(name) {
            return Some(native.name().to_owned());
        }
        if let Some(known) = self.defaults_owners.lock().get(name) {
            return known.clone();
        }
        let owner: Option<String> =
            self.ansible().request("defaults.owner", map! { "name" => name }).ok()?;
        self.defaults_owners.lock().insert(name.to_owned(), owner.clone());
        owner
    }
}

fn is_native(full_name: &str) -> bool {
    find(full_name).is_some_and(|native| native.name() == full_name)
}
