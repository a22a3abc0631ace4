use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use indexmap::IndexMap;
use parking_lot::Mutex;

use super::backend::Backend;
use super::login::{self, Login, Shared};
use super::node::Node;
use super::reconnect::Reconnecting;
use super::ssh::Client;
use super::{Host, Route, Target, capacity};

type Nodes = IndexMap<Target, Arc<Node>>;

/// The logins of one run.
pub struct Connections {
    shared: Arc<Shared>,
    logins: Mutex<HashMap<Route, Arc<Login>>>,
    nodes: Mutex<Nodes>,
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
            nodes: Mutex::default(),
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

    /// Cheap: the host logs in on first use. That is also when a session that sudo would now set up otherwise is replaced.
    pub fn host(&self, target: &Target) -> Arc<dyn Host> {
        let mut nodes = self.nodes.lock();
        let node = self.node(&mut nodes, target);
        node.link.begin_task();
        let displaced = if nodes.len() > self.most_sessions { self.displace(&nodes) } else { None };
        drop(nodes);
        login::log_out(&displaced.unwrap_or_default());
        node
    }

    /// Ends the commands that are running, as their timeout would, unless they are shielded.
    pub fn terminate_commands(&self) {
        *self.shared.terminated.lock() = Some(Instant::now());
    }

    /// Sends the last acknowledgements and logs out.
    pub fn close(&self) {
        self.shared.closed.store(true, Ordering::Relaxed);
        self.nodes.lock().values().for_each(|node| node.link.flush_acknowledgements());
        let sessions: Vec<_> =
            self.logins.lock().values().flat_map(|login| login.take_sessions()).collect();
        login::log_out(&sessions);
        self.shared.ssh.close();
    }

    /// Hangs up an idle login if there are too many sessions. It takes the last, so that the first
    /// hosts keep theirs from task to task.
    fn displace(&self, nodes: &Nodes) -> Option<Vec<Arc<dyn Backend>>> {
        let is_held =
            |node: &&Arc<Node>| Arc::strong_count(node) > 1 || Arc::strong_count(&node.link) > 1;
        let (held, idle): (Vec<_>, Vec<_>) = nodes.values().partition(is_held);
        let idle: Vec<_> = idle.into_iter().filter(|node| node.link.is_open()).collect();
        if held.len() + idle.len() <= self.most_sessions {
            return None;
        }
        let busy: HashSet<_> = held.iter().map(|node| Arc::as_ptr(&node.link.login)).collect();
        let mut logins = idle.iter().map(|node| &node.link.login);
        let login = logins.rfind(|login| !busy.contains(&Arc::as_ptr(login)))?;
        login.note("logging out for now, because the limit of open files allows no more sessions");
        let sessions = login.take_sessions();
        sessions.iter().for_each(|session| session.hang_up());
        Some(sessions)
    }

    fn node(&self, nodes: &mut Nodes, target: &Target) -> Arc<Node> {
        if let Some(node) = nodes.get(target) {
            return Arc::clone(node);
        }
        let new_login = || Arc::new(Login::new(target.route.clone(), Arc::clone(&self.shared)));
        let login =
            Arc::clone(self.logins.lock().entry(target.route.clone()).or_insert_with(new_login));
        let link = Arc::new(Reconnecting::new(login, target.clone()));
        let node = Arc::new(Node { link, deadline: None });
        nodes.insert(target.clone(), Arc::clone(&node));
        capacity::allow_sessions(nodes.len());
        node
    }
}

impl Drop for Connections {
    fn drop(&mut self) {
        self.close();
    }
}
