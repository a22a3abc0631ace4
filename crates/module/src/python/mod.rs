//! Runs a module that refit lacks: ansible-core packs it on the jump host, and the node runs it.

mod job;
mod reply;

use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use refit_event::Stream;
use refit_host::{Attributes, Command};
use refit_python::Ansible;
use refit_value::map;
use refit_value::source::{Diagnostic, Problem};
use refit_value::{Map, Value};
use serde::Deserialize;

pub use self::job::conclude_job;
use super::definition::External;
use super::{Context, Failure, ModuleResult, Outcome, Purpose, Scratch};

/// A module that Ansible can find.
#[derive(Debug, Deserialize)]
pub struct Found {
    pub name: String,
    pub path: PathBuf,
    pub is_action: bool,
}

pub struct PythonModule {
    found: Found,
    ansible: Arc<Ansible>,
    inspected: OnceLock<Inspected>,
}

/// What ansible-core could tell from the module's source code.
#[derive(Deserialize)]
struct Inspected {
    secrets: Vec<String>,
    /// The parameters that the source declares to be text, and to be dicts.
    texts: Vec<String>,
    dicts: Vec<String>,
    interpreter_variable: String,
}

#[derive(Deserialize)]
struct Packed {
    /// Empty for a binary.
    interpreter: Vec<String>,
    /// In base64.
    program: String,
    /// For a module that reads them from a file. Any other has them inside `program`.
    arguments: Option<String>,
}

impl PythonModule {
    pub fn new(found: Found, ansible: &Arc<Ansible>) -> Self {
        Self { found, ansible: Arc::clone(ansible), inspected: OnceLock::new() }
    }
}

impl External for PythonModule {
    fn check_runnable(&self) -> Result<(), Diagnostic> {
        let Found { name, path, is_action: true, .. } = &self.found else { return Ok(()) };
        let message = format!(
            "`{name}` ({}) needs a Python action plugin, which refit cannot run",
            path.display()
        );
        Err(Diagnostic::new(Problem::MissingModule, message))
    }

    fn run(&self, arguments: &Map, cx: &Context<'_>) -> ModuleResult {
        self.check_runnable()?;
        let arguments = Value::from(arguments.clone());
        let (command, files) = stage(self.pack(&arguments, cx)?, cx)?;
        if cx.detached.is_some() {
            return job::start(command, files, cx);
        }
        let host = cx.host()?;
        let ticket = cx.journal.ticket(&host, Purpose::Task)?;
        if ticket.is_assumed_done {
            return Ok(Outcome::new(true));
        }
        let command = ticket.stamp(cx.in_task(command));
        let mut result = None;
        let ran = cx.logged(&self.found.name, |log| {
            let mut stdout = Vec::new();
            let ending = host.run(&command, &mut |stream, bytes| match stream {
                Stream::Stdout => stdout.extend_from_slice(bytes),
                Stream::Stderr => log(stream, bytes),
            });
            // The JSON is not logged, because it may hold secrets that are not known until it is
            // parsed.
            let (found, rest) = reply::split(&String::from_utf8_lossy(&stdout));
            if let Some(echo) =
                found.as_ref().and_then(|it| it.get("invocation")?.get("module_args"))
            {
                reply::learn_hidden(&arguments, echo, cx);
            }
            if !rest.trim().is_empty() {
                log(Stream::Stdout, rest.as_bytes());
            }
            result = found;
            ending
        })?;
        reply::conclude(result, ran, cx)
    }
}

impl PythonModule {
    fn pack(&self, arguments: &Value, cx: &Context<'_>) -> Result<Packed, Failure> {
        let Found { name, path, .. } = &self.found;
        let failure =
            |error: refit_python::Error| Failure::new(format!("cannot pack {name}: {error}"));
        let module = map! { "name" => name, "path" => path.as_path() };
        let inspected = if let Some(inspected) = self.inspected.get() {
            inspected
        } else {
            let inspected =
                self.ansible.request("modules.inspect", module.clone()).map_err(failure)?;
            self.inspected.get_or_init(|| inspected)
        };
        learn_named(arguments, &inspected.secrets, cx);
        let mut request = map! {
            "arguments" => inspected.with_texts(arguments, true),
            "interpreter" => cx.engine.target_variable(&inspected.interpreter_variable)?,
            "remote_tmp" => cx.engine.target_variable("ansible_remote_tmp")?
                .or_else(|| cx.config.remote_tmp.as_ref().map(Value::from)),
            "check" => cx.check,
            "diff" => cx.diff,
            "verbosity" => u32::from(cx.verbosity),
        };
        request.update(&module);
        self.ansible.request("modules.pack", request).map_err(failure)
    }
}

impl Inspected {
    /// Rendered text that looks like a list or dict has become one. This turns it back into the
    /// original text where the module declares a string. A top-level dict of unknown type is sent
    /// as text too, because Ansible converts that to a dict where it needs one.
    fn with_texts(&self, value: &Value, is_top: bool) -> Value {
        let entry = |(key, item): (&Value, &Value)| {
            let is_in = |names: &[String]| names.iter().any(|name| key.as_str() == Some(name));
            let wants_text =
                (is_in(&self.texts) || is_top && item.as_map().is_some()) && !is_in(&self.dicts);
            match item.spelling().filter(|_| wants_text) {
                Some(text) => (key.clone(), text.into()),
                None => (key.clone(), self.with_texts(item, false)),
            }
        };
        match value {
            Value::Map(map) => map.iter().map(entry).collect::<Map>().into(),
            Value::List(items) => items.iter().map(|item| self.with_texts(item, false)).collect(),
            other => other.clone(),
        }
    }
}

impl fmt::Debug for PythonModule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.found.fmt(f)
    }
}

/// Builds the command. A module that reads its arguments from a file also gets a private folder.
fn stage(packed: Packed, cx: &Context<'_>) -> Result<(Command, Option<Scratch>), Failure> {
    let program = BASE64_STANDARD.decode(packed.program);
    let program = program.map_err(|error| Failure::new(error.to_string()))?;
    let mut command = Command::new(packed.interpreter);
    let Some(arguments) = packed.arguments else {
        return Ok((Command { stdin: program, ..command }, None));
    };
    let folder = Scratch::new(cx, None, true)?;
    for (name, content) in [("module", program), ("arguments", arguments.into_bytes())] {
        let path = format!("{}/{name}", folder.path);
        cx.host()?.write(&path, content, Attributes::with_mode(0o700))?;
        command.argv.push(path);
    }
    Ok((command, Some(folder)))
}

fn learn_named(value: &Value, secrets: &[String], cx: &Context<'_>) {
    for (name, item) in value.one_or_many().iter().filter_map(Value::as_map).flat_map(Map::named) {
        if secrets.iter().any(|secret| secret == name) {
            cx.files.learn_secrets(item);
        } else {
            learn_named(item, secrets, cx);
        }
    }
}
