//! What the agent says about itself.

use std::ffi::CStr;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, OnceLock};
use std::{env, fs};

use refit_agent::protocol::{Session, Uname};
use rustix::fs::Mode;
use rustix::process::{getegid, geteuid, umask};

use crate::accounts::Accounts;
use crate::{environment, login_files};

/// The folder that is private to the account.
pub static FOLDER: OnceLock<PathBuf> = OnceLock::new();

/// Reading the umask means setting it, so `describe` does that before there are threads.
pub static UMASK: LazyLock<u32> = LazyLock::new(|| {
    let mask = umask(Mode::empty());
    umask(mask);
    mask.bits()
});

pub fn describe(folder: &Path) -> Session {
    environment::remember();
    login_files::remember();
    FOLDER.get_or_init(|| folder.to_owned());
    let uid = geteuid().as_raw();
    let account = Accounts::default().user(&uid.to_string());
    let system = rustix::system::uname();
    let text = |field: &CStr| field.to_string_lossy().into_owned();
    Session {
        user: account.as_ref().map_or_else(|| uid.to_string(), |account| account.name.clone()),
        uid,
        gid: getegid().as_raw(),
        umask: *UMASK,
        home: account
            .map(|account| account.home)
            .or_else(|| env::var("HOME").ok())
            .unwrap_or_default(),
        cwd: env::current_dir().unwrap_or_default().to_string_lossy().into_owned(),
        env: env::vars_os()
            .map(|(name, value)| (name.to_string_lossy().into(), value.to_string_lossy().into()))
            .collect(),
        uname: Uname {
            system: text(system.sysname()),
            node: text(system.nodename()),
            release: text(system.release()),
            version: text(system.version()),
            machine: text(system.machine()),
        },
        folder: folder.to_string_lossy().into_owned(),
        boot_id: fs::read_to_string("/proc/sys/kernel/random/boot_id")
            .unwrap_or_default()
            .trim()
            .to_owned(),
    }
}
