//! Jobs: tasks with `async` and `poll: 0`, which `async_status` asks about later.
//!
//! Each ends as a command that the node keeps under the job's id, so a later run finds it too.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, RandomState};

use parking_lot::{Condvar, Mutex};
use refit_host::{Command, Host};
use refit_value::{Map, Value, map};

use super::{Context, Failure, ModuleResult, Outcome, Purpose, Ticket};

pub use super::python::conclude_job as conclude;

/// The message of a job that ran past its `async`. Playbooks match on it.
pub const TIMED_OUT: &str = "Timeout exceeded";

/// How a module runs with `poll: 0`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detaching {
    /// It honours [`Context::detached`], and leaves a command on the node.
    OnNode,
    /// An action plugin gets [`Context::detached`], and may return a job's id or wait for its job.
    ByPlugin,
    /// The engine runs it on a thread of its own, and waits for that at the end of the run.
    InBackground,
    /// Ansible's action of that name refuses `async`.
    Refused,
}

/// What a job prints. The end of its id says which, since the node keeps nothing else.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobKind {
    Command = 1,
    /// A command with `strip_empty_ends: false`.
    UntrimmedCommand = 2,
    /// A module's result, as JSON.
    Module = 3,
}

impl JobKind {
    pub fn of(jid: &str) -> Self {
        match jid.rsplit_once('.') {
            Some((_, "2")) => Self::UntrimmedCommand,
            Some((_, "3")) => Self::Module,
            _ => Self::Command,
        }
    }

    /// An `ansible_job_id`, in Ansible's form.
    pub fn new_jid(self) -> String {
        format!("j{}.{}", RandomState::new().hash_one(0), self as u8)
    }
}

/// Starts a command that the task does not wait for, and returns the job's id.
pub fn start(cx: &Context<'_>, kind: JobKind, command: Command) -> Result<String, Failure> {
    let host = cx.host()?;
    let command = cx.job_folders.iter().fold(command, |command, it| cleaning_up(command, it));
    let ticket = cx.journal.ticket(&host, Purpose::Job(kind))?;
    host.start(&ticket.stamp(Command { timeout: cx.detached, ..cx.in_task(command) }))?;
    Ok(ticket.jid().to_owned())
}

/// Has the node remove the folder when the command ends.
pub(crate) fn cleaning_up(mut command: Command, folder: &str) -> Command {
    const SCRIPT: &str = r#"trap 'rm -rf -- "$0"' EXIT; trap 'exit 143' TERM; "$@""#;
    // Behind a shell, Python cannot be a server.
    command.inline_preamble();
    command.argv.splice(..0, ["/bin/sh", "-c", SCRIPT, folder].map(str::to_owned));
    command
}

/// The result of the task that started the job.
pub fn started(jid: &str) -> ModuleResult {
    Ok(Outcome::new(true).with_all(state(jid, false)))
}

pub fn state(jid: &str, finished: bool) -> Map {
    map! {
        "ansible_job_id" => jid, "results_file" => Ticket::job_id(jid),
        "started" => true, "finished" => finished,
    }
}

/// Has the node keep the result of a job that refit itself has done.
pub fn leave_result(host: &dyn Host, jid: &str, result: &Map) -> Result<(), Failure> {
    let stdin = serde_json::to_vec(result).map_err(|error| Failure::new(error.to_string()))?;
    Ok(host.start(&Command { id: Some(Ticket::job_id(jid)), stdin, ..Command::new(["cat"]) })?)
}

/// What only the run that started a job knows of it.
#[derive(Default)]
pub struct Jobs {
    known: Mutex<Known>,
    one_ended: Condvar,
}

/// All by `ansible_job_id`.
#[derive(Default)]
struct Known {
    /// The jobs that run in the background, each with its name for the user.
    running: BTreeMap<String, String>,
    /// A warning for each of them that failed, until a task asks about it.
    unseen_failures: BTreeMap<String, String>,
    /// The `cmd` of a command's result. No node keeps arguments, since they may be secrets.
    commands: HashMap<String, Value>,
    have_plays_ended: bool,
}

impl Jobs {
    pub fn note_command(&self, jid: &str, shown: Value) {
        self.known.lock().commands.insert(jid.to_owned(), shown);
    }

    pub fn command(&self, jid: &str) -> Option<Value> {
        self.known.lock().commands.get(jid).cloned()
    }

    pub fn begin(&self, jid: &str, name: String) {
        self.known.lock().running.insert(jid.to_owned(), name);
    }

    pub fn end(&self, jid: &str, failure: Option<String>) {
        let mut known = self.known.lock();
        known.running.remove(jid);
        known.unseen_failures.extend(failure.map(|failure| (jid.to_owned(), failure)));
        self.one_ended.notify_all();
    }

    /// Whether the job still runs in the background. If not, the task that asks gets its result.
    pub fn ask(&self, jid: &str) -> bool {
        let mut known = self.known.lock();
        known.unseen_failures.remove(jid);
        known.running.contains_key(jid)
    }

    pub fn note_end_of_plays(&self) {
        self.known.lock().have_plays_ended = true;
    }

    /// Then no task will use a job's work.
    pub fn have_plays_ended(&self) -> bool {
        self.known.lock().have_plays_ended
    }

    /// The names of the jobs that run in the background.
    pub fn running(&self) -> Vec<String> {
        self.known.lock().running.values().cloned().collect()
    }

    /// Waits for them all, and returns the failures that no task has seen.
    pub fn finish(&self) -> Vec<String> {
        let mut known = self.known.lock();
        self.one_ended.wait_while(&mut known, |known| !known.running.is_empty());
        std::mem::take(&mut known.unseen_failures).into_values().collect()
    }
}
