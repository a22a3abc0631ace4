use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Instant;

use parking_lot::Mutex;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::login::{self, Login, Shared};
use super::node::Node;
use super::reconnect::Reconnecting;
use super::ssh::Client;
use super::{Host, Route, Target};

/// A session holds this many descriptors, and a few more while it starts.
const DESCRIPTORS_A_SESSION: u64 = 4;

/// The logins of one run.
pub struct Connections {
    shared: Arc<Shared>,
    logins: Mutex<HashMap<Route, Arc<Login>>>,
    nodes: Mutex<HashMap<Target, Arc<Node>>>,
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
        };
        Self { shared: Arc::new(shared), logins: Mutex::default(), nodes: Mutex::default() }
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

    /// Cheap: the host logs in on first use.
    pub fn host(&self, target: &Target) -> Arc<dyn Host> {
        self.node(target)
    }

    /// Starts to log in, in the background. If that fails, the first use tries again.
    pub fn prepare(&self, target: &Target) {
        let node = self.node(target);
        if node.link.is_unused() {
            // Without a thread, the first use logs in.
            let _ = thread::Builder::new().name("login".into()).spawn(move || node.link.prepare());
        }
    }

    /// Ends the commands that are running, as their timeout would.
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

    fn node(&self, target: &Target) -> Arc<Node> {
        let mut nodes = self.nodes.lock();
        if let Some(node) = nodes.get(target) {
            return Arc::clone(node);
        }
        let new_login = || Arc::new(Login::new(target.route.clone(), Arc::clone(&self.shared)));
        let login =
            Arc::clone(self.logins.lock().entry(target.route.clone()).or_insert_with(new_login));
        let link = Arc::new(Reconnecting::new(login, target.clone()));
        let node = Arc::new(Node { link, deadline: None });
        nodes.insert(target.clone(), Arc::clone(&node));
        allow_descriptors(nodes.len() as u64 * DESCRIPTORS_A_SESSION);
        node
    }
}

impl Drop for Connections {
    fn drop(&mut self) {
        self.close();
    }
}

/// Raises the limit only when needed, because local commands inherit it.
fn allow_descriptors(needed: u64) {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    if current.is_some_and(|current| current < needed * 4) {
        let _ = setrlimit(
            Resource::Nofile,
            Rlimit { current: Some((needed * 8).min(maximum.unwrap_or(u64::MAX))), maximum },
        );
    }
}
