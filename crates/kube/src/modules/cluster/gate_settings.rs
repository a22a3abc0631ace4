//! Reads the variables `upgrade_gate` and `upgrade_approve`.

use std::time::Duration;

use refit_module::{Context, Failure, FromParam, Params};
use refit_value::{Map, Value};

use crate::modules::settings;
use crate::upgrade::{APPROVAL_VARIABLE, Gate, Gates, Opener, Upgrade};

const ASK: &str = "ask";

#[derive(Params)]
pub struct GateSettings {
    /// For `after_control_plane` and `after_first_worker`: `ask`, or a dict of `command` and
    /// `timeout`. A name, or a list of names, stands for gates that ask.
    gate: Option<Value>,
    /// The gates that are approved, each with its hop, as in `after_control_plane@1.33.4`.
    approve: Vec<String>,
}

#[derive(Params)]
struct GateCommand {
    command: Value,
    #[param(default = 600)]
    timeout: Duration,
}

impl GateSettings {
    pub fn read(&self) -> Result<Gates, Failure> {
        let mut gates = Gates::default();
        for (name, value) in self.gate.as_ref().map(by_name).unwrap_or_default() {
            let gate = (name.to_string().trim().parse::<Gate>())
                .map_err(|error| Failure::new(format!("upgrade_gate: {error}")))?;
            gates.openers.insert(gate, opener(&format!("upgrade_gate.{gate}"), &value)?);
        }
        for text in &self.approve {
            let refused = |error| Failure::new(format!("{APPROVAL_VARIABLE}: {error}"));
            gates.approvals.insert(text.trim().parse().map_err(refused)?);
        }
        Ok(gates)
    }
}

fn by_name(variable: &Value) -> Map {
    // `-e NAME={...}` gives text.
    let written = variable.as_str().and_then(|text| Value::from_json(text).ok());
    let variable = written.as_ref().unwrap_or(variable);
    if let Some(gates) = variable.as_map() {
        return gates.clone();
    }
    if variable.to_bool() == Some(false) {
        return Map::new();
    }
    let names = Vec::<String>::from_param(variable).unwrap_or_else(|| vec![variable.to_string()]);
    names.into_iter().map(|name| (name, ASK)).collect()
}

fn opener(variable: &str, value: &Value) -> Result<Opener, Failure> {
    if value.as_str() == Some(ASK) {
        return Ok(Opener::Person);
    }
    let Some(fields) = value.as_map() else {
        let problem = "must be `ask`, or a dict with `command` and perhaps `timeout`";
        return Err(Failure::new(format!("{variable} {problem}, not {}", value.repr())));
    };
    let GateCommand { command, timeout } = settings::of_variable(variable, fields.clone())?;
    // An empty line succeeds, and would open the gate.
    let line = command.as_str().filter(|line| !line.trim().is_empty()).ok_or_else(|| {
        Failure::new(format!("{variable}: `command` must be a line for the shell"))
    })?;
    if timeout.is_zero() {
        return Err(Failure::new(format!("{variable}: `timeout` must be above zero")));
    }
    Ok(Opener::Command { line: line.to_owned(), timeout })
}

/// Only a warning, since a pipeline may still hold the approval of an earlier upgrade.
pub fn warn_of_idle_approvals(cx: &Context<'_>, upgrade: &Upgrade) {
    for &approved in &upgrade.gates.approvals {
        if !upgrade.is_gate_due(approved) && !upgrade.record.has_passed(approved) {
            cx.warn(format!("{} opens nothing: this run has no such gate", approved.approval()));
        }
    }
}
