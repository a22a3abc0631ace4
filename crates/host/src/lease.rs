//! A session that can be replaced while tasks still use it. It hangs up when the last of them is done.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::Become;
use super::backend::Backend;
use super::login::Login;
use super::machine::Machine;

pub struct Lease {
    pub backend: Arc<dyn Backend>,
    pub machine: Arc<Machine>,
    login: Arc<Login>,
    /// The machine's work that the session is known to have outlasted.
    checked: AtomicU64,
    /// A login shell's profile may depend on anything.
    has_read_profile: bool,
}

impl Lease {
    pub fn new(backend: Arc<dyn Backend>, login: &Arc<Login>, escalation: Option<&Become>) -> Self {
        login.remember(&backend);
        let machine = login.machine(backend.session());
        Self {
            checked: machine.work_so_far().into(),
            has_read_profile: escalation.is_some_and(Become::runs_login_shell),
            login: Arc::clone(login),
            backend,
            machine,
        }
    }

    /// After a command or a change.
    pub fn note_work(&self) {
        let before = self.machine.work.fetch_add(1, Ordering::Relaxed);
        // A backend knows of its own work.
        if !self.has_read_profile {
            let order = Ordering::Relaxed;
            let _ = self.checked.compare_exchange(before, before + 1, order, order);
        }
    }

    /// Whether a new sudo might give something else.
    pub fn is_outdated(&self) -> bool {
        let work = self.machine.work_so_far();
        let has_missed_work = self.checked.swap(work, Ordering::Relaxed) != work;
        (has_missed_work && self.has_read_profile)
            || self.backend.have_login_files_changed(has_missed_work)
    }
}

impl Deref for Lease {
    type Target = dyn Backend;

    fn deref(&self) -> &Self::Target {
        &*self.backend
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if self.backend.is_alive() {
            self.login.see_off(&self.backend);
        }
    }
}
