//! Has one inventory plugin read one source.

use std::path::Path;

use refit_config::Config;
use refit_config::vault::Files;
use refit_event::secret::values;
use refit_python::Error;
use refit_value::source::{Diagnostic, Position};
use refit_value::yaml::{self, Kind};
use refit_value::{Value, map};

use super::{Plugins, snapshot};
use crate::graph::Graph;

/// The `plugin:` line of a source.
pub struct Named {
    pub plugin: String,
    pub position: Position,
}

pub struct Request<'a> {
    pub plugin: &'a str,
    pub source: &'a Path,
    /// The sources that were read before it.
    pub earlier: &'a [String],
    /// Whether the plugin may answer from its cache.
    pub use_cache: bool,
}

pub enum Unread {
    /// The plugin, or ansible-core, is not installed.
    Missing(Diagnostic),
    /// The plugin does not take a source of that name.
    Declined,
    Failed(Diagnostic),
}

impl Plugins {
    /// The plugin that a YAML file is for, if any. Its credentials are masked from now on.
    pub(crate) fn named_in(&self, path: &Path) -> Result<Option<Named>, Diagnostic> {
        // A file that cannot be read at all is reported when the other formats are tried.
        let source = self.files.source(path).ok().filter(|it| it.text().contains("plugin"));
        let Some(source) = source else { return Ok(None) };
        let document = match yaml::load(&source, &mut Vec::new()) {
            Ok(document) => document,
            Err(fault) if source.text().lines().any(|line| line.starts_with("plugin: ")) => {
                return Err(fault);
            }
            Err(_) => return Ok(None),
        };
        let Kind::Map(entries) = &document.kind else { return Ok(None) };
        let named = entries.iter().find_map(|(key, value)| match (&key.kind, &value.kind) {
            (Kind::Scalar(name), Kind::Scalar(Value::Str(plugin)))
                if name.as_str() == Some("plugin") =>
            {
                Some(Named { plugin: plugin.to_string(), position: key.position.clone() })
            }
            _ => None,
        });
        if named.is_some() {
            let search =
                if Files::is_encrypted(path) { values::in_vault } else { values::in_variable };
            self.sink().learn_secrets(search("", &document.to_value()));
        }
        Ok(named)
    }

    /// Gives `graph` with what the plugin made of the source.
    pub(crate) fn parse(
        &self,
        request: &Request<'_>,
        graph: &Graph,
        config: &Config,
    ) -> Result<Graph, Unread> {
        let about = |what: String| {
            Diagnostic::invalid(format!("the inventory plugin `{}` {what}", request.plugin))
        };
        self.learn_inventory(graph, 0..graph.hosts.len());
        let message = map! {
            "plugin" => request.plugin,
            "source" => request.source,
            "earlier" => request.earlier.iter().collect::<Value>(),
            "use_cache" => request.use_cache,
            "inventory" => snapshot::of(graph),
        };
        // The reply has the plugin's options, also those from the environment and from ansible.cfg.
        let reply =
            self.request("inventory.parse", message, None, |it| values::in_variable("", it));
        let reply = reply.map_err(|error| match error {
            Error::NotInstalled => Unread::Missing(about(format!("needs Python: {error}"))),
            _ => Unread::Failed(about(format!("cannot run: {error}"))),
        })?;
        match (reply.get("inventory"), reply.get("failed")) {
            (Some(read), _) => {
                let after = snapshot::restore(read, graph, config).map_err(Unread::Failed)?;
                // Such a file, as in TOML, holds the variables itself.
                if Files::is_encrypted(request.source)
                    && matches!(self.named_in(request.source), Ok(None))
                {
                    self.learn_vaulted(graph, &after);
                }
                Ok(after)
            }
            (_, Some(cause)) => Err(Unread::Failed(about(format!("failed: {cause}")))),
            _ if reply.get("declined").is_some() => Err(Unread::Declined),
            _ => Err(Unread::Missing(about(super::not_found(request.plugin)))),
        }
    }

    fn learn_vaulted(&self, before: &Graph, after: &Graph) {
        let of_hosts = after.hosts.iter().map(|(name, host)| {
            (before.hosts.get(name).map(|known| &known.variables), &host.variables)
        });
        let of_groups = after.groups.iter().map(|(name, group)| {
            (before.groups.get(name).map(|known| &known.variables), &group.variables)
        });
        for (known, variables) in of_hosts.chain(of_groups) {
            for (name, value) in variables.named() {
                let is_new = known.and_then(|known| known.get(name)) != Some(value);
                if is_new && !["inventory_file", "inventory_dir"].contains(&name) {
                    self.sink().learn_secrets(values::in_vault(name, value));
                }
            }
        }
    }
}
