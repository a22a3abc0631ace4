use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use indexmap::IndexMap;
use parking_lot::Mutex;
use refit_event::Sink;

use super::backend::Backend;
use super::login::{self, Login, Shared};
use super::node::Node;
use super::reconnect::Reconnecting;
use super::ssh::Client;
use super::{Host, Route, Target, capacity};

type Links = IndexMap<Target, Arc<Reconnecting>>;

/// The logins of one run.
pub struct Connections {
    shared: Arc<Shared>,
    logins: Mutex<HashMap<Route, Arc<Login>>>,
    links: Mutex<Links>,
    /// Locked while the sessions of plugins are being closed, so that no other task overtakes that.
    leaving: Mutex<()>,
    /// Until a plugin is used, a task on the jump host need not look through every host's link.
    has_plugin_hosts: AtomicBool,
    most_sessions: usize,
}

impl Connections {
    /// `note` gets a host's address and a line for `-v`.
    pub fn new(note: impl Fn(&str, &str) + Send + Sync + 'static) -> Self {
        let shared = Shared {
            note: Box::new(note),
            ssh: Client::default(),
            local_directory: Mutex::default(),
            terminated: Mutex::default(),
            closed: AtomicBool::new(false),
            machines: Mutex::default(),
        };
        Self {
            shared: Arc::new(shared),
            logins: Mutex::default(),
            links: Mutex::default(),
            leaving: Mutex::default(),
            has_plugin_hosts: AtomicBool::new(false),
            most_sessions: capacity::most_sessions(),
        }
    }

    /// How many hosts the limit of open files lets work at once.
    pub fn most_sessions(&self) -> usize {
        self.most_sessions
    }

    /// Where local commands run from now on. Ansible uses the playbook's folder.
    pub fn set_local_directory(&self, directory: impl Into<PathBuf>) {
        let directory = Some(directory.into()).filter(|directory| directory.is_dir());
        if std::mem::replace(&mut *self.shared.local_directory.lock(), directory.clone())
            != directory
        {
            let local = self.logins.lock().get(&Route::Local).cloned();
            login::log_out(&local.map(|login| login.take_sessions()).unwrap_or_default());
        }
    }

    /// For one task. Cheap: on first use the host logs in, or replaces a session that a new sudo would set up otherwise.
    pub fn host(&self, target: &Target) -> Arc<dyn Host> {
        Arc::new(self.node(target))
    }

    /// As [`Self::host`], and tells `sink` whenever the connection to `name` is lost or back.
    pub fn watched_host(&self, target: &Target, name: &str, sink: &Arc<dyn Sink>) -> Arc<dyn Host> {
        let node = self.node(target);
        if target.route != Route::Local {
            node.link.login.contact.report_as(name, sink);
        }
        Arc::new(node)
    }

    fn node(&self, target: &Target) -> Node {
        match target.route {
            Route::Plugin(_) => self.has_plugin_hosts.store(true, Ordering::Relaxed),
            Route::Local if self.has_plugin_hosts.load(Ordering::Relaxed) => {
                self.leave_plugin_hosts()
            }
            _ => {}
        }
        let mut links = self.links.lock();
        let link = self.link(&mut links, target);
        let displaced = if links.len() > self.most_sessions { self.displace(&links) } else { None };
        drop(links);
        login::log_out(&displaced.unwrap_or_default());
        Node { link, held: Arc::default(), deadline: None }
    }

    /// A task on the jump host may unmount or pack a chroot, and Ansible would have no process there.
    fn leave_plugin_hosts(&self) {
        let _turn = self.leaving.lock();
        let is_of_plugin =
            |link: &&Arc<Reconnecting>| matches!(link.target.route, Route::Plugin(_));
        let links: Vec<_> = self.links.lock().values().filter(is_of_plugin).cloned().collect();
        login::log_out(&links.iter().filter_map(|link| link.close_if_idle()).collect::<Vec<_>>());
    }

    /// Ends the commands that are running, as their timeout would, unless they are shielded.
    pub fn terminate_commands(&self) {
        *self.shared.terminated.lock() = Some(Instant::now());
    }

    /// Sends the last acknowledgements and logs out.
    pub fn close(&self) {
        self.shared.closed.store(true, Ordering::Relaxed);
        self.links.lock().values().for_each(|link| link.flush_acknowledgements());
        let sessions: Vec<_> =
            self.logins.lock().values().flat_map(|login| login.take_sessions()).collect();
        login::log_out(&sessions);
        self.shared.ssh.close();
    }

    /// Hangs up an idle login if there are too many sessions. It takes the last, so that the first
    /// hosts keep theirs from task to task.
    fn displace(&self, links: &Links) -> Option<Vec<Arc<dyn Backend>>> {
        let is_held = |link: &&Arc<Reconnecting>| Arc::strong_count(link) > 1;
        let (held, idle): (Vec<_>, Vec<_>) = links.values().partition(is_held);
        let idle: Vec<_> = idle.into_iter().filter(|link| link.is_open()).collect();
        if held.len() + idle.len() <= self.most_sessions {
            return None;
        }
        let busy: HashSet<_> = held.iter().map(|link| Arc::as_ptr(&link.login)).collect();
        let mut logins = idle.iter().map(|link| &link.login);
        let login = logins.rfind(|login| !busy.contains(&Arc::as_ptr(login)))?;
        login.note("logging out for now, because the limit of open files allows no more sessions");
        let sessions = login.take_sessions();
        sessions.iter().for_each(|session| session.hang_up());
        Some(sessions)
    }

    fn link(&self, links: &mut Links, target: &Target) -> Arc<Reconnecting> {
        if let Some(link) = links.get(target) {
            return Arc::clone(link);
        }
        let new_login = || Arc::new(Login::new(target.route.clone(), Arc::clone(&self.shared)));
        let login =
            Arc::clone(self.logins.lock().entry(target.route.clone()).or_insert_with(new_login));
        let link = Arc::new(Reconnecting::new(login, target.clone()));
        links.insert(target.clone(), Arc::clone(&link));
        capacity::allow_sessions(links.len());
        link
    }
}

impl Drop for Connections {
    fn drop(&mut self) {
        self.close();
    }
}
