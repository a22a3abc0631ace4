//! The formats of an inventory source, and what they share.

pub mod host_list;
pub mod ini;
pub mod script;
pub mod yaml;

use std::path::Path;

use refit_config::vault::Files;
use refit_event::secret::values;
use refit_event::{Event, Sink};
use refit_value::Map;
use refit_value::map;
use refit_value::source::Diagnostic;

use super::address;
use super::graph::Graph;

/// How many hosts an inventory may hold.
pub const MAX_HOSTS: usize = 200_000;
/// How many hosts and variables the ranges of one source may stand for.
const MAX_EXPANDED: usize = 2_000_000;

/// Adds what one source says to the graph.
pub struct Builder<'a> {
    pub graph: &'a mut Graph,
    path: &'a Path,
    /// `inventory_file` and `inventory_dir`, for the hosts that this source is the first to name.
    origin: Map,
    encrypted: bool,
    expanded: usize,
    sink: &'a dyn Sink,
}

impl<'a> Builder<'a> {
    pub fn new(graph: &'a mut Graph, path: &'a Path, sink: &'a dyn Sink) -> Self {
        let folder = path.parent().filter(|_| path.exists());
        let origin = map! { "inventory_file" => path, "inventory_dir" => folder };
        Self { graph, path, origin, encrypted: Files::is_encrypted(path), expanded: 0, sink }
    }

    pub fn host(
        &mut self,
        name: &str,
        port: Option<i64>,
        group: usize,
    ) -> Result<usize, Diagnostic> {
        if name.is_empty() {
            return Err(Diagnostic::invalid("a host's name cannot be empty"));
        }
        if self.graph.hosts.len() > MAX_HOSTS {
            let message = format!("{} is past the limit of {MAX_HOSTS} hosts", self.path.display());
            return Err(Diagnostic::past_limit(message));
        }
        let host = self.graph.add_host(name, port, &self.origin);
        self.graph.add_member(group, host);
        Ok(host)
    }

    /// Adds each host that `written` stands for, with its ranges and port.
    pub fn hosts(
        &mut self,
        written: &str,
        group: usize,
        variables: &Map,
    ) -> Result<(), Diagnostic> {
        let (names, port) = address::expand(written)?;
        self.expanded += names.len().saturating_sub(1) * (1 + variables.len());
        if self.expanded > MAX_EXPANDED {
            return Err(Diagnostic::past_limit(format!(
                "the ranges of this file expand past the limit of {MAX_EXPANDED} hosts and variables"
            )));
        }
        self.note_secrets(variables);
        for name in names {
            let host = self.host(&name, port, group)?;
            self.graph.set_host_variables(host, variables);
        }
        Ok(())
    }

    pub fn group_variables(&mut self, group: usize, variables: Map) -> Result<(), Diagnostic> {
        self.note_secrets(&variables);
        self.graph.set_group_variables(group, variables)
    }

    pub fn warn(&self, warning: Diagnostic) {
        self.sink.emit(Event::Diagnostic(&Files::discreet(self.path, warning)));
    }

    fn note_secrets(&self, variables: &Map) {
        if self.encrypted {
            self.sink.learn_secrets(values::in_vault("", &variables.clone().into()));
        }
    }
}
