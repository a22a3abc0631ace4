//! One task on all of its hosts: which of them run it, and what each had done of it before.

use refit_event::{Status, Step};
use refit_module::Traits;
use refit_playbook::Task;
use refit_value::source::Diagnostic;

use super::decide::{SavedTask, decide};
use super::format::{Identity, TaskNote};
use super::host::{HostJournal, Origin};
use super::inputs::{InputDigests, has_lookup_answers};
use super::journal::Journal;
use super::stale::Seen;
use crate::report::Report;
use crate::variables::Scope;

pub struct TaskJournal<'a> {
    pub(super) journal: &'a Journal,
    pub(super) task: &'a Task,
    pub(super) identity: Identity,
    pub(super) digests: InputDigests<'a>,
    pub(super) placement: Placement,
    gathers_facts: bool,
    /// For a handler in a resumed run, the names and topics that notify it.
    notified_as: Vec<String>,
}

/// Where a task is in its play.
#[derive(Clone, Copy)]
pub struct Placement {
    /// One host runs it for all.
    pub once: bool,
    /// No host moves on while another is still at the task.
    pub in_lockstep: bool,
    /// A `rescue` takes on a host that fails it.
    pub has_rescue: bool,
}

impl<'a> TaskJournal<'a> {
    pub fn new(
        journal: &'a Journal,
        task: &'a Task,
        traits: &Traits,
        placement: Placement,
        notified_as: impl FnOnce() -> Vec<String>,
    ) -> Self {
        let may_be_notified_late = task.is_handler && journal.invocation > 0;
        Self {
            journal,
            task,
            identity: Identity::of(task, traits.only_computes()),
            digests: InputDigests::new(&journal.digests, placement.in_lockstep),
            placement,
            gathers_facts: traits.gathers_facts,
            notified_as: if may_be_notified_late { notified_as() } else { Vec::new() },
        }
    }

