//! `refit inventory`, as `ansible-inventory`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use refit_event::Sink;
use refit_inventory::{Listing, Plugins};
use refit_value::map;
use refit_value::source::Diagnostic;
use refit_value::{Map, Value, has_template_syntax};
use serde::Serialize;

use super::flags::{InventoryFlags, VariableFlags, VaultFlags};
use super::plain::{self, Warnings};

/// Show an inventory's hosts, groups and variables
#[derive(Debug, clap::Args)]
#[command(group = clap::ArgGroup::new("action").required(true).args(["list", "host", "graph"]))]
pub struct Args {
    /// Print everything, as an inventory script does
    #[arg(long)]
    list: bool,

    /// Print the variables of one host
    #[arg(long)]
    host: Option<String>,

    /// Draw the groups and their hosts as a tree
    #[arg(long)]
    graph: bool,

    /// The group where the tree starts
    #[arg(default_value = "all")]
    group: String,

    /// Add variables to the tree
    #[arg(long)]
    vars: bool,

    /// Print YAML, not JSON
    #[arg(short, long)]
    yaml: bool,

    /// Print TOML, not JSON
    #[arg(long)]
    toml: bool,

    /// Show each variable where it is set, not on every host that gets it
    #[arg(long)]
    export: bool,

    /// Write to this file
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Also use the group_vars, host_vars and plugins in this folder
    #[arg(long, value_name = "DIR")]
    playbook_dir: Option<PathBuf>,

    #[command(flatten)]
    variables: VariableFlags,

    /// Ask the inventory plugins anew, past their caches
    #[arg(long)]
    flush_cache: bool,

    #[arg(short, long, action = clap::ArgAction::Count, hide = true)]
    verbose: u8,

    #[command(flatten)]
    sources: InventoryFlags,

    #[command(flatten)]
    vault: VaultFlags,
}

impl Args {
    pub fn run(self) -> Result<ExitCode, Diagnostic> {
        // A script or a plugin that fails may quote its credentials.
        self.show().map_err(|error| Diagnostic { message: Warnings.mask(&error.message), ..error })
    }

    fn show(self) -> Result<ExitCode, Diagnostic> {
        let config = plain::load_config()?;
        let files = self.vault.files(&config, Arc::new(Warnings))?;
        let extra_vars = Arc::new(self.variables.load(&files, &config)?);
        let folder = self.playbook_dir.as_ref().or(config.playbook_dir.as_ref());
        let folders: Vec<_> = folder.into_iter().flat_map(std::path::absolute).collect();
        let plugins = Plugins::new(&config, &files, &folders, extra_vars);
        let mut inventory = self.sources.load(&files, &config, plugins, self.flush_cache)?;
        let export = self.export || config.inventory_export;
        // Ansible takes the current folder for the playbook's, except when it exports.
        let current = (!export).then(|| PathBuf::from("."));
        if let Some(folder) = folder.or(current.as_ref()) {
            inventory.add_playbook_dir(folder, &files, &config)?;
        }
        let limit = self.sources.limit.as_deref().filter(|_| self.list);
        let allowed = limit.map(|limit| inventory.limit(limit)).transpose()?;
        let text = self.render(&Listing::new(&inventory, allowed, export))?;
        match &self.output {
            None => plain::print(text.as_bytes())?,
            Some(path) => std::fs::write(path, text).map_err(|error| {
                Diagnostic::invalid(format!("cannot write {}: {error}", path.display()))
            })?,
        }
        Ok(ExitCode::SUCCESS)
    }

    fn render(&self, listing: &Listing) -> Result<String, Diagnostic> {
        let data = match &self.host {
            _ if self.graph => return Ok(listing.tree(&self.group, self.vars)?.join("\n") + "\n"),
            Some(pattern) => match listing.inventory.select(pattern)?.hosts.as_slice() {
                [host] => listing.host_variables(host)?,
                hosts => {
                    let count = hosts.len();
                    let message = format!("--host takes one host, and `{pattern}` matches {count}");
                    return Err(Diagnostic::invalid(message));
                }
            },
            None if self.yaml => listing.nested()?,
            None if self.toml => listing.by_group()?,
            None => listing.flat()?,
        };
        if self.yaml {
            Ok(refit_value::yaml::dump(&data.into()))
        } else if self.toml {
            refit_value::toml::dump(&data)
        } else {
            json(&data.into())
        }
    }
}

fn json(value: &Value) -> Result<String, Diagnostic> {
    let mut text = Vec::new();
    let indent = serde_json::ser::PrettyFormatter::with_indent(b"    ");
    for_json(value)
        .serialize(&mut serde_json::Serializer::with_formatter(&mut text, indent))
        .map_err(|error| Diagnostic::invalid(format!("cannot write JSON: {error}")))?;
    Ok(String::from_utf8_lossy(&text).into_owned() + "\n")
}

/// Sorts keys, and marks what must not be read back as a template or as plain text.
fn for_json(value: &Value) -> Value {
    match value {
        Value::Vault(written) => map! { "__ansible_vault" => &written.text }.into(),
        Value::Str(text) if has_template_syntax(text) => map! { "__ansible_unsafe" => text }.into(),
        Value::List(items) => items.iter().map(for_json).collect(),
        Value::Map(map) => {
            let mut sorted: Map = map.iter().map(|(key, value)| (key, for_json(value))).collect();
            sorted.sort_by_cached_key(|key, _| key.json_key());
            sorted.into()
        }
        other => other.clone(),
    }
}
