//! The `PLAY` line that starts a batch.

use std::sync::Arc;

use parking_lot::Mutex;
use refit_event::Event;
use refit_event::cue::Cue;
use refit_value::Text;

use super::context::FlowContext;
use super::halt::{Flow, Halt};
use super::outline;
use crate::variables::PlayState;

pub fn announce(context: &FlowContext, play: &Arc<PlayState>, hosts: &[Text]) {
    let name = &play.shared.read().name.clone();
    let (written_name, position) = (&play.play.label(), Some(&play.play.position));
    let playbook = context.board.playbook();
    let board = playbook.as_ref().map(|playbook| playbook.name.as_str());
    context.run.sink().emit(Event::PlayStarted { name, written_name, position, hosts, board });
    if context.run.sink().has_callbacks() {
        let outline = outline::of_batch(&context.run, play, hosts.iter().collect());
        context.run.sink().cue(Cue::PlayStarted { name, outline });
    }
}

/// A batch that had begun before the run was resumed is announced only when it reaches a task that
/// is left to do. Until then this holds its hosts.
pub struct LateBanner(pub Mutex<Option<Vec<Text>>>);

impl LateBanner {
    pub fn show(&self, context: &FlowContext, play: &Arc<PlayState>) -> Flow {
        // Under the free strategy, the lock keeps the other hosts waiting until the line is out.
        let mut pending = self.0.lock();
        let Some(hosts) = &*pending else { return Ok(()) };
        // No host has been touched yet, so for the window and the deadline the batch starts now.
        context.check_timetable();
        if context.timetable.stopped().is_some() {
            return Err(Halt::Postponed);
        }
        announce(context, play, hosts);
        *pending = None;
        Ok(())
    }
}
