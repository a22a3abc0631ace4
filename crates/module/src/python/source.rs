//! What a module's source code says about its parameters and its interpreter.

use refit_value::{Map, Value, map};
use serde::Deserialize;

use crate::{Context, Failure};

#[derive(Deserialize)]
pub struct Source {
    secrets: Vec<String>,
    /// The parameters that the source declares to be text, and to be dicts.
    texts: Vec<String>,
    dicts: Vec<String>,
    interpreter: Interpreter,
    /// The `_ansible_` arguments that are the same for every task.
    settings: Map,
}

#[derive(Deserialize)]
struct Interpreter {
    /// The variable that names it, such as `ansible_python_interpreter`.
    variable: String,
    default: String,
    /// For Python: the command that stands for `auto`.
    discovery: Option<Vec<String>>,
    /// The rest of the `#!` line.
    flags: Vec<String>,
}

impl Source {
    /// The start of the command line that runs the module on the task's host.
    pub fn interpreter(&self, cx: &Context<'_>) -> Result<Vec<String>, Failure> {
        let Interpreter { variable, default, discovery, flags } = &self.interpreter;
        let chosen = cx.engine.target_variable(variable)?.filter(Value::is_truthy);
        let chosen = chosen.map_or_else(|| default.clone(), |chosen| chosen.to_string());
        let words = match discovery {
            Some(discovery) if chosen.starts_with("auto") => discovery.clone(),
            _ => shlex::split(&chosen).ok_or_else(|| {
                Failure::new(format!("{variable} has a quote that is not closed: {chosen}"))
            })?,
        };
        Ok([words, flags.clone()].concat())
    }

    /// The task's arguments as the module gets them, with Ansible's own.
    pub fn arguments(&self, given: &Map, cx: &Context<'_>) -> Result<Map, Failure> {
        let remote_tmp = cx.engine.target_variable("ansible_remote_tmp")?.filter(Value::is_truthy);
        let remote_tmp = remote_tmp.or_else(|| cx.config.remote_tmp.as_ref().map(Value::from));
        let mut arguments = self.with_texts(given, true);
        arguments.update(&self.settings);
        arguments.update(&map! {
            "_ansible_check_mode" => cx.check,
            "_ansible_diff" => cx.diff,
            "_ansible_verbosity" => u32::from(cx.verbosity),
            "_ansible_remote_tmp" => remote_tmp.unwrap_or_else(|| "~/.ansible/tmp".into()),
        });
        Ok(arguments)
    }

    pub fn learn_secrets(&self, arguments: &Map, cx: &Context<'_>) {
        for (name, item) in arguments.named() {
            if self.secrets.iter().any(|secret| secret == name) {
                cx.files.learn_secrets(item);
            } else {
                let inner = item.one_or_many().iter().filter_map(Value::as_map);
                inner.for_each(|inner| self.learn_secrets(inner, cx));
            }
        }
    }

    /// Rendered text that looks like a list or dict has become one. This turns it back into the
    /// original text where the module declares a string. A top-level dict of unknown type is sent
    /// as text too, because Ansible converts that to a dict where it needs one.
    fn with_texts(&self, map: &Map, is_top: bool) -> Map {
        let entry = |(key, item): (&Value, &Value)| {
            let is_in = |names: &[String]| names.iter().any(|name| key.as_str() == Some(name));
            let wants_text =
                (is_in(&self.texts) || is_top && item.as_map().is_some()) && !is_in(&self.dicts);
            match item.spelling().filter(|_| wants_text) {
                Some(text) => (key.clone(), text.into()),
                None => (key.clone(), self.with_inner_texts(item)),
            }
        };
        map.iter().map(entry).collect()
    }

    fn with_inner_texts(&self, value: &Value) -> Value {
        match value {
            Value::Map(map) => self.with_texts(map, false).into(),
            Value::List(items) => items.iter().map(|item| self.with_inner_texts(item)).collect(),
            other => other.clone(),
        }
    }
}
