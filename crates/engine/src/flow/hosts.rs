//! The hosts of one batch, and the rules by which failures take them out of the play.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use refit_playbook::Task;
use refit_value::source::Diagnostic;

use super::halt::{Flow, Halt};
use super::member::{Enclosing, Member, MemberStatus, with_status};
use crate::resume::{FailedBy, HostJournal, Journal};
use crate::run::HostState;
use crate::variables::PlayState;

pub struct BatchHosts<'a> {
    play: &'a PlayState,
    /// Every host of the batch, including those that failed in an earlier play.
    pub all: &'a [Arc<HostState>],
    pub members: Vec<Member>,
    max_fail_percentage: Option<f64>,
    /// A failure has been fatal to other hosts too.
    had_fatal_failure: AtomicBool,
}

impl<'a> BatchHosts<'a> {
    pub fn new(
        play: &'a PlayState,
        all: &'a [Arc<HostState>],
        max_fail_percentage: Option<f64>,
        journal: &Arc<Journal>,
    ) -> Self {
        let members = all.iter().filter(|host| !host.is_lost());
        play.shared.write().hosts.start_batch(all);
        Self {
            play,
            all,
            members: members.map(|host| Member::new(host, journal)).collect(),
            max_fail_percentage,
            had_fatal_failure: AtomicBool::new(false),
        }
    }

    /// Takes the failed members out of the play, unless a `rescue` or an `always` is still to come.
    pub fn drop_failed(&self, members: &[&Member], enclosing: Enclosing) {
        if enclosing.rescue || enclosing.always {
            return;
        }
        let mut any_lost = false;
        for member in with_status(members, MemberStatus::Failed) {
            any_lost |= !std::mem::replace(&mut member.host.progress.lock().failed, true);
        }
        if any_lost {
            self.update_lists();
        }
    }

    /// Applies `any_errors_fatal` and `max_fail_percentage` after some of `members` have failed
    /// `task`.
    ///
    /// `is_new` says that the failure did not come from the journal. A new failure cannot take back
    /// what other hosts had finished before the run was resumed, so those hosts are spared.
    pub fn after_failure(
        &self,
        task: &Task,
        members: &[&Member],
        enclosing: Enclosing,
        is_fatal: bool,
        is_new: bool,
    ) -> Flow {
        let everyone = || self.members.iter().collect::<Vec<_>>();
        let fail_all = |members: &[&Member], enclosing| {
            let active = with_status(members, MemberStatus::Active).into_iter();
            active
                .filter(|member| !(is_new && member.journal.is_replaying()))
                .try_for_each(|member| member.fail(task, FailedBy::OtherHost, enclosing))
        };
        // Hosts that are elsewhere in the play cannot join this task's `rescue`.
        let affected = if is_fatal && !enclosing.rescue { everyone() } else { members.to_vec() };
        if is_fatal {
            self.had_fatal_failure.store(true, Ordering::Relaxed);
            fail_all(&affected, enclosing)?;
        }
        if !enclosing.rescue {
            // They leave `ansible_play_hosts` now, even if they still have an `always` to run.
            self.unlist(&with_status(&affected, MemberStatus::Failed));
        }
        self.drop_failed(members, enclosing);
        self.update_lists();

        let Some(most) = self.max_fail_percentage else { return Ok(()) };
        let failed =
            self.members.iter().filter(|member| member.host.progress.lock().failed).count();
        #[expect(clippy::cast_precision_loss, reason = "host counts are small")]
        let share = 100.0 * failed as f64 / self.all.len() as f64;
        if share > most {
            fail_all(&everyone(), Enclosing::default())?;
            return Err(Halt::TooManyFailed);
        }
        Ok(())
    }

    /// `meta: end_host`.
    pub fn end(&self, members: &[&Member]) {
        members.iter().for_each(|member| member.set_status(MemberStatus::Gone));
        self.unlist(members);
    }

    /// `meta: clear_host_errors`. A host that is in an `always` goes on after it. The others take
    /// part again from the next play on.
    pub fn clear_errors(&self, journal: &Arc<Journal>) -> Result<(), Diagnostic> {
        for member in &self.members {
            let mut state = member.state.lock();
            state.has_error = false;
            if state.status == MemberStatus::Failed {
                state.status = MemberStatus::Gone;
            }
        }
        for host in self.all {
            HostJournal::new(journal, &host.name).errors_cleared()?;
            let mut progress = host.progress.lock();
            (progress.failed, progress.unreachable) = (false, false);
            progress.failures.clear();
        }
        self.play.shared.write().hosts.bring_back_ended();
        Ok(())
    }

    /// Why the playbook has to end after this batch, if it has to.
    pub fn stopping_rule(&self) -> Option<&'static str> {
        let lost = self.members.iter().filter(|member| member.host.is_lost()).count();
        if self.had_fatal_failure.load(Ordering::Relaxed) && lost == self.members.len() {
            return Some("a failure was fatal to all hosts (any_errors_fatal, or a run_once task)");
        }
        (lost == self.all.len()).then_some("every host of the batch failed")
    }

    fn unlist(&self, members: &[&Member]) {
        self.play.shared.write().hosts.end(members.iter().map(|member| member.host.name.clone()));
    }

    fn update_lists(&self) {
        self.play.shared.write().hosts.refresh();
    }
}
