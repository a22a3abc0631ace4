//! Sessions in a container, each carried by one `exec` of docker, podman or kubectl.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::process::{self, Command};
use std::time::Duration;

use rustix::fs::{MemfdFlags, memfd_create};

use super::process::Transport;
use super::start::Dialogue;
use super::{HostError, Secret, SshFault, quote};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Container {
    /// `docker`, `podman` or `kubectl`.
    pub client: &'static str,
    /// Of the container or the pod.
    pub name: String,
    pub user: Option<String>,
    /// The client's command line, up to the command that it is to run. It holds no secret.
    pub exec: Vec<String>,
    /// Added to the client's environment.
    pub client_env: Vec<(String, Secret)>,
    /// Added to the container's environment. Each name is one that a shell can export.
    pub env: Vec<(String, Secret)>,
    /// If there are any, they are the client's `KUBECONFIG`.
    pub kubeconfigs: Vec<Kubeconfig>,
    pub connect_timeout: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Kubeconfig {
    /// The client passes over one that does not exist.
    File(PathBuf),
    /// The client reads it from refit's memory, so it reaches no disk.
    Text(Secret),
}

impl Container {
    /// Has `/bin/sh` in the container run `line`, and waits for the line's first marker.
    pub(crate) fn open(&self, line: &str, marker: &str) -> Result<Dialogue, HostError> {
        let (program, arguments) =
            self.exec.split_first().ok_or_else(|| self.fault("no client"))?;
        let mut command = Command::new(program);
        command.args(arguments).args(["/bin/sh", "-c", &(prelude(marker) + line)]);
        command.envs(self.client_env.iter().map(|(name, value)| (name, &value.0)));
        let _in_memory = self.give_kubeconfigs(&mut command)?;
        let transport = Transport::spawn(&mut command)
            .map_err(|error| self.fault(format!("cannot run {program}: {error}")))?;

        // The clients have no exit code of their own, so whatever ends them this early is a
        // failure to connect.
        let patience = self.connect_timeout.min(Duration::from_hours(1)) * 3;
        let next = |dialogue: &mut Dialogue| {
            let answer = dialogue.next(patience + Duration::from_secs(10));
            answer.map_err(|error| self.fault(dialogue.breakdown(&error).0))
        };
        let mut dialogue = Dialogue::new(transport, marker);
        dialogue.container_start = format!("+{}", next(&mut dialogue)?);
        dialogue.send(self.exports());
        next(&mut dialogue)?;
        Ok(dialogue)
    }

    /// The files have to stay open until the client has connected.
    fn give_kubeconfigs(&self, command: &mut Command) -> io::Result<Vec<File>> {
        let (mut files, mut paths) = (Vec::new(), Vec::<OsString>::new());
        for config in &self.kubeconfigs {
            match config {
                Kubeconfig::File(path) => paths.push(path.into()),
                Kubeconfig::Text(text) => {
                    let mut file = File::from(memfd_create("kubeconfig", MemfdFlags::CLOEXEC)?);
                    file.write_all(text.0.as_bytes())?;
                    paths.push(format!("/proc/{}/fd/{}", process::id(), file.as_raw_fd()).into());
                    files.push(file);
                }
            }
        }
        if !paths.is_empty() {
            command.env("KUBECONFIG", std::env::join_paths(paths).map_err(io::Error::other)?);
        }
        Ok(files)
    }

    /// One line of shell. It goes through the session, because the values may be secrets.
    fn exports(&self) -> String {
        let export = |(name, value): &(String, Secret)| {
            format!("export {name}={};", quote(&value.0).replace('\n', r#"'"$r_n"'"#))
        };
        self.env.iter().map(export).chain(["\n".to_owned()]).collect()
    }

    fn fault(&self, reason: impl Into<String>) -> HostError {
        HostError::Unreachable { via: self.client, cause: SshFault::Other, reason: reason.into() }
    }
}

/// Answers with the start time, then runs one line of its input.
fn prelude(marker: &str) -> String {
    start_time(marker) + "r_n='\n'; read -r r_l; eval \"$r_l\"; "
}

/// Shell code that answers with the start time of the container's first process.
pub(crate) fn start_time(marker: &str) -> String {
    format!("read -r r_s 2>/dev/null </proc/1/stat; set -- ${{r_s##*) }}; echo {marker}:${{20}}; ")
}