    /// Moves the hosts on to this task. Returns those that run it, each with what it had done of it
    /// before. Fails if the playbook has changed in a way that the user has to decide about.
    pub fn begin<'h, H: AsRef<HostJournal>>(
        &self,
        hosts: &[&'h H],
        scope: impl Fn(&H) -> Result<Scope, Diagnostic>,
    ) -> Result<Vec<(&'h H, SavedTask)>, Diagnostic> {
        let mut stuck = None;
        for host in hosts.iter().copied().map(H::as_ref) {
            if !host.begin_task()? {
                stuck = Some(&host.name);
            }
        }
        if let Some(host) = stuck {
            let message = format!(
                "the `rescue` or `always` of this task's block ran after {host} failed, so the \
                 block has to start again"
            );
            return Err(Diagnostic::invalid(message).help("resume once more"));
        }
        let chosen = self.placement.once.then(|| self.choose_runners(hosts)).transpose()?;
        let look_up = |host: &&'h H| {
            let saved = decide(
                self.journal,
                &self.identity,
                &self.digests,
                &self.notified_as,
                host.as_ref(),
                || scope(host),
            );
            Ok((*host, saved?))
        };
        chosen.as_deref().unwrap_or(hosts).iter().map(look_up).collect()
    }

    /// The task's number in the events. A resumed run reuses the number from the journal, so that
    /// the task's events stay together. If hosts disagree, one that has not finished decides.
    pub fn number<'s>(&self, saved: impl Iterator<Item = &'s SavedTask>) -> u64 {
        let known = saved.filter(|it| it.history.number > 0);
        let first = known.map(|it| (it.is_finished(), it.history.number)).min();
        first.map_or_else(|| self.journal.counters.next_task(), |(_, number)| number)
    }

    /// Call this with every report, new or saved, before acting on it. `sharers` get the result
    /// too.
    pub fn got_report<H: AsRef<HostJournal>>(
        &self,
        runner: &H,
        sharers: &[&H],
        saved: &SavedTask,
        report: &Report,
    ) {
        let (runner, now) = (runner.as_ref(), self.journal.invocation);
        if now == 0 {
            return;
        }
        let invocation = if saved.is_finished() { saved.history.finished_in } else { now };
        let only_computes = self.identity.only_computes;
        runner.got_result(Origin { invocation, only_computes });

        let step = Step::first(&report.summary.step.task, &runner.name);
        for sharer in sharers {
            sharer.as_ref().first_results.lock().add(self.task, &saved.history, &step);
        }
        if report.summary.status() != Status::Skipped {
            let had_failed = self.journal.past.lock().failed_once.contains(runner.name.as_str());
            self.journal.stale.lock().add(&Seen {
                task: self.task,
                host: &runner.name,
                invocation,
                had_failed,
                only_computes,
                gathers_facts: self.gathers_facts,
                has_old_answers: invocation < now && has_lookup_answers(&saved.history.inputs),
            });
        }
    }

    /// The hosts that run a `run_once` task. In a new run that is the first host.
    ///
    /// In a resumed run it is the host that ran the task before. If some hosts have started the
    /// task's block again, one of those also runs it, and the others keep the result that they had.
    fn choose_runners<'h, H: AsRef<HostJournal>>(
        &self,
        hosts: &[&'h H],
    ) -> Result<Vec<&'h H>, Diagnostic> {
        let restarted_in = |host: &H| host.as_ref().restarted_in();
        let mut hosts = hosts.to_vec();
        hosts.sort_by_cached_key(|host| restarted_in(host));
        let groups: Vec<_> = hosts.chunk_by(|a, b| restarted_in(a) == restarted_in(b)).collect();
        let mut runners = Vec::new();
        for (index, group) in groups.iter().enumerate() {
            let is_last = index + 1 == groups.len();
            // The first host may have failed before this task and be back now, so it is the last
            // choice.
            let find = |test: fn(&HostJournal) -> bool| group.iter().find(|it| test(it.as_ref()));
            let runner = find(has_begun)
                .or_else(|| {
                    find(HostJournal::is_replaying)
                        .filter(|it| self.inherit(it.as_ref()) || is_last)
                })
                .or(group.first().filter(|_| is_last));
            runners.extend(runner.copied());
        }
        if self.task.is_handler {
            self.add_late_notifier(&hosts, &mut runners);
        }
        // The check for rollbacks has to know which tasks others ran for a host inside a block.
        for host in hosts.iter().copied().map(H::as_ref).filter(|host| host.is_in_block()) {
            let own = runners.iter().rfind(|runner| restarted_in(runner) <= host.restarted_in());
            let runner = own.or(runners.first()).copied().map(H::as_ref);
            if let Some(runner) = runner.filter(|runner| runner.name != host.name) {
                let note =
                    TaskNote::Shared { host: runner.name.to_string(), ordinal: runner.ordinal() };
                host.note(host.ordinal(), note)?;
            }
        }
        Ok(runners)
    }

    /// A `run_once` handler runs once more if a resumed host has notified it since it ran.
    fn add_late_notifier<'h, H: AsRef<HostJournal>>(
        &self,
        hosts: &[&'h H],
        runners: &mut Vec<&'h H>,
    ) {
        let add = |runners: &mut Vec<&'h H>, host: &'h H| {
            if !runners.iter().any(|runner| runner.as_ref().name == host.as_ref().name) {
                runners.push(host);
            }
        };
        hosts.iter().filter(|host| has_begun(host.as_ref())).for_each(|host| add(runners, host));
        let began_in = |runner: &&H| {
            let runner = runner.as_ref();
            runner.history(|it| Some(it.tasks.get(&runner.ordinal())?.began_in))?
        };
        // `None` if a runner starts the handler now, after every notification.
        let began: Option<Vec<_>> = runners.iter().map(began_in).collect();
        let Some(since) = began.and_then(|all| all.into_iter().max()) else { return };
        let is_late = |host: &HostJournal| {
            !host.is_replaying() && host.has_notified_since(&self.notified_as, since, false)
        };
        if let Some(host) = hosts.iter().find(|host| is_late(host.as_ref())) {
            add(runners, host);
        }
    }

    /// Gives `heir` the result of a `run_once` task whose runner has left the play or has gone back
    /// since. Returns whether there is such a result.
    fn inherit(&self, heir: &HostJournal) -> bool {
        self.journal.past.lock().inherit(&heir.name, heir.ordinal(), &self.identity)
    }
}

/// Whether this very host had begun its current task before the run was resumed.
fn has_begun(host: &HostJournal) -> bool {
    host.history(|history| history.has_begun(host.ordinal())).unwrap_or(false)
}
