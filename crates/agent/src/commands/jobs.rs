//! The commands that this agent has started. The agent keeps running until they have all ended and
//! their results are collected or on disk.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use std::{io, thread};

use refit_agent::protocol::{Attach, Command, FileError, Outcome};

use super::job::Job;
use super::spool::{Spool, SpoolState};
use super::{process, relay};
use crate::sync::Watched;
use crate::workers;

pub struct Jobs {
    spool: Spool,
    state: Watched<State>,
}

#[derive(Default)]
struct State {
    jobs: HashMap<String, Arc<Job>>,
    peers: usize,
    /// Acknowledged commands count too, so that their deadlines are still enforced.
    running: usize,
    needs_look: bool,
}

pub enum Found {
    Started,
    Here(Arc<Job>),
    /// Another agent on this node runs it, and has this name.
    Elsewhere(String),
    Nothing(Outcome),
}

impl Jobs {
    pub fn open(folder: &Path) -> io::Result<Arc<Self>> {
        let (name, listener) = relay::listen()?;
        let jobs = Arc::new(Self { spool: Spool::new(folder, name), state: Watched::default() });
        let shared = Arc::clone(&jobs);
        thread::Builder::new().spawn(move || relay::accept(&listener, &shared))?;
        Ok(jobs)
    }

    pub fn spool_path(&self) -> String {
        self.spool.folder().to_string_lossy().into_owned()
    }

    pub fn peer_arrived(&self) {
        self.state.lock().peers += 1;
    }

    pub fn peer_left(&self) {
        self.state.update(|state| {
            state.peers -= 1;
            state.needs_look |= state.peers == 0;
        });
    }

    pub fn are_at_rest(&self) -> bool {
        self.state.lock().running == 0
    }

    pub fn forget(&self, id: &str) {
        let mut state = self.state.lock();
        state.jobs.remove(id);
        self.spool.remove(id);
    }

    /// Takes the command out of `attach`, so that it is started at most once.
    pub(super) fn find_or_start(self: &Arc<Self>, attach: &mut Attach) -> io::Result<Found> {
        let mut state = self.state.lock();
        let command = attach.command.take();
        if let Some(job) = state.jobs.get(&attach.id) {
            return Ok(Found::Here(Arc::clone(job)));
        }
        if let Some(command) = command
            && self.spool.claim(&attach.id)?
        {
            let job = Arc::new(Job::new(attach.wait));
            state.jobs.insert(attach.id.clone(), Arc::clone(&job));
            match self.start(&job, command, attach.wait) {
                Ok(()) => state.running += 1,
                Err(error) => job.finish(Outcome::NotStarted(FileError::new("a thread", &error))),
            }
            return Ok(Found::Started);
        }
        Ok(match self.spool.read(&attach.id) {
            SpoolState::Absent => Found::Nothing(Outcome::Absent),
            SpoolState::Foreign(owner) => Found::Elsewhere(owner),
            SpoolState::Finished(job) => Found::Here(Arc::new(job)),
            SpoolState::Ours | SpoolState::Damaged => Found::Nothing(Outcome::Unknown),
        })
    }

    fn start(self: &Arc<Self>, job: &Arc<Job>, command: Command, awaited: bool) -> io::Result<()> {
        let (jobs, job) = (Arc::clone(self), Arc::clone(job));
        let supervise = move || {
            job.finish(
                process::run(command, &mut &*job).map_or_else(Outcome::NotStarted, Outcome::of),
            );
            jobs.state.update(|state| {
                state.running -= 1;
                state.needs_look |= !awaited || state.peers == 0;
            });
        };
        workers::start(supervise)
    }

    /// Returns when there is no peer and no command, and every uncollected result is on disk.
    pub fn stay_while_needed(&self) {
        self.spool.remove_stale();
        loop {
            // The wait is bounded so that a result is written once a full disk has room again.
            let mut state =
                self.state.wait_briefly(Duration::from_secs(10), |state| state.needs_look);
            state.needs_look = false;
            let any_peer = state.peers > 0;
            state.jobs.retain(|id, job| {
                !job.is_uncollected(any_peer) || self.spool.store(id, job).is_err()
            });
            if !any_peer && state.running == 0 && state.jobs.is_empty() {
                return;
            }
        }
    }
}
