//! Finds the format of each source that `-i` names, and reads it.

use std::fs::File;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use refit_config::vault::Files;
use refit_config::{Config, expand_path};
use refit_event::Event;
use refit_value::source::{Diagnostic, Problem};
use regex::Regex;

use super::enabled::Enabled;
use super::formats::{Builder, host_list, ini, script, yaml};
use super::graph::Graph;
use super::plugins::Plugins;
use super::plugins::source::{Named, Request, Unread};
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

fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
}

pub fn read_all(
    sources: &[String],
    files: &Files,
    config: &Config,
    plugins: &Plugins,
    use_cache: bool,
) -> Result<Graph, Diagnostic> {
    let ignored = config.inventory_ignore_patterns.iter().map(|pattern| Regex::new(pattern));
    let ignored = ignored.collect::<Result<_, _>>().map_err(|error| {
        Diagnostic::invalid(format!("the inventory's `ignore_patterns` is not valid: {error}"))
    })?;
    let own = plugins.ansible.own_plugins("inventory");
    let mut reader = Reader {
        graph: Graph::new(config),
        files,
        config,
        plugins,
        use_cache,
        enabled: Enabled { names: &config.inventory_enabled, own: &own },
        ignored,
        read: Vec::new(),
        missing: Vec::new(),
    };
    for source in sources {
        reader.source(Path::new(source), 0)?;
    }
    reader.finish()
}

struct Reader<'a> {
    graph: Graph,
    files: &'a Files,
    config: &'a Config,
    plugins: &'a Plugins,
    use_cache: bool,
    enabled: Enabled<'a>,
    ignored: Vec<Regex>,
    /// The sources that have been read so far.
    read: Vec<String>,
    /// The enabled plugins that turned out not to be installed.
    missing: Vec<String>,
}

