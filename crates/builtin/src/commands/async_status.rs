use refit_event::Stream;
use refit_host::{HostError, Job};
use refit_module::job::{self, JobKind};
use refit_module::{
    Cause, Choice, Context, Detaching, Failure, Module, ModuleResult, Outcome, Params, Ran, Ticket,
};

use super::execution::{conclude, no_output, timed};

/// Asks about a task that was started with `async` and `poll: 0`, by this run or an earlier one.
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
    const DETACHING: Detaching = Detaching::Refused;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let (host, id) = (cx.host()?, Ticket::job_id(&self.jid));
        let is_module = JobKind::of(&self.jid) == JobKind::Module;
        let is_in_background = cx.engine.jobs().ask(&self.jid);
        let (mut unfinished, mut reply) = (None, Vec::new());
        let ran = cx.logged(&format!("job {}", self.jid), |log| {
            // A module's JSON is not logged, because it may hold secrets.
            let mut output = |stream: Stream, bytes: &[u8]| match stream {
                Stream::Stdout if is_module => reply.extend_from_slice(bytes),
                _ => log(stream, bytes),
            };
            let found = if is_in_background { Job::Running } else { host.job(&id, &mut output)? };
            if let Job::Finished(exit) = found {
                return Ok(exit);
            }
            unfinished = Some(found);
            Err(HostError::UnknownOutcome { reason: "the job has not ended".into() })
        });
        let state = |finished| job::state(&self.jid, finished);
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
                let mut result =
                    ran.map_err(past_limit).and_then(|ran| self.result(ran, &reply, cx));
                let values = match &mut result {
                    Ok(outcome) => &mut outcome.values,
                    Err(failure) => &mut *failure.values,
                };
                values.extend(state(true));
                for (name, empty) in no_output().iter() {
                    values.entry(name.clone()).or_insert_with(|| empty.clone());
                }
                result
            }
        }
    }
}

impl AsyncStatus {
    fn result(&self, ran: Ran, reply: &[u8], cx: &Context<'_>) -> ModuleResult {
        let mut values = match JobKind::of(&self.jid) {
            JobKind::Module => return job::conclude(reply, ran, cx),
            JobKind::Command => timed(&ran),
            JobKind::UntrimmedCommand => {
                let mut values = timed(&ran);
                values.extend(ran.untrimmed_values());
                values
            }
        };
        values.extend(cx.engine.jobs().command(&self.jid).map(|shown| ("cmd".into(), shown)));
        conclude(&ran, values)
    }
}

/// The job's limit is not the task's own, so `until` and `failed_when` judge it as any failure.
fn past_limit(failure: Failure) -> Failure {
    match failure.cause {
        Cause::TimedOut => Failure::new(job::TIMED_OUT).with_all(*failure.values),
        _ => failure,
    }
}
