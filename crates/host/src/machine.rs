//! What the sessions on one machine need to know of each other, whatever login each came by.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::reconnect::Reconnecting;
use super::{Session, login};

/// For an idle session to end.
const PATIENCE: Duration = Duration::from_secs(5);
/// They refuse an account that has a process.
const ACCOUNT_TOOLS: [&str; 3] = ["usermod", "userdel", "deluser"];

#[derive(Default)]
pub struct Machine {
    /// Counts the commands and changes that have ended.
    pub work: AtomicU64,
    links: Mutex<Vec<Weak<Reconnecting>>>,
    /// The open sessions that became an account other than root, each with its number. Locked while any is being
    /// ended, so that no other command overtakes that.
    guests: Mutex<Vec<(u32, Weak<Reconnecting>)>>,
}

impl Machine {
    pub fn work_so_far(&self) -> u64 {
        self.work.load(Ordering::Relaxed)
    }

    pub fn admit(&self, link: &Arc<Reconnecting>, session: &Session) {
        let weak = Arc::downgrade(link);
        if link.target.escalation.is_some() && session.uid != 0 {
            let mut guests = self.guests.lock();
            guests.retain(|(_, guest)| !guest.ptr_eq(&weak));
            guests.push((session.uid, Weak::clone(&weak)));
        }
        let mut links = self.links.lock();
        if !links.iter().any(|known| known.ptr_eq(&weak)) {
            links.push(weak);
        }
    }

    /// Ends the idle sessions that could get in the way of a command, which `runner` is about to run as `uid`.
    pub fn make_way(&self, runner: &Reconnecting, uid: u32, argv: &[String]) {
        self.dismiss_guests(uid);
        self.log_out_named(runner, argv);
    }

    /// Any script or package may change an account, and a new sudo is cheap, so this does not look at the command.
    fn dismiss_guests(&self, except: u32) {
        let (mut guests, mut leaving) = (self.guests.lock(), Vec::new());
        guests.retain(|(uid, guest)| {
            let Some(guest) = guest.upgrade() else { return false };
            let session = if *uid == except { None } else { guest.close_if_idle() };
            let stays = session.is_none();
            leaving.extend(session);
            stays
        });
        let deadline = Instant::now() + PATIENCE;
        for session in leaving {
            session.await_exit(deadline);
        }
    }

    /// A new login is slow and may ask questions, so one is ended only for a command that names its account.
    fn log_out_named(&self, runner: &Reconnecting, argv: &[String]) {
        let words = || {
            let is_break = |letter: char| !letter.is_alphanumeric() && !"_-.@".contains(letter);
            argv.iter().flat_map(move |argument| argument.split(is_break))
        };
        if !words().any(|word| ACCOUNT_TOOLS.contains(&word)) {
            return;
        }
        let links: Vec<_> = self.links.lock().iter().filter_map(Weak::upgrade).collect();
        let named = links.iter().filter(|link| {
            !Arc::ptr_eq(&link.login, &runner.login)
                && link.target.route.user().is_some_and(|user| words().any(|word| word == user))
        });
        login::log_out(&named.filter_map(|link| link.close_if_idle()).collect::<Vec<_>>());
    }
}
