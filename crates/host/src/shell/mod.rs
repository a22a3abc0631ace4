//! The fallback for nodes where the agent cannot run: one persistent POSIX shell, and the tools of coreutils or
//! BusyBox. Calls are short and take turns; a command runs in the background and is polled.

mod commands;
mod files;
mod metadata;
mod replace;
mod tunnel;
mod wire;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use refit_agent::protocol::{Address, Attach, LOGIN_FILES, Outcome};

use self::wire::{Wire, fields};
use super::backend::{Backend, Fault, Follower};
use super::login::Login;
use super::start::Dialogue;
use super::{
    Account, Answer, Become, FileError, HostError, Request, Session, Socket, Uname, quote,
};

/// Defines `r_lock`.
pub const LOCK_SCRIPT: &str = include_str!("lock.sh");

pub struct Shell {
    wire: Wire,
    session: Arc<Session>,
    login: Arc<Login>,
    escalation: Option<Become>,
    acknowledged: Mutex<Vec<String>>,
    /// As they were when the session began, if it became another account.
    login_files: Option<Vec<u8>>,
    /// Since those were last looked at.
    has_worked: AtomicBool,
}

impl Shell {
    /// `folder` is a shell word for a private folder.
    pub fn start(
        dialogue: Dialogue,
        folder: &str,
        login: Arc<Login>,
        escalation: Option<Become>,
    ) -> Result<Self, Fault> {
        let functions = concat!(
            include_str!("files.sh"),
            include_str!("lock.sh"),
            include_str!("replace.sh"),
            include_str!("commands.sh")
        );
        let container_start = dialogue.container_start.clone();
        let wire = Wire::new(
            dialogue,
            &format!(
                "{functions}r_u=refit-${{USER:-$(id -u)}}\nr_d=$(cd {folder} && pwd)\nr_spool=$r_d/jobs\n"
            ),
        );
        let described = wire.call(r#"r_session "$r_d""#, &[])?.about("the session")?;
        let mut session = describe(&fields(&described))
            .ok_or_else(|| HostError::protocol("the shell did not describe itself"))?;
        session.boot_id += &container_start;
        let account = files::lookup(&wire, "passwd", &session.uid.to_string())?
            .and_then(|line| Account::parse(&line));
        (session.user, session.home) =
            account.map_or((session.uid.to_string(), String::new()), |it| (it.name, it.home));
        wire.define("r_begin_session \"$r_d\"\n");
        wire.define(&format!("r_boot={}\nr_settle \"$r_d/empty\"\n", quote(&session.boot_id)));
        let login_files = escalation.as_ref().map(|_| login_files(&wire)).transpose()?;
        wire.call(r#"find "$r_spool" -mindepth 2 -name status -mtime +7 | while read -r r_old; do rm -rf "${r_old%/status}"; done"#, &[])?;
        Ok(Self {
            wire,
            session: Arc::new(session),
            login,
            escalation,
            acknowledged: Mutex::default(),
            login_files,
            has_worked: AtomicBool::new(false),
        })
    }

    /// A script that forgets the acknowledged commands.
    fn forgetting(&self) -> String {
        let ids = std::mem::take(&mut *self.acknowledged.lock());
        let folders: Vec<_> = ids.iter().map(|id| commands::folder(id)).collect();
        if folders.is_empty() { String::new() } else { format!("rm -rf {}\n", folders.join(" ")) }
    }

    fn answer(&self, request: &Request) -> Result<Answer, Fault> {
        match files::answer(self, request) {
            Err(Fault::Failed(HostError::File(error))) => Ok(Answer(Err(error))),
            reply => Ok(Answer(Ok(reply?))),
        }
    }
}

fn login_files(wire: &Wire) -> Result<Vec<u8>, Fault> {
    Ok(wire.call(&format!("r_fingerprint {}", LOGIN_FILES.join(" ")), &[])?.about("/etc")?)
}

fn describe(fields: &[String]) -> Option<Session> {
    let ([folder, uid, gid, umask, cwd, system, node, release, version, machine, boot_id], env) =
        fields.split_first_chunk()?;
    let [system, node, release, version, machine] =
        [system, node, release, version, machine].map(String::clone);
    Some(Session {
        uid: uid.parse().ok()?,
        gid: gid.parse().ok()?,
        umask: u32::from_str_radix(umask, 8).ok()?,
        cwd: cwd.clone(),
        folder: folder.clone(),
        env: env
            .iter()
            .filter_map(|pair| pair.split_once('='))
            .map(|(name, value)| (name.into(), value.into()))
            .collect(),
        uname: Uname { system, node, release, version, machine },
        boot_id: boot_id.clone(),
        ..Session::default()
    })
}

impl Backend for Shell {
    fn session(&self) -> &Arc<Session> {
        &self.session
    }

    fn is_alive(&self) -> bool {
        self.wire.is_alive()
    }

    fn attach(&self, attach: Attach, follower: &mut Follower<'_>) -> Result<Outcome, Fault> {
        self.wire.define(&self.forgetting());
        let outcome = commands::attach(&self.wire, &attach, follower);
        self.has_worked.store(true, Ordering::Relaxed);
        outcome
    }

    fn batch(&self, requests: &[Request], _: Duration) -> Result<Vec<Answer>, Fault> {
        if requests.is_empty() {
            self.wire.call("true", &[])?;
        }
        let mut stopped = false;
        let answers = requests.iter().map(|request| {
            let answer =
                if stopped { Answer(Err(FileError::skipped())) } else { self.answer(request)? };
            stopped |= answer.0.is_err() && request.changes();
            Ok(answer)
        });
        let answers = answers.collect();
        self.has_worked.fetch_or(requests.iter().any(Request::changes), Ordering::Relaxed);
        answers
    }

    fn connect(&self, address: &Address) -> Result<Box<dyn Socket>, Fault> {
        Ok(Box::new(tunnel::open(&self.login, self.escalation.as_ref(), address)?))
    }

    fn acknowledge(&self, ids: Vec<String>) {
        self.acknowledged.lock().extend(ids);
    }

    fn have_login_files_changed(&self, asks: bool) -> bool {
        (self.has_worked.swap(false, Ordering::Relaxed) || asks)
            && login_files(&self.wire).ok() != self.login_files
    }

    fn hang_up(&self) {
        self.wire.hang_up(&self.forgetting());
    }

    fn await_exit(&self, deadline: Instant) {
        self.wire.await_silence(deadline);
    }

    fn has_ended(&self) -> bool {
        self.wire.process.wait_until(Instant::now()).is_some()
    }

    fn end(&self, deadline: Instant) {
        self.wire.process.wait_until(deadline);
        self.wire.process.end();
    }
}
