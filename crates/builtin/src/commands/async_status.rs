use refit_host::{Command, HostError, Job};
use refit_module::{
    Choice, Context, Failure, Module, ModuleResult, Outcome, Params, Purpose, Ticket,
};
use refit_value::Map;
use refit_value::map;

use super::execution::{conclude, no_output, timed};

/// Asks about a command that was started with `async` and `poll: 0`, by this run or an earlier one.
#[derive(Params)]
pub struct AsyncStatus {
    /// The `ansible_job_id` that the task returned.
    jid: String,
    /// `cleanup` makes the node forget the job.
    #[param(default = "status")]
    mode: Mode,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Mode {
    Status,
    Cleanup,
}

refit_module::register!(AsyncStatus);

impl Module for AsyncStatus {
    const NAMES: &[&str] = &["ansible.builtin.async_status"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let (host, id) = (cx.host()?, Ticket::job_id(&self.jid));
        let mut unfinished = None;
        let ran =
            cx.logged(&format!("job {}", self.jid), |output| match host.job(&id, output)? {
                Job::Finished(exit) => Ok(exit),
                job => {
                    unfinished = Some(job);
                    Err(HostError::UnknownOutcome { reason: "the job has not ended".into() })
                }
            });
        let state = |finished| state(&self.jid, finished);
        match (unfinished, self.mode) {
            (Some(Job::Absent), _) => Err(Failure::new("could not find job").with_all(state(true))),
            (_, Mode::Cleanup) => {
                host.acknowledge(&id);
                Ok(Outcome::unchanged()
                    .with("ansible_job_id", self.jid.as_str())
                    .with("erased", id))
            }
            (Some(_), Mode::Status) => {
                Ok(Outcome::unchanged().with_all(state(false)).with_all(no_output()))
            }
            (None, Mode::Status) => {
                let ran = ran.map_err(|failure| failure.with_all(state(true)))?;
                let mut values = timed(&ran);
                values.extend(state(true));
                conclude(&ran, values)
            }
        }
    }
}

/// Starts a job that the task does not wait for.
pub fn start(cx: &Context<'_>, command: Command) -> ModuleResult {
    let host = cx.host()?;
    let ticket = cx.journal.ticket(&host, Purpose::Job)?;
    let command = ticket.stamp(Command { timeout: cx.detached, ..cx.in_task(command) });
    cx.change(|| Ok(host.start(&command)?))?;
    Ok(Outcome::new(true).with_all(state(ticket.jid(), false)))
}

fn state(jid: &str, finished: bool) -> Map {
    map! { "ansible_job_id" => jid, "results_file" => Ticket::job_id(jid), "started" => true, "finished" => finished }
}
