use std::path::Path;

use refit_config::Config;
use refit_config::vault::Files;
use refit_event::Event;
use refit_playbook::parse_key_values;
use refit_value::source::{Diagnostic, Source};
use refit_value::yaml;
use refit_value::{Map, Value};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct VariableFlags {
    /// Variables that outrank all others: key=value, YAML or JSON, or @FILE. May be repeated
    #[arg(short, long, value_name = "VARS")]
    pub extra_vars: Vec<String>,
}

impl VariableFlags {
    pub fn load(&self, files: &Files, config: &Config) -> Result<Map, Diagnostic> {
        let mut all = Map::new();
        for (index, text) in self.extra_vars.iter().enumerate() {
            let variables = match text.strip_prefix('@') {
                Some(path) => files.variables(Path::new(path))?,
                None => inline(text, files).map_err(|error| {
                    // The text may hold a secret that the masker cannot know yet, so it is not quoted.
                    Diagnostic::invalid(format!(
                        "cannot read --extra-vars number {}: {error}",
                        index + 1
                    ))
                })?,
            };
            config.hash_behaviour.combine(&mut all, &variables);
        }
        Ok(all)
    }
}

fn inline(text: &str, files: &Files) -> Result<Map, Diagnostic> {
    if text.starts_with(['/', '.']) {
        return Err(Diagnostic::invalid("the name of a file needs `@` in front"));
    }
    if !text.starts_with(['{', '[']) {
        let variables = parse_key_values(text, false, None)?;
        if variables.contains_key(refit_playbook::FREE_FORM) {
            let warning = Diagnostic::warning(
                "--extra-vars has words that are no key=value pair, and they are left out",
            );
            warn([warning.help("quote a value that has spaces: -e \"key='a b'\"")], files);
        }
        for (name, value) in variables.named() {
            warn(yaml::doubt(name, &value.to_string(), value), files);
        }
        return Ok(variables);
    }
    let mut warnings = Vec::new();
    let document = yaml::load(&Source::new("<extra-vars>", text), &mut warnings)?;
    warn(warnings, files);
    match document.to_value() {
        Value::Map(variables) => Ok(Map::clone(&variables)),
        other => {
            Err(Diagnostic::invalid(format!("it must be a mapping, not a {}", other.type_name())))
        }
    }
}

/// Without the position, whose line could show a secret.
fn warn(warnings: impl IntoIterator<Item = Diagnostic>, files: &Files) {
    for warning in warnings {
        files.sink().emit(Event::Diagnostic(&Diagnostic { position: None, ..warning }));
    }
}
