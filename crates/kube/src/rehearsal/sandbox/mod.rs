//! A place on a node where programs can reach and change nothing, and which leaves nothing behind.
//!
//! It is one transient systemd unit, which gives the limits and the clean-up. Its main process,
//! `keeper.sh`, has a network of loopback alone. It starts each program, and exits when refit's
//! heartbeat stops. The isolation is util-linux's, since systemd's own differs from version to
//! version, and is silently left out where the kernel refuses it.

mod program;
mod room;

use std::cell::Cell;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use refit_host::{Attributes, Host, HostError, Socket, quote};

pub use program::{Mount, Program, Root, Running};

use super::Halt;
use crate::program::output;
use crate::{KubeError, Machine, Observer};

/// In bytes a second. The disk is usually the real etcd's too.
pub const WRITE_RATE: u64 = 50_000_000;
const HEARTBEAT: Duration = Duration::from_secs(5);
/// How long the sandbox outlives its last heartbeat.
const PATIENCE: Duration = Duration::from_secs(30);
const OPENING: Duration = Duration::from_secs(20);
const POLL: Duration = Duration::from_millis(150);
/// Those of a container, and what it takes to make one. A program loses the latter.
const CAPABILITIES: &str = "CAP_CHOWN CAP_DAC_OVERRIDE CAP_FOWNER CAP_FSETID CAP_KILL \
    CAP_NET_BIND_SERVICE CAP_SETGID CAP_SETUID CAP_SYS_CHROOT \
    CAP_DAC_READ_SEARCH CAP_MKNOD CAP_NET_ADMIN CAP_SETPCAP CAP_SYS_ADMIN";

pub struct Needs<'a> {
    /// A node has one sandbox of a name at a time. An older one is ended.
    pub name: &'a str,
    /// Where the scratch folder is made.
    pub folder: &'a str,
    /// In bytes. The sandbox may take more, if the node can spare it.
    pub memory: u64,
    pub disk: u64,
    /// What programs may listen on, besides loopback's own.
    pub addresses: Vec<IpAddr>,
}

pub struct Sandbox<'a> {
    machine: &'a Machine,
    observer: &'a dyn Observer,
    unit: String,
    scratch: String,
    memory_limit: u64,
    started: Cell<u32>,
    /// The last heartbeat that came in time.
    last_beat: Arc<Mutex<Instant>>,
    /// The heartbeat stops when this is dropped.
    _alive: mpsc::Sender<()>,
}

/// A way in to one port of the sandbox, through a socket in its scratch folder.
#[derive(Clone)]
pub struct Door {
    host: Arc<dyn Host>,
    path: String,
}

impl<'a> Sandbox<'a> {
    pub fn open(
        machine: &'a Machine,
        observer: &'a dyn Observer,
        needs: &Needs<'_>,
    ) -> Result<Self, Halt> {
        // The path goes into a unit and a tmpfiles.d line, which each have their own escapes.
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "/._-".contains(c);
        if !needs.folder.starts_with('/') || !needs.folder.chars().all(is_plain) {
            let reason = "it must be an absolute path of letters, digits and `/._-`";
            return Err(
                KubeError::unreadable(format!("the folder {}", needs.folder), reason).into()
            );
        }
        let unit = format!("refit-rehearsal-{}", needs.name);
        let scratch = format!("{}/{unit}", needs.folder.trim_end_matches('/'));
        end(&*machine.host, &unit, &scratch)?;
        let limits = room::limits(machine, needs)?;

        let (alive, dropped) = mpsc::channel();
        let (host, folder) = (Arc::clone(&machine.host), scratch.clone());
        let last_beat = Arc::new(Mutex::new(Instant::now()));
        let beaten = Arc::clone(&last_beat);
        thread::spawn(move || {
            while dropped.recv_timeout(HEARTBEAT) == Err(mpsc::RecvTimeoutError::Timeout) {
                // Whoever waits for a program notices if the sandbox has ended.
                if request(&*host, &folder, "").is_ok() {
                    let mut last = beaten.lock();
                    if last.elapsed() < PATIENCE {
                        *last = Instant::now();
                    }
                }
            }
        });
        let (memory_limit, started) = (limits.memory, Cell::new(0));
        let sandbox = Self {
            machine,
            observer,
            unit,
            scratch,
            memory_limit,
            started,
            last_beat,
            _alive: alive,
        };
        sandbox.start_keeper(limits.cores, needs)?;
        Ok(sandbox)
    }

