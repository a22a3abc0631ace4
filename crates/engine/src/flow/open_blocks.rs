//! What the journal has to know about blocks with a `rescue` or an `always`. Those may undo the
//! block's work, so a host that they do not save starts the block again when the run is resumed.

use refit_value::source::Diagnostic;

use super::batch::Batch;
use super::member::{Member, Standing};
use super::{Flow, Halt};
use crate::replay::{Mark, Restart};

/// A block that a member is in.
pub struct OpenBlock {
    /// The ordinal of its first task.
    start: u64,
    is_in_body: bool,
    /// The failure that ended its body, until the journal has that.
    cause: Option<u64>,
    pub restart: Restart,
}

impl Batch<'_> {
    pub(super) fn inside_block(&self, members: &[&Member], walk: impl FnOnce() -> Flow) -> Flow {
        for member in members {
            let start = member.host.progress.lock().tasks_begun + 1;
            let restart = self.replay.take_restart(&member.host, start);
            let block = OpenBlock { start, is_in_body: true, cause: None, restart };
            member.state.lock().blocks.push(block);
        }
        let flow = walk();
        if matches!(flow, Ok(()) | Err(Halt::EndPlay | Halt::EndBatch)) {
            members.iter().try_for_each(|member| self.leave_block(member))?;
        }
        flow
    }

    pub(super) fn end_body(members: &[&Member]) {
        for member in members {
            let state = &mut *member.state.lock();
            let Some(block) = state.blocks.last_mut() else { continue };
            block.is_in_body = false;
            for name in std::mem::take(&mut block.restart.notified) {
                state.notified_at.insert(name.clone(), block.restart.position);
                state.notified.push(name);
            }
            if state.standing == Standing::Failed {
                block.cause = state.setback.map(|setback| setback.ordinal);
                state.has_unwound = true;
            }
        }
    }

    pub(super) fn end_rescue(&self, member: &Member) -> Result<(), Diagnostic> {
        if member.standing() != Standing::Active {
            return Ok(());
        }
        let ordinal = member.host.progress.lock().tasks_begun;
        self.replay.mark(&member.host, ordinal, Mark::Rescued)
    }

    fn leave_block(&self, member: &Member) -> Result<(), Diagnostic> {
        let mut state = member.state.lock();
        let Some(OpenBlock { start, restart, .. }) = state.blocks.pop() else { return Ok(()) };
        let has_recovered = state.has_unwound
            && state.standing != Standing::Failed
            && !member.host.is_unreachable();
        state.has_unwound &= !state.blocks.is_empty();
        drop(state);
        if restart.life > 0 {
            self.replay.drop_reopened(&member.host, start);
        }
        if has_recovered { self.replay.mark(&member.host, start, Mark::Recovered) } else { Ok(()) }
    }

    /// Before the members' current task runs, notes each block whose `rescue` or `always` it is in.
    pub(super) fn note_unwinding(&self, members: &[&Member]) -> Result<(), Diagnostic> {
        let mut unexplained = None;
        for member in members {
            let host = &member.host;
            for block in &mut member.state.lock().blocks {
                if let Some(cause) = block.cause.take_if(|_| !self.replay.is_ahead(host)) {
                    self.replay.mark(host, block.start, Mark::Unwinding { cause })?;
                }
                if block.is_in_body && self.replay.explain_failure(host, block.start)? {
                    unexplained = Some(&host.name);
                }
            }
        }
        unexplained.map_or(Ok(()), |host| {
            let message = format!(
                "the `rescue` or `always` of this task's block ran after {host} failed, so the \
                 block has to start again"
            );
            Err(Diagnostic::invalid(message).help("resume once more"))
        })
    }
}

impl Member {
    /// The latest life that started one of its blocks again, or zero.
    pub fn restarted_in(&self) -> usize {
        self.state.lock().blocks.iter().map(|block| block.restart.life).max().unwrap_or(0)
    }
}
