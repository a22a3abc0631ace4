use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{env, thread};

use refit_config::schedule::{Postponement, Timetable};
use refit_event::screen;
use refit_host::Command;
use refit_module::{Cause, Context, Failure, Module, ModuleResult, Outcome, Params, Ran};
use rustix::termios::{QueueSelector, tcflush};

use super::session::Session;
use crate::upgrade::{Gate, HopGate, Opener};

/// How soon a wait notices Ctrl-C.
const TICK: Duration = Duration::from_millis(100);
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// The shell's exit codes for a program that cannot be run or is not there.
const NOT_STARTED: [i32; 2] = [126, 127];
const MOST_QUOTED_LINES: usize = 5;

/// Holds the upgrade at a gate of the current hop, if that gate is due, until it is approved or its
/// command succeeds. If no person approves, the run ends with exit code 15.
#[derive(Params)]
pub struct PassGate {
    /// Which gate.
    name: Gate,
}

refit_module::register!(PassGate);

impl Module for PassGate {
    const NAMES: &[&str] = &["refit.k8s.gate"];
    const SUPPORTS_CHECK: bool = false;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        session.confirm_lease()?;
        let Some(gate) = session.upgrade()?.reach_gate(session.api(), self.name)? else {
            return Ok(Outcome::unchanged());
        };
        let gates = session.upgrade()?.gates.clone();
        let how = match gates.opener(self.name) {
            _ if gates.is_approved(gate) => Some(gate.approval()),
            Opener::Person => ask(cx, gate)?.then(|| "an answer on the terminal".to_owned()),
            Opener::Command { line, timeout } => {
                try_command(cx, gate, line, *timeout)?.then(|| "its command".to_owned())
            }
        };
        let Some(how) = how else {
            hold(cx, gate);
            return Ok(Outcome::unchanged());
        };
        // The wait may have been long.
        session.confirm_lease()?;
        session.upgrade()?.pass_gate(session.api(), gate)?;
        cx.progress(&format!("{} was opened by {how}", gate.describe()));
        Ok(Outcome::unchanged())
    }
}

/// Lets no further task start.
fn hold(cx: &Context<'_>, gate: HopGate) {
    let reason = if cx.engine.is_interrupted() {
        format!("{} is still closed", gate.describe())
    } else {
        format!("{} is closed; -e {} opens it", gate.describe(), gate.approval())
    };
    cx.run_state::<Timetable>().stop(Postponement::Gate(reason));
}

/// Whether a person at the terminal says yes.
fn ask(cx: &Context<'_>, gate: HopGate) -> Result<bool, Failure> {
    if !io::stdin().is_terminal() {
        return Ok(false);
    }
    cx.progress(&format!("waiting for an answer at {}", gate.describe()));
    let answered = screen::ask(|| -> io::Result<bool> {
        // What was typed while the nodes were upgraded is no answer to this question.
        tcflush(io::stdin(), QueueSelector::IFlush)?;
        loop {
            write!(io::stderr(), "Go on past {}? (yes/no) ", gate.describe())?;
            let Some(line) = read_line(cx) else { return Ok(false) };
            match line.trim().to_lowercase().as_str() {
                "yes" | "y" => return Ok(true),
                "no" | "n" => return Ok(false),
                _ => {}
            }
        }
    });
    answered.map_err(|error| Failure::new(format!("cannot ask on the terminal: {error}")))
}

/// `None` at the end of the input, or after Ctrl-C. A signal does not end a read, hence the thread.
fn read_line(cx: &Context<'_>) -> Option<String> {
    let (sender, lines) = mpsc::channel();
    thread::spawn(move || sender.send(io::stdin().lines().next()?.ok()?).ok());
    while !cx.engine.is_interrupted() {
        match lines.recv_timeout(TICK) {
            Err(RecvTimeoutError::Timeout) => {}
            line => return line.ok(),
        }
    }
    None
}

/// Whether the command succeeded before Ctrl-C. Fails if time runs out first.
fn try_command(
    cx: &Context<'_>,
    gate: HopGate,
    line: &str,
    timeout: Duration,
) -> Result<bool, Failure> {
    let jump_host = cx.connect("localhost")?;
    let folder = env::current_dir()
        .map_err(|error| Failure::new(format!("cannot find the working folder: {error}")))?;
    let variables = [("REFIT_GATE", gate.gate.to_string()), ("REFIT_HOP", gate.hop.to_string())];
    let command = Command {
        env: variables.map(|(name, value)| (name.to_owned(), value)).into(),
        cwd: Some(folder.to_string_lossy().into_owned()),
        ..Command::shell(line)
    };
    let shown = cx.command_line(&command.argv);
    cx.progress(&format!("waiting at {} until its command succeeds", gate.describe()));

    let deadline = Instant::now() + timeout;
    let time_left = || deadline.saturating_duration_since(Instant::now());
    let (mut pause, mut last) = (FIRST_PAUSE, None);
    loop {
        let attempt = cx.in_task(Command { timeout: Some(time_left()), ..command.clone() });
        match cx.logged(&shown, |output| jump_host.run(&attempt, output)) {
            Ok(ran) if ran.exit.success() => return Ok(true),
            _ if cx.engine.is_interrupted() => return Ok(false),
            Ok(ran) if NOT_STARTED.contains(&ran.exit.rc()) => {
                return Err(stays_closed(gate, "could not be started", Some(&ran)));
            }
            Ok(ran) => last = Some(ran),
            Err(failure) if matches!(failure.cause, Cause::TimedOut) => break,
            Err(failure) => return Err(failure),
        }
        if time_left() <= FIRST_PAUSE {
            break;
        }
        // Near the end the pauses shrink, which leaves the last tries time to run.
        let next_try = Instant::now() + pause.min(time_left() / 2);
        while Instant::now() < next_try {
            if cx.engine.is_interrupted() {
                return Ok(false);
            }
            thread::sleep(TICK);
        }
        pause = LONGEST_PAUSE.min(pause * 2);
    }
    let problem = format!("did not succeed within {} s", timeout.as_secs_f64());
    Err(stays_closed(gate, &problem, last.as_ref()))
}

/// `last` is the last try that ran to its end.
fn stays_closed(gate: HopGate, problem: &str, last: Option<&Ran>) -> Failure {
    let mut lines = vec![format!("the command of {} {problem}", gate.describe())];
    if let Some(ran) = last {
        let output = if ran.stderr.trim().is_empty() { &ran.stdout } else { &ran.stderr };
        let printed: Vec<_> = output.trim().lines().collect();
        let quoted = &printed[printed.len().saturating_sub(MOST_QUOTED_LINES)..];
        lines.push(format!("- it exited with {}", ran.exit.rc()));
        lines.extend(quoted.iter().map(|line| format!("  {line}")));
    }
    lines.push(format!(
        "To fix: remove the cause and run again, or pass the gate with -e {}",
        gate.approval()
    ));
    Failure::new(lines.join("\n"))
}