    fn start_keeper(&self, cores: u64, needs: &Needs<'_>) -> Result<(), Halt> {
        let (host, Self { unit, scratch, .. }) = (&*self.machine.host, self);
        let tmpfiles = format!("/etc/tmpfiles.d/{unit}.conf");
        // systemd finds the disk of a path, if that is in its normal form.
        let folder: PathBuf = Path::new(needs.folder).components().collect();
        let properties = [
            format!("MemoryMax={}", self.memory_limit),
            "MemorySwapMax=0".to_owned(),
            "OOMScoreAdjust=1000".to_owned(),
            format!("CPUQuota={}%", cores * 100),
            "CPUWeight=20".to_owned(),
            "IOWeight=10".to_owned(),
            format!("IOWriteBandwidthMax={} {WRITE_RATE}", folder.display()),
            "LimitCORE=0".to_owned(),
            "KillSignal=SIGKILL".to_owned(),
            format!("CapabilityBoundingSet={CAPABILITIES}"),
            format!("ExecStopPost=/bin/rm -rf --one-file-system {scratch} {tmpfiles}"),
        ];
        let mut argv = vec!["systemd-run".to_owned(), format!("--unit={unit}"), "--collect".into()];
        argv.extend(properties.map(|property| format!("--property={property}")));
        argv.push(format!("--setenv=KEEPER={}", include_str!("keeper.sh")));
        argv.extend(["unshare", "--net", "sh", "-c", "eval \"$$KEEPER\"", "sh"].map(String::from));
        argv.extend([scratch.clone(), tmpfiles, PATIENCE.as_secs().to_string()]);
        argv.extend(needs.addresses.iter().map(IpAddr::to_string));
        match output(host, &argv.iter().map(String::as_str).collect::<Vec<_>>()) {
            Err(KubeError::Command { output, .. }) => {
                return Err(Halt::Impossible(format!("systemd-run failed: {output}")));
            }
            other => other?,
        };
        if self.poll(OPENING, || Ok(self.is_open()?.then_some(())))?.is_none() {
            let journal = ["journalctl", "--unit", unit, "--lines=4", "--output=cat"];
            let said = output(host, &journal)?;
            return Err(Halt::Impossible(format!("the unit {unit} does not start: {said}")));
        }
        Ok(())
    }

    /// A folder on the node that only root can enter, and that goes with the sandbox.
    pub fn scratch(&self) -> &str {
        &self.scratch
    }

    fn is_open(&self) -> Result<bool, HostError> {
        Ok(self.machine.host.stat(&format!("{}/requests", self.scratch))?.is_some())
    }

    pub fn confirm_open(&self) -> Result<(), Halt> {
        if self.is_open()? {
            return Ok(());
        }
        if self.last_beat.lock().elapsed() >= PATIENCE {
            let (host, seconds) = (&self.machine.name, PATIENCE.as_secs());
            return Err(Halt::Impossible(format!(
                "no connection to {host} for over {seconds} s, after which a rehearsal ends itself"
            )));
        }
        Err(Halt::Impossible(format!(
            "the unit {} ended early. It may have run out of its {} MiB of memory",
            self.unit,
            self.memory_limit >> 20
        )))
    }

    /// Asks until there is an answer, or the time is over.
    pub fn poll<T>(
        &self,
        timeout: Duration,
        mut look: impl FnMut() -> Result<Option<T>, Halt>,
    ) -> Result<Option<T>, Halt> {
        let began = Instant::now();
        loop {
            let answer = look()?;
            if answer.is_some() || began.elapsed() >= timeout {
                return Ok(answer);
            }
            self.observer.sleep((began.elapsed() / 20).clamp(POLL, HEARTBEAT))?;
        }
    }

    /// Makes a folder for one script of the keeper's.
    fn new_folder(&self, name: &str) -> Result<String, Halt> {
        self.confirm_open()?;
        self.started.set(self.started.get() + 1);
        let folder = format!("{}/{}-{name}", self.scratch, self.started.get());
        self.machine.host.make_directory(&folder, Attributes::with_mode(0o700))?;
        Ok(folder)
    }

    fn run_script(&self, folder: &str, script: String) -> Result<(), Halt> {
        let host = &*self.machine.host;
        host.write(&format!("{folder}/script"), script, Attributes::default())?;
        Ok(request(host, &self.scratch, folder)?)
    }

    /// Nothing need listen at the address yet.
    pub fn door(&self, address: SocketAddr) -> Result<Door, Halt> {
        let folder = self.new_folder("door")?;
        // Unlike most programs, this one takes an IPv6 address without brackets.
        let to = format!("{}:{}", address.ip(), address.port());
        let script = format!(
            "relay=$(PATH=/usr/lib/systemd:/lib/systemd command -v systemd-socket-proxyd)\n\
             exec systemd-socket-activate --listen \"$PWD/socket\" \"${{relay:?}}\" {}\n",
            quote(&to)
        );
        self.run_script(&folder, script)?;
        let door = Door { host: Arc::clone(&self.machine.host), path: format!("{folder}/socket") };
        if self.poll(OPENING, || Ok(door.host.stat(&door.path)?))?.is_none() {
            let said = self.machine.read(&format!("{folder}/log"))?.unwrap_or_default();
            return Err(Halt::Impossible(format!("systemd-socket-proxyd does not start: {said}")));
        }
        Ok(door)
    }
}

impl Drop for Sandbox<'_> {
    fn drop(&mut self) {
        let ended = refit_host::shielded(|| end(&*self.machine.host, &self.unit, &self.scratch));
        if let Err(error) = ended {
            tracing::debug!("{} is left to end by itself: {error}", self.unit);
        }
    }
}

impl Door {
    pub fn connect(&self, silence: Duration) -> io::Result<Box<dyn Socket>> {
        let mut socket = self.host.connect_unix(&self.path).map_err(io::Error::other)?;
        socket.set_read_timeout(Some(silence))?;
        Ok(socket)
    }
}

/// Opened for reading too, a pipe never blocks.
fn request(host: &dyn Host, scratch: &str, line: &str) -> Result<(), KubeError> {
    let script = r#"[ ! -p "$0/requests" ] || echo "$1" 1<>"$0/requests""#;
    output(host, &["sh", "-c", script, scratch, line]).map(drop)
}

/// systemd removes the scratch folder too, but a write that was under way may make it again.
fn end(host: &dyn Host, unit: &str, scratch: &str) -> Result<(), KubeError> {
    let script = r#"systemctl stop "$0" 2>/dev/null; rm -rf --one-file-system "$1""#;
    output(host, &["sh", "-c", script, unit, scratch]).map(drop)
}
