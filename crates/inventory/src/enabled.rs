//! The formats and plugins that `enable_plugins` lets read a source, in its order.

use std::collections::HashSet;
use std::path::Path;

/// Those of Ansible's that are never just tried on a source: refit has them, or knows what they take.
const KNOWN: [&str; 9] = [
    "advanced_host_list",
    "auto",
    "constructed",
    "generator",
    "host_list",
    "ini",
    "script",
    "toml",
    "yaml",
];

#[derive(Clone, Copy)]
pub struct Enabled<'a> {
    pub names: &'a [String],
    /// The user's own plugins, which hide Ansible's of the same short name.
    pub own: &'a HashSet<String>,
}

impl<'a> Enabled<'a> {
    pub fn has(self, format: &str) -> bool {
        self.names.iter().any(|name| self.known(name) == Some(format))
    }

    /// The other plugins: those that come before all of `formats`, and those after.
    pub fn others_around(self, formats: &[&str]) -> [Vec<&'a str>; 2] {
        let is_format = |name: &String| self.known(name).is_some_and(|it| formats.contains(&it));
        let first = self.names.iter().position(is_format).unwrap_or(self.names.len());
        let (before, after) = self.names.split_at(first);
        [before, after].map(|names| {
            names.iter().map(String::as_str).filter(|name| self.known(name).is_none()).collect()
        })
    }

    /// The names to try for a file that says `plugin: NAME`.
    pub fn for_named(self, plugin: &'a str, path: &Path) -> Vec<&'a str> {
        let is_yaml = path.extension().is_some_and(|it| it == "yml" || it == "yaml");
        let listed = self
            .names
            .iter()
            .map(String::as_str)
            .filter(|name| name.rsplit('.').next() == plugin.rsplit('.').next());
        let mut names = Vec::from_iter((is_yaml && self.has("auto")).then_some(plugin));
        names.extend(listed);
        names.dedup();
        names
    }

    fn known(self, name: &str) -> Option<&str> {
        let short = name.strip_prefix("ansible.legacy.").unwrap_or(name);
        let builtin = short.strip_prefix("ansible.builtin.").unwrap_or(short);
        (KNOWN.contains(&builtin) && !self.own.contains(short)).then_some(builtin)
    }
}
