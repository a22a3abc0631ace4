//! What `command` and `shell` have in common.

use std::time::SystemTime;

use chrono::{DateTime, Local};
use refit_host::{Command, FileError, HostError};
use refit_module::job::{self, JobKind};
use refit_module::{Context, Failure, ModuleResult, Outcome, Params, Purpose, Ran};
use refit_value::bytes::from_text;
use refit_value::map;
use refit_value::{Map, Value};

use super::guards::{Guards, cannot_enter};

#[derive(Params)]
pub struct Execution {
    /// The command, written after the module's name.
    #[param(name = "_raw_params")]
    free_form: Option<String>,
    /// The command.
    cmd: Option<String>,
    #[param(flatten)]
    guards: Guards,
    /// The command's input.
    stdin: Option<String>,
    /// End the input with a newline.
    #[param(default = true)]
    stdin_add_newline: bool,
    /// Remove newlines from the end of `stdout` and `stderr`.
    #[param(default = true)]
    strip_empty_ends: bool,
}

impl Execution {
    pub fn line(&self) -> Option<&str> {
        [&self.free_form, &self.cmd]
            .into_iter()
            .flatten()
            .map(String::as_str)
            .find(|line| !line.trim().is_empty())
    }

    /// `shown` is the result's `cmd`.
    pub fn run(self, cx: &Context<'_>, argv: Vec<String>, shown: Value) -> ModuleResult {
        let mut blank = map! {
            "cmd" => shown.clone(), "rc" => 0, "msg" => "",
            "start" => Value::Null, "end" => Value::Null, "delta" => Value::Null,
        };
        blank.extend(no_output());
        if let Some((pattern, state)) = self.guards.objection(cx)? {
            let stdout = format!("skipped, since {pattern} {state}");
            let message = format!(
                "{} not run command since '{pattern}' {state}",
                if cx.check { "Would" } else { "Did" }
            );
            let values = blank
                .with("msg", message)
                .with("stdout_lines", vec![stdout.clone()])
                .with("stdout", stdout);
            return Ok(Outcome::unchanged().with_all(values));
        }
        if cx.check {
            let changed = self.guards.can_foresee();
            let outcome = Outcome { skipped: !changed, ..Outcome::new(changed) }.with_all(blank);
            return Ok(outcome.with("msg", "Command would have run if not in check mode"));
        }
        let mut stdin = from_text(&self.stdin.unwrap_or_default());
        stdin.extend((self.stdin_add_newline && !stdin.is_empty()).then_some(b'\n'));
        let command = Command { cwd: self.guards.folder(cx)?, stdin, ..Command::new(argv) };
        if cx.detached.is_some() {
            Context::require_utf8_arguments(&command)?;
            let kind =
                if self.strip_empty_ends { JobKind::Command } else { JobKind::UntrimmedCommand };
            let jid = job::start(cx, kind, command)?;
            cx.engine.jobs().note_command(&jid, shown);
            return job::started(&jid);
        }
        let ran = launch(cx, &cx.command_line(&command.argv), command)
            .map_err(|failure| failure.with("cmd", shown.clone()))?;
        let mut values = timed(&ran).with("cmd", shown);
        if !self.strip_empty_ends {
            values.extend(ran.untrimmed_values());
        }
        conclude(&ran, values)
    }
}

/// Runs the command. One that cannot start has its `errno` as `rc`.
pub fn launch(cx: &Context<'_>, line: &str, command: Command) -> Result<Ran, Failure> {
    let host = cx.host()?;
    let command = cx.once(&host, Purpose::Task, command)?;
    let mut refusal = None;
    let ran = cx.change(|| {
        cx.logged_for_result(line, |output| {
            host.run(&command, output).inspect_err(|error| {
                if let HostError::File(error) = error {
                    refusal = Some(error.clone());
                }
            })
        })
    });
    let failure = match refusal {
        None => return ran?.ok_or_else(|| Failure::new("check mode runs no command")),
        Some(error) if command.cwd.as_ref() == Some(&error.path) => {
            cannot_enter(&error.path, &error.message)
        }
        Some(error) => not_started(&error),
    };
    Err(failure.with("changed", false).with_all(no_output()))
}

pub fn no_command(parameters: &str) -> Failure {
    Failure::new(format!(
        "no command given; one of the following is required: free-form text, {parameters}"
    ))
    .with("rc", 256)
}

fn not_started(error: &FileError) -> Failure {
    Failure::new(format!("Error executing command: {error}")).with("rc", error.errno.unwrap_or(1))
}

pub fn no_output() -> Map {
    let none = Vec::<Value>::new;
    map! { "stdout" => "", "stderr" => "", "stdout_lines" => none(), "stderr_lines" => none() }
}

/// The command's values with `start`, `end` and `delta`.
pub fn timed(ran: &Ran) -> Map {
    let taken = ran.exit.ended.duration_since(ran.exit.started).unwrap_or_default();
    let (seconds, micros) = (taken.as_secs(), taken.subsec_micros());
    let delta =
        format!("{}:{:02}:{:02}.{micros:06}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    let times = map! { "start" => clock(ran.exit.started), "end" => clock(ran.exit.ended), "delta" => delta };
    let mut values = ran.values().with("msg", "");
    values.extend(times);
    values
}

fn clock(time: SystemTime) -> Option<String> {
    let micros = time.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_micros();
    let time = DateTime::from_timestamp_micros(
        u64::try_from(micros).ok().filter(|micros| *micros < 1 << 57)?.cast_signed(),
    )?;
    Some(time.with_timezone(&Local).format("%F %T%.6f").to_string())
}

/// A command always counts as a change, and fails unless it exits with 0.
pub fn conclude(ran: &Ran, mut values: Map) -> ModuleResult {
    if ran.exit.success() {
        return Ok(Outcome::new(true).with_all(values));
    }
    values.take("msg");
    Err(Failure::new("non-zero return code").with("changed", true).with_all(values))
}