enum Fault {
    /// A warning, unless `any_unparsed_is_failed` is set.
    Skipped(Diagnostic),
    /// A source that is meant to count did not give its content, as when credentials have expired.
    /// An error, unless `any_unparsed_is_failed` is turned off.
    Withheld(Diagnostic),
    Fatal(Diagnostic),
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
        let unread = |problem, fault: Diagnostic| {
            let message = format!("cannot read the inventory {}: {fault}", path.display());
            Diagnostic { problem, message, ..fault }
        };
        let is_strict = self.config.inventory_any_unparsed_is_failed.0;
        match self.file_or_list(path) {
            Ok(()) => self.read.push(path.to_string_lossy().into_owned()),
            Err(Fault::Skipped(_)) if path == Path::new(SYSTEM_HOSTS) && !path.exists() => {}
            Err(Fault::Skipped(fault) | Fault::Withheld(fault) | Fault::Fatal(fault))
                if fault.problem == Problem::Unsupported =>
            {
                return Err(fault);
            }
            Err(Fault::Skipped(fault)) if is_strict != Some(true) => {
                self.warn(&unread(Problem::Warning, fault));
            }
            Err(Fault::Withheld(fault)) if is_strict == Some(false) => {
                self.warn(&unread(Problem::Warning, fault));
            }
            Err(Fault::Withheld(fault)) if is_strict.is_none() => {
                let help =
                    "to go on without it, set `any_unparsed_is_failed = false` under [inventory]";
                return Err(unread(Problem::Invalid, fault).help(help));
            }
            Err(Fault::Skipped(fault) | Fault::Withheld(fault) | Fault::Fatal(fault)) => {
                return Err(unread(Problem::Invalid, fault));
            }
        }
        Ok(())
    }

    fn warn(&self, warning: &Diagnostic) {
        self.files.sink().emit(Event::Diagnostic(warning));
    }

    fn is_ignored(&self, name: &str) -> bool {
        NOT_SOURCES.contains(&name)
            || self.config.inventory_ignore_extensions.iter().any(|ending| name.ends_with(ending))
            || self.ignored.iter().any(|pattern| pattern.is_match(name))
    }

    /// A plugin's fault is fatal: without its groups, a pattern such as `all:!frozen` would reach
    /// hosts that it was meant to spare.
    fn file_or_list(&mut self, path: &Path) -> Result<(), Fault> {
        let is_script = is_executable(path) && script::has_interpreter(path);
        let is_toml = path.extension().is_some_and(|it| it == "toml");
        let formats: &[&str] = if is_host_list(&path.to_string_lossy()) {
            &["host_list", "advanced_host_list"]
        } else if is_script {
            &["script"]
        } else if is_toml {
            &["toml"]
        } else if self.may_be_yaml(path) {
            &["yaml", "ini"]
        } else {
            &["ini"]
        };
        let discreet = |fault| Fault::Fatal(Files::discreet(path, fault));
        if path.is_file()
            && !is_script
            && let Some(named) = self.plugins.named_in(path).map_err(discreet)?
        {
            return self.by_named(&named, path).map_err(|it| discreet(it.at(&named.position)));
        }
        let [before, after] = self.enabled.others_around(formats);
        let mut failed = None;
        if self.by_any(&before, path, &mut failed) {
            return Ok(());
        }
        let native = if is_toml && !is_script && path.is_file() && self.enabled.has("toml") {
            self.by_required("ansible.builtin.toml", path).map_err(Fault::Fatal)
        } else {
            self.by_native(path).map_err(|fault| {
                let has_failed = is_script && self.enabled.has("script");
                if has_failed || self.is_locked(path) {
                    Fault::Withheld(fault)
                } else {
                    Fault::Skipped(fault)
                }
            })
        };
        match native {
            Ok(()) => {
                if let Some(fault) = failed {
                    let message = format!("{} is read in another format: {fault}", path.display());
                    self.warn(&Diagnostic::warning(message));
                }
                Ok(())
            }
            Err(_) if self.by_any(&after, path, &mut failed) => Ok(()),
            Err(fault) => Err(failed.map_or(fault, Fault::Fatal)),
        }
    }

    /// Whether it is a file that this user cannot open or decrypt.
    fn is_locked(&self, path: &Path) -> bool {
        path.is_file()
            && (File::open(path).is_err()
                || (Files::is_encrypted(path) && self.files.source(path).is_err()))
    }

    fn by_named(&mut self, named: &Named, path: &Path) -> Result<(), Diagnostic> {
        let mut first = None;
        for plugin in self.enabled.for_named(&named.plugin, path) {
            match self.by_required(plugin, path) {
                Ok(()) => return Ok(()),
                Err(fault) => first = first.or(Some(fault)),
            }
        }
        Err(first.unwrap_or_else(|| {
            Diagnostic::invalid(format!("the inventory plugin `{}` is not enabled", named.plugin))
                .help(
                    "add it to `enable_plugins`; `auto` takes only files that end in .yml or .yaml",
                )
        }))
    }

    fn by_required(&mut self, plugin: &str, path: &Path) -> Result<(), Diagnostic> {
        self.by_plugin(plugin, path).map_err(|unread| match unread {
            Unread::Missing(fault) | Unread::Failed(fault) => fault,
            Unread::Declined => {
                Diagnostic::invalid(format!("the inventory plugin `{plugin}` does not take it"))
                    .help(
                        "most plugins want a name with their own ending, such as prod.aws_ec2.yml",
                    )
            }
        })
    }

    /// Offers the source to each plugin until one reads it. `failed` gets the first fault.
    fn by_any(&mut self, plugins: &[&str], path: &Path, failed: &mut Option<Diagnostic>) -> bool {
        for &plugin in plugins {
            if self.missing.iter().any(|missing| missing == plugin) {
                continue;
            }
            match self.by_plugin(plugin, path) {
                Ok(()) => return true,
                Err(Unread::Declined) => {}
                Err(Unread::Failed(fault)) => _ = failed.get_or_insert(fault),
                Err(Unread::Missing(fault)) => {
                    self.missing.push(plugin.into());
                    self.warn(&Diagnostic::warning(fault.message));
                }
            }
        }
        false
    }

    fn by_plugin(&mut self, plugin: &str, source: &Path) -> Result<(), Unread> {
        let request = Request { plugin, source, earlier: &self.read, use_cache: self.use_cache };
        self.graph = self.plugins.parse(&request, &self.graph, self.config)?;
        Ok(())
    }

    fn may_be_yaml(&self, path: &Path) -> bool {
        let extension = path.extension().map(|it| format!(".{}", it.display()));
        extension.is_none_or(|it| self.config.yaml_extensions.contains(&it))
    }

    /// Tries each of refit's own formats that could apply, and reports the fault of the likeliest.
    fn by_native(&mut self, path: &Path) -> Result<(), Diagnostic> {
        let (files, config, may_be_yaml) = (self.files, self.config, self.may_be_yaml(path));
        let formats = self.enabled;
        let enabled = |format| formats.has(format);
        let mut builder = Builder::new(&mut self.graph, path, &**files.sink());
        let name = path.to_string_lossy();
        if is_host_list(&name) {
            return host_list::read(&name, enabled("advanced_host_list"), &mut builder);
        }
        path.metadata().map_err(|error| Diagnostic::invalid(error.to_string()))?;
        let mut likeliest = None;
        if is_executable(path) && enabled("script") {
            match script::read(path, &mut builder) {
                Err(fault) if script::has_interpreter(path) => return Err(fault),
                // A plain inventory with a stray executable bit, as shared folders give.
                Err(_) => {}
                Ok(()) => return Ok(()),
            }
        }
        let source = files.source(path)?;
        if may_be_yaml && enabled("yaml") {
            match yaml::read(&source, config.duplicate_dict_key, &mut builder) {
                Err(fault) if fault.problem == Problem::Unsupported => return Err(fault),
                Err(fault) if path.extension().is_some() || yaml::resembles(&source) => {
                    likeliest = Some(fault);
                }
                Err(_) => {}
                Ok(()) => return Ok(()),
            }
        }
        let read = if enabled("ini") && path.extension().is_none_or(|it| it != "toml") {
            ini::read(&source, &mut builder)
        } else {
            Err(Diagnostic::invalid("no format in `enable_plugins` fits it"))
        };
        read.map_err(|fault| Files::discreet(path, likeliest.unwrap_or(fault)))
    }

    fn finish(mut self) -> Result<Graph, Diagnostic> {
        let sink = self.files.sink();
        let warn = |message| sink.emit(Event::Diagnostic(&Diagnostic::warning(message)));
        if self.read.is_empty() {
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
