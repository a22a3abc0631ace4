//! Which plays are shown as a board, and whose turn it is in them.

use std::sync::Arc;

use parking_lot::Mutex;
use refit_event::Event;
use refit_event::board::{Row, Turn, Update};
use refit_playbook::{Bundled, Play};

use super::context::FlowContext;
use crate::run::HostState;

/// The bundled playbook whose board is open.
#[derive(Default)]
pub struct Board(Mutex<Option<Arc<Bundled>>>);

impl Board {
    /// A bundled playbook has a board from the first play that holds a module which asks for one.
    pub fn enter(&self, play: &Play) {
        let mut open = self.0.lock();
        let asks = || play.tasks().any(|task| refit_module::traits_of(&task.action).opens_board);
        let is_open = |playbook| open.as_ref().is_some_and(|open| Arc::ptr_eq(open, playbook));
        let playbook = play.keywords.bundled.as_ref().filter(|it| is_open(it) || asks()).cloned();
        *open = playbook;
    }

    pub fn playbook(&self) -> Option<Arc<Bundled>> {
        self.0.lock().clone()
    }
}

/// Only a play with `serial` takes its hosts in turn.
pub fn announce_turn(context: &FlowContext, play: &Play, hosts: &[Arc<HostState>], turn: Turn) {
    if play.serial.is_none() || hosts.is_empty() || context.board.playbook().is_none() {
        return;
    }
    let row = |host: &Arc<HostState>| Row {
        host: host.name.to_string(),
        version: None,
        turn: Some(turn),
    };
    let rows = hosts.iter().filter(|host| !host.is_lost()).map(row).collect();
    context.run.sink().emit(Event::Board(&Update { rows, ..Update::default() }));
}
