//! The program that turns a snapshot into a member's data.

use std::time::Duration;

use chrono::{DateTime, Utc};
use refit_host::{Command, HostError};

use super::{Attempt, EtcdMember};
use crate::backup::SNAPSHOT;
use crate::program::{command, text};
use crate::{KubeError, Machine};

/// etcd 3.4 has only the second, and in 3.6 only the first restores.
const PROGRAMS: [&str; 2] = ["etcdutl", "etcdctl"];
const QUESTION: Duration = Duration::from_mins(2);
const RESTORE: Duration = Duration::from_hours(1);
/// Far more than etcd can write.
const REVISIONS_A_SECOND: i64 = 1_000_000;

#[derive(Clone, Copy)]
pub enum Tool<'a> {
    /// Whichever the member's own image has, run by containerd's `ctr`. It needs no kubelet.
    InImage { socket: &'a str, image: &'a str },
    /// Whichever the machine has on its PATH.
    OnPath,
    /// A path on the node.
    Installed(&'a str),
}

pub struct Program<'a> {
    tool: Tool<'a>,
    name: &'a str,
    pub can_bump: bool,
}

impl<'a> Tool<'a> {
    /// The first program whose help shows that it restores.
    pub(super) fn choose(self, machine: &Machine, folder: &str) -> Result<Program<'a>, KubeError> {
        let names = match self {
            Self::InImage { .. } | Self::OnPath => PROGRAMS.to_vec(),
            Self::Installed(path) => vec![path],
        };
        let mut causes = Vec::new();
        for name in names {
            let argv = [self.argv(name, folder), vec!["--help".to_owned()]].concat();
            let help = match machine.host.capture(&command(&*machine.host, argv, QUESTION)?) {
                Ok(ran) => text(&[ran.stdout, ran.stderr].concat()),
                Err(error @ HostError::File(_)) => error.to_string(),
                Err(error) => return Err(error.into()),
            };
            if help.contains("--initial-cluster-token") {
                return Ok(Program {
                    tool: self,
                    name,
                    can_bump: help.contains("--bump-revision"),
                });
            }
            causes.push(format!("{name}: {}", help.lines().last().unwrap_or("it printed nothing")));
        }
        let what = format!(
            "no program that restores a snapshot runs on {}; install etcdutl there, and give its \
             path in restore_etcd_tool",
            machine.name
        );
        Err(KubeError::Blocked { what, causes })
    }

    /// `folder` has the same path inside the container.
    fn argv(self, program: &str, folder: &str) -> Vec<String> {
        let mut argv = Vec::new();
        if let Self::InImage { socket, image } = self {
            argv.extend(
                ["ctr", "--address", socket, "--namespace", "k8s.io", "run", "--rm"]
                    .map(String::from),
            );
            argv.push(format!("--mount=type=bind,src={folder},dst={folder},options=rbind:rw"));
            argv.extend([image.to_owned(), format!("refit-restore-{:08x}", fastrand::u32(..))]);
        }
        argv.extend([program, "snapshot", "restore"].map(String::from));
        argv
    }
}

impl Program<'_> {
    /// Makes `data` of the snapshot in `folder`.
    pub fn command(
        &self,
        machine: &Machine,
        folder: &str,
        member: &EtcdMember,
        attempt: &Attempt,
        taken: DateTime<Utc>,
    ) -> Result<Command, KubeError> {
        let mut argv = self.tool.argv(self.name, folder);
        argv.extend([
            format!("{folder}/{SNAPSHOT}"),
            format!("--data-dir={folder}/data"),
            format!("--name={}", member.name),
            format!("--initial-advertise-peer-urls={}", member.peer_urls),
            format!("--initial-cluster={}", attempt.members),
            // A new cluster id, so that no member with the old data can join.
            format!("--initial-cluster-token={}", attempt.cluster_token()),
        ]);
        if self.can_bump {
            // It grows with the backup's age, so that a second restore also passes the first.
            let age = (attempt.started - taken).num_seconds().max(0) + 60;
            argv.push(format!("--bump-revision={}", age * REVISIONS_A_SECOND));
            argv.push("--mark-compacted".to_owned());
        }
        Ok(command(&*machine.host, argv, RESTORE)?)
    }
}
