//! Downloads that begin in the background, while the play does something else.
//!
//! A head start decides nothing. The play runs the same module again afterwards, which finds the
//! work done, or else does the rest and reports what is wrong.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use refit_host::Job;
use refit_module::{
    Cause, Context, Failure, Module, ModuleResult, Outcome, Params, RunScoped, Ticket,
};
use refit_value::{Map, map};

const POLL: Duration = Duration::from_millis(20);
/// Hundreds of hosts may be queued at once.
const QUEUE_POLL: Duration = Duration::from_millis(250);

/// Runs a module that is safe to repeat, and does not fail if it does. Give the task `async` and
/// `poll: 0`.
#[derive(Params)]
pub struct HeadStart {
    /// The module's name.
    module: String,
    /// Its arguments.
    arguments: Map,
    /// How many hosts may be at it at once. `forks` alone does not limit jobs.
    #[param(required)]
    forks: usize,
}

#[derive(Default)]
struct UnderWay(AtomicUsize);

impl RunScoped for UnderWay {}

refit_module::register!(HeadStart);

impl Module for HeadStart {
    const NAMES: &[&str] = &["refit.k8s.head_start"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let under_way = cx.run_state::<UnderWay>();
        let one_more = |count: usize| (count < self.forks.max(1)).then_some(count + 1);
        loop {
            if cx.engine.is_interrupted() || cx.engine.jobs().have_plays_ended() {
                return Ok(Outcome::unchanged());
            }
            if under_way.0.fetch_update(Ordering::SeqCst, Ordering::SeqCst, one_more).is_ok() {
                break;
            }
            cx.sleep(QUEUE_POLL)?;
        }
        let result = cx.call_module(&self.module, &self.arguments);
        under_way.0.fetch_sub(1, Ordering::SeqCst);
        Ok(Outcome::new(cx.changed()).with_some("error", result.err().map(|it| it.message)))
    }
}

/// Waits for a head start, and counts as changed if that changed anything.
#[derive(Params)]
pub struct HeadStartWait {
    /// The `ansible_job_id` that its task returned.
    jid: String,
}

refit_module::register!(HeadStartWait);

impl Module for HeadStartWait {
    const NAMES: &[&str] = &["refit.k8s.head_start_wait"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        while cx.engine.jobs().ask(&self.jid) {
            cx.sleep(POLL)?;
        }
        let (host, id) = (cx.host()?, Ticket::job_id(&self.jid));
        // The job's result reaches the node a moment after the job has ended.
        while let Job::Running = host.job(&id, &mut |_, _| {})? {
            cx.sleep(POLL)?;
        }
        let result = cx.call_module("ansible.builtin.async_status", &map! { "jid" => self.jid });
        host.acknowledge(&id);
        match result {
            // A node with a full disk cannot keep the result, and the next task says so.
            Err(Failure { cause: Cause::Failed, .. }) => Ok(Outcome::unchanged()),
            result => {
                let Outcome { changed, values, .. } = result?;
                Ok(Outcome::new(changed).with_some("error", values.get("error").cloned()))
            }
        }
    }
}
