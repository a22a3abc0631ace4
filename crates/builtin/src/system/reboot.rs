use std::time::{Duration, Instant};

use refit_host::{Command, quote};
use refit_module::{Cause, Context, Detaching, Failure, Module, ModuleResult, Outcome, Params};

use super::absence::{is_jump_host, keep_trying};
use crate::files::shared::path::join;

/// Reboots the node, and waits until it is back.
#[derive(Params)]
pub struct Reboot {
    /// The longest wait for the new boot, and then for `test_command`.
    #[param(name = "reboot_timeout", default = 600)]
    timeout: Duration,
    /// The longest wait for one answer.
    #[param(default = 10)]
    connect_timeout: Duration,
    /// The notice that users get. `shutdown` counts it in whole minutes.
    #[param(default = 0)]
    pre_reboot_delay: u64,
    /// The pause before the first look.
    #[param(default = 0)]
    post_reboot_delay: Duration,
    /// What users are told.
    #[param(default = "Reboot initiated by Ansible")]
    msg: String,
    /// A command to run instead of `shutdown`.
    #[param(name = "reboot_command")]
    command: Option<String>,
    /// Where the command is sought.
    #[param(default = "/sbin,/bin,/usr/sbin,/usr/bin,/usr/local/sbin")]
    search_paths: Vec<String>,
    /// A command that prints something else after each boot.
    #[param(default = "cat /proc/sys/kernel/random/boot_id")]
    boot_time_command: String,
    /// A command that succeeds once the node is ready.
    #[param(default = "whoami")]
    test_command: String,
}

refit_module::register!(Reboot);

impl Module for Reboot {
    const NAMES: &[&str] = &["ansible.builtin.reboot"];
    const DETACHING: Detaching = Detaching::Refused;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        if is_jump_host(&*cx.host()?)? {
            return Err(Failure::new("this would reboot the jump host itself"));
        }
        let started = Instant::now();
        cx.change(|| self.reboot(cx))
            .map_err(|failure| failure.with("elapsed", started.elapsed().as_secs()))?;
        Ok(Outcome::new(true).with("rebooted", true).with("elapsed", started.elapsed().as_secs()))
    }
}

impl Reboot {
    fn reboot(&self, cx: &Context<'_>) -> Result<(), Failure> {
        let now = self.boot_id(cx).map_err(|failure| failure.with("rebooted", false))?;
        // A resumed run may find that the node has rebooted meanwhile.
        let before = cx.journal.remember(now.clone())?;
        if now == before {
            self.shut_down(cx).map_err(|failure| failure.with("rebooted", false))?;
        }
        cx.progress("waiting for the node to come back");
        cx.sleep(self.post_reboot_delay)?;
        let second = Duration::from_secs(1);
        let has_booted = || match self.boot_id(cx)? {
            id if id == before => Err(Failure::new("the node has not rebooted yet")),
            _ => Ok(()),
        };
        keep_trying(cx, self.timeout, second, "last boot time check", has_booted)
            .and_then(|()| {
                keep_trying(cx, self.timeout, second, "post-reboot test command", || {
                    self.ask(cx, &self.test_command).map(drop)
                })
            })
            .map_err(|failure| failure.with("rebooted", true))
    }

    /// The node may well go down before it answers, so only a refusal is a failure.
    fn shut_down(&self, cx: &Context<'_>) -> Result<(), Failure> {
        let line = self.command_line(cx)?;
        match cx.run(Command { timeout: Some(self.timeout), ..Command::shell(line) }) {
            Ok(ran) if ran.exit.code.is_some_and(|code| code < 128) => {
                ran.or_fail("Reboot command failed").map(drop)
            }
            Err(failure) if matches!(failure.cause, Cause::Playbook(_)) => Err(failure),
            _ => Ok(()),
        }
    }

    fn ask(&self, cx: &Context<'_>, line: &str) -> Result<String, Failure> {
        let command = Command { timeout: Some(self.connect_timeout), ..Command::shell(line) };
        Ok(cx.query(command)?.or_fail(line)?.stdout.trim().to_owned())
    }

    /// A node that is going down can answer with nothing, which must not pass for a new id.
    fn boot_id(&self, cx: &Context<'_>) -> Result<String, Failure> {
        let id = self.ask(cx, &self.boot_time_command)?;
        let must_be_uuid = self.boot_time_command.ends_with("/boot_id");
        if id.is_empty() || (must_be_uuid && uuid::Uuid::parse_str(&id).is_err()) {
            return Err(Failure::new(format!(
                "`{}` gave no valid boot id: {id:?}",
                self.boot_time_command
            )));
        }
        Ok(id)
    }

    fn command_line(&self, cx: &Context<'_>) -> Result<String, Failure> {
        let usual = format!("shutdown -r {} {}", self.pre_reboot_delay / 60, quote(&self.msg));
        for line in self.command.as_deref().map_or(vec![&*usual, "reboot"], |line| vec![line]) {
            let (program, arguments) = line.split_once(' ').unwrap_or((line, ""));
            for path in self.search_paths.iter().map(|folder| join(folder, program)) {
                if cx.host()?.stat(&path)?.is_some() {
                    return Ok(format!("{} {arguments}", quote(&path)));
                }
            }
        }
        let command = self.command.as_deref().unwrap_or("shutdown");
        Err(Failure::new(format!(
            "Unable to find command \"{command}\" in search paths: {:?}",
            self.search_paths
        )))
    }
}
