//! Finds the format of each source that `-i` names, and reads it.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use refit_config::vault::Files;
use refit_config::{Config, expand_path};
use refit_event::{Event, Sink};
use refit_value::source::{Diagnostic, Problem};
use regex::Regex;

use super::formats::{Builder, host_list, ini, script, yaml};
use super::graph::Graph;
use super::vars_folder::{check_depth, visible_entries};

/// The default source, which nobody expects to exist.
const SYSTEM_HOSTS: &str = "/etc/ansible/hosts";
const NOT_SOURCES: [&str; 3] = ["group_vars", "host_vars", "vars_plugins"];

/// A path made absolute; a list of hosts as it is.
pub fn absolute(source: &str) -> String {
    if source.contains(',') {
        return source.into();
    }
    let current = std::env::current_dir().unwrap_or_default();
    expand_path(source, &current).to_string_lossy().into_owned()
}

/// Where the `group_vars` and `host_vars` of a source are.
pub fn folder_of(source: &str) -> Option<&Path> {
    let path = Path::new(source);
    if path.is_dir() { Some(path) } else { path.parent().filter(|_| !is_host_list(source)) }
}

fn is_host_list(source: &str) -> bool {
    source.contains(',') && !Path::new(source).exists()
}

pub fn read_all(
    sources: &[String],
    files: &Files,
    config: &Config,
    sink: &dyn Sink,
) -> Result<Graph, Diagnostic> {
    let ignored = config.inventory_ignore_patterns.iter().map(|pattern| Regex::new(pattern));
    let ignored = ignored.collect::<Result<_, _>>().map_err(|error| {
        Diagnostic::invalid(format!("the inventory's `ignore_patterns` is not valid: {error}"))
    })?;
    let mut reader =
        Reader { graph: Graph::new(config), files, config, sink, ignored, any_read: false };
    for source in sources {
        reader.source(Path::new(source), 0)?;
    }
    reader.finish()
}

struct Reader<'a> {
    graph: Graph,
    files: &'a Files,
    config: &'a Config,
    sink: &'a dyn Sink,
    ignored: Vec<Regex>,
    any_read: bool,
}

impl Reader<'_> {
    fn source(&mut self, path: &Path, depth: usize) -> Result<(), Diagnostic> {
        if path.is_dir() {
            check_depth(path, depth)?;
            for (name, path) in visible_entries(path)? {
                if !self.is_ignored(&name) {
                    self.source(&path, depth + 1)?;
                }
            }
            return Ok(());
        }
        match self.file_or_list(path) {
            Ok(()) => self.any_read = true,
            Err(_) if path == Path::new(SYSTEM_HOSTS) && !path.exists() => {}
            Err(fault) if fault.problem == Problem::Unsupported => return Err(fault),
            Err(fault) => {
                let message = format!("cannot read the inventory {}: {fault}", path.display());
                if self.config.inventory_any_unparsed_is_failed {
                    return Err(Diagnostic { problem: Problem::Invalid, message, ..fault });
                }
                let warning = Diagnostic { problem: Problem::Warning, message, ..fault };
                self.sink.emit(Event::Diagnostic(&warning));
            }
        }
        Ok(())
    }

    fn is_ignored(&self, name: &str) -> bool {
        NOT_SOURCES.contains(&name)
            || self.config.inventory_ignore_extensions.iter().any(|ending| name.ends_with(ending))
            || self.ignored.iter().any(|pattern| pattern.is_match(name))
    }

    /// Tries each format that could apply, and reports the fault of the likeliest.
    fn file_or_list(&mut self, path: &Path) -> Result<(), Diagnostic> {
        let (files, config) = (self.files, self.config);
        let enabled = |format| {
            config.inventory_enabled.iter().any(|it| it.rsplit('.').next() == Some(format))
        };
        let mut builder = Builder::new(&mut self.graph, path, self.sink);
        let name = path.to_string_lossy();
        if is_host_list(&name) {
            return host_list::read(&name, enabled("advanced_host_list"), &mut builder);
        }
        let metadata = path.metadata().map_err(|error| Diagnostic::invalid(error.to_string()))?;
        let mut likeliest = None;
        if metadata.is_file() && metadata.permissions().mode() & 0o111 != 0 && enabled("script") {
            match script::read(path, &mut builder) {
                Err(fault) if script::has_interpreter(path) => return Err(fault),
                // A plain inventory with a stray executable bit, as shared folders give.
                Err(_) => {}
                Ok(()) => return Ok(()),
            }
        }
        let extension = path.extension().map(|it| format!(".{}", it.display()));
        if extension.as_deref() == Some(".toml") {
            let message = format!("{name}: refit does not read TOML inventories");
            return Err(Diagnostic::unsupported(message)
                .help("`ansible-inventory --list --yaml` converts it"));
        }
        let source = files.source(path)?;
        if extension.as_ref().is_none_or(|it| config.yaml_extensions.contains(it))
            && enabled("yaml")
        {
            match yaml::read(&source, config.duplicate_dict_key, &mut builder) {
                Err(fault) if fault.problem == Problem::Unsupported => return Err(fault),
                Err(fault) if extension.is_some() || yaml::resembles(&source) => {
                    likeliest = Some(fault);
                }
                Err(_) => {}
                Ok(()) => return Ok(()),
            }
        }
        let read = if enabled("ini") {
            ini::read(&source, &mut builder)
        } else {
            Err(Diagnostic::invalid("no format in `enable_plugins` fits it"))
        };
        read.map_err(|fault| Files::discreet(path, likeliest.unwrap_or(fault)))
    }

    fn finish(mut self) -> Result<Graph, Diagnostic> {
        let warn = |message| self.sink.emit(Event::Diagnostic(&Diagnostic::warning(message)));
        if !self.any_read {
            if self.config.inventory_unparsed_is_failed {
                return Err(Diagnostic::invalid("no inventory could be read"));
            }
            if self.config.inventory_unparsed_warning {
                warn("no inventory was read, so there is only the implicit localhost".into());
            }
            return Ok(self.graph);
        }
        self.graph.settle_groups();
        for host in 0..self.graph.hosts.len() {
            self.graph.settle_host(host);
        }
        for name in self.graph.groups.keys().filter(|name| self.graph.hosts.contains_key(*name)) {
            warn(format!("`{name}` is the name of both a group and a host"));
        }
        Ok(self.graph)
    }
}
