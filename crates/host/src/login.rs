//! The way to one node, which all of its accounts share.

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::backend::Backend;
use super::contact::Contact;
use super::machine::Machine;
use super::process::Transport;
use super::ssh::{Client, Master};
use super::start::Dialogue;
use super::{HostError, Route, Session};

pub type Note = Box<dyn Fn(&str, &str) + Send + Sync>;

/// What all the logins of a run share.
pub struct Shared {
    pub note: Note,
    pub ssh: Client,
    pub local_directory: Mutex<Option<PathBuf>>,
    /// Commands that began before this are to be ended.
    pub terminated: Mutex<Option<Instant>>,
    pub closed: AtomicBool,
    /// By boot id and host name. Containers with an sshd share the first.
    pub machines: Mutex<HashMap<[String; 2], Arc<Machine>>>,
}

pub struct Login {
    pub route: Route,
    pub shared: Arc<Shared>,
    pub contact: Arc<Contact>,
    master: Master,
    sessions: Mutex<Vec<Weak<dyn Backend>>>,
    /// Sessions that have hung up. Dropping one ends its ssh, which may be the master of the others.
    leaving: Mutex<Vec<Arc<dyn Backend>>>,
    machine: OnceLock<Arc<Machine>>,
}

impl Login {
    pub fn new(route: Route, shared: Arc<Shared>) -> Self {
        Self {
            route,
            shared,
            contact: Arc::default(),
            master: Master::default(),
            sessions: Mutex::default(),
            leaving: Mutex::default(),
            machine: OnceLock::new(),
        }
    }

    pub fn note(&self, message: &str) {
        let address = match &self.route {
            Route::Local => "localhost",
            Route::Ssh(ssh) => &ssh.host,
            Route::Container(container) => &container.name,
            Route::Plugin(plugin) => &plugin.address,
        };
        (self.shared.note)(address, message);
    }

    /// Has a shell on the node run `line`, and waits for the line's first marker.
    pub fn open(&self, line: &str, marker: &str) -> Result<Dialogue, HostError> {
        match &self.route {
            Route::Ssh(ssh) => return self.shared.ssh.open(ssh, &self.master, line, marker),
            Route::Container(container) => return container.open(line, marker),
            Route::Plugin(plugin) => return plugin.open(line, marker),
            Route::Local => {}
        }
        let mut shell = Command::new("/bin/sh");
        if let Some(directory) = &*self.shared.local_directory.lock() {
            shell.current_dir(directory);
        }
        let mut dialogue = Dialogue::new(Transport::spawn(shell.args(["-c", line]))?, marker);
        dialogue.next(Duration::from_mins(1)).map_err(|error| dialogue.failure(&error))?;
        Ok(dialogue)
    }

    pub fn remember(&self, session: &Arc<dyn Backend>) {
        let mut sessions = self.sessions.lock();
        sessions.retain(|session| session.strong_count() > 0);
        sessions.push(Arc::downgrade(session));
    }

    pub fn take_sessions(&self) -> Vec<Arc<dyn Backend>> {
        self.master.forget();
        if let Route::Plugin(plugin) = &self.route {
            plugin.driver.disconnect();
        }
        let sessions =
            self.sessions.lock().drain(..).filter_map(|session| session.upgrade()).collect();
        self.leaving.lock().clear();
        sessions
    }

    /// Hangs up one session, and leaves the login to the others.
    pub fn see_off(&self, session: &Arc<dyn Backend>) {
        session.hang_up();
        let mut leaving = self.leaving.lock();
        leaving.retain(|session| !session.has_ended());
        leaving.push(Arc::clone(session));
    }

    /// The first session decides, because a play may rename or restart the machine.
    pub fn machine(&self, session: &Session) -> Arc<Machine> {
        Arc::clone(self.machine.get_or_init(|| {
            let name = [session.boot_id.clone(), session.uname.node.clone()];
            Arc::clone(self.shared.machines.lock().entry(name).or_default())
        }))
    }
}

/// Hangs up all before waiting for any, because a control master stays for the sessions that share it.
pub fn log_out(sessions: &[Arc<dyn Backend>]) {
    for session in sessions {
        session.hang_up();
    }
    let deadline = Instant::now() + Duration::from_secs(2);
    for session in sessions {
        session.end(deadline);
    }
}
