//! The etcd behind the API servers, whether kubeadm runs it or somebody else does.

mod client;
mod overview;
mod paced;
mod quorum;
mod removal;
mod seat;
mod source;
pub mod unit;

use std::error::Error;
use std::{io, thread};

use client::Client;
pub use client::host_of;
pub use overview::EtcdStatus;
pub use paced::Paced;
pub use seat::Seat;

use refit_host::Attributes;

use super::program::in_parallel;
use super::{Cluster, EtcdError, KubeError, Machine, Version};

#[derive(Clone, Debug)]
pub struct Member {
    id: u64,
    pub name: String,
    peer_urls: Vec<String>,
    client_urls: Vec<String>,
    is_learner: bool,
    is_leader: bool,
    /// The version that the member reports, if it answers.
    pub version: Option<Version>,
    /// The URL at which it serves reads, or why there is none.
    health: Result<String, String>,
}

/// The members, as one control plane finds them.
pub struct Etcd<'a> {
    client: Client<'a>,
    pub members: Vec<Member>,
}

/// The control planes that can be reached over SSH, with `first` at the front.
pub fn control_planes<'a>(cluster: &'a Cluster, first: Option<&str>) -> Vec<&'a Machine> {
    let reached = cluster.reachable().filter(|member| member.is_control_plane);
    let mut machines: Vec<_> = reached.map(|member| &member.machine).collect();
    machines.sort_by_key(|machine| Some(machine.name.as_str()) != first);
    machines
}

/// Whether the control plane's API server uses an etcd that kubeadm does not run.
pub fn is_external(machine: &Machine) -> Result<bool, KubeError> {
    Ok(machine.manifest("etcd")?.is_none() && machine.manifest("kube-apiserver")?.is_some())
}

/// Whether the member that the control plane's API server names first says that it does not lead.
pub fn has_follower(machine: &Machine) -> bool {
    let Ok(client) = Client::of(machine) else { return false };
    let status = client.servers.first().and_then(|url| client.status(url).ok());
    status.is_some_and(|status| status.leader != status.id)
}

/// What the control plane's API server keeps in a second etcd, other than events, which expire.
pub fn resources_elsewhere(machine: &Machine) -> Result<Vec<String>, KubeError> {
    let server = machine.manifest("kube-apiserver")?.unwrap_or_default();
    let overrides = server.flag("etcd-servers-overrides").unwrap_or_default().split(',');
    let resources = overrides.filter_map(|it| Some(it.split_once('#')?.0.trim()));
    Ok(resources.filter(|it| !it.ends_with("/events")).map(str::to_owned).collect())
}

impl<'a> Etcd<'a> {
    /// Lists the members and checks their health, through the first control plane that reaches etcd.
    pub fn ask(control_planes: &[&'a Machine]) -> Result<Self, EtcdError> {
        let mut causes = Vec::new();
        for machine in control_planes {
            match Client::of(machine).map_err(|error| error.to_string()).and_then(Self::through) {
                Ok(etcd) => return Ok(etcd),
                Err(cause) => causes.push(format!("from {}: {cause}", machine.name)),
            }
        }
        Err(EtcdError { summary: "etcd cannot be asked".to_owned(), causes })
    }

    fn through(client: Client<'a>) -> Result<Self, String> {
        let probe = |url: &String| Probe::of(&client, url);
        let mut probes = in_parallel(&client.servers, probe);
        // A member that is cut off from the others may have an outdated list.
        probes.sort_by_key(|probe| (probe.fault.is_some(), probe.status.is_none()));
        let Some(best) = probes.first().filter(|probe| probe.status.is_some()) else {
            let faults: Vec<_> = probes.into_iter().filter_map(|probe| probe.fault).collect();
            return Err(faults.join("; "));
        };
        let mut members =
            client.members(&best.url).map_err(|error| format!("{}: {error}", best.url))?;

        let untried: Vec<_> = (members.iter())
            .filter(|member| !probes.iter().any(|probe| probe.is_of(member)))
            .flat_map(|member| member.client_urls.iter().cloned())
            .filter(|url| !client.servers.contains(url))
            .collect();
        probes.extend(in_parallel(&untried, probe));
        members.iter_mut().for_each(|member| member.learn_from(&probes));
        members.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(Self { client, members })
    }

    /// Such as `cp1 has raised NOSPACE`.
    pub fn alarms(&self) -> Result<Vec<String>, KubeError> {
        let raised = self.with_any("list its alarms", |url| Ok(self.client.alarms(url)?))?;
        let name = |id| {
            let member = self.members.iter().find(|member| member.id == id);
            member.map_or_else(|| format!("{id:x}"), |member| member.name.clone())
        };
        Ok(raised.into_iter().map(|(id, kind)| format!("{} has raised {kind}", name(id))).collect())
    }

    /// In bytes: that of a snapshot, and that of the data in it.
    pub fn database_size(&self) -> Result<(u64, u64), KubeError> {
        Ok(self.with_any("tell its size", |url| Ok(self.client.sizes(url)?))?)
    }

    /// Saves a snapshot at `path` on the control plane that asked.
    pub fn save_snapshot(&self, path: &str) -> Result<(), KubeError> {
        self.save_snapshot_slowly(path, u64::MAX)
    }

    pub fn save_snapshot_slowly(&self, path: &str, bytes_a_second: u64) -> Result<(), KubeError> {
        self.client.machine.host.staging(|| self.stream_snapshot(path, bytes_a_second))
    }

    fn stream_snapshot(&self, path: &str, bytes_a_second: u64) -> Result<(), KubeError> {
        let host = &*self.client.machine.host;
        let staged = self.with_any("give a snapshot", |url| {
            let (mut reader, writer) = io::pipe()?;
            thread::scope(|scope| {
                let sending = scope.spawn(move || host.stage_from(path, &mut reader));
                let received = self.client.snapshot(url, Paced::new(writer, bytes_a_second));
                // A failed upload breaks the pipe, so its error is the cause.
                let staged = sending.join().unwrap_or_else(|e| std::panic::resume_unwind(e))?;
                received.inspect_err(|_| drop(host.remove(&staged, false)))?;
                Ok(staged)
            })
        })?;
        Ok(host.commit(&staged, path, Attributes::with_mode(0o600))?)
    }

    /// Calls each healthy member until one succeeds. Those in `--etcd-servers` are tried first.
    fn with_any<T>(
        &self,
        purpose: &str,
        call: impl Fn(&str) -> Result<T, Box<dyn Error>>,
    ) -> Result<T, EtcdError> {
        let mut urls: Vec<_> = self.members.iter().flat_map(|member| &member.health).collect();
        urls.sort_by_key(|url| !self.client.servers.contains(url));
        let mut causes = Vec::new();
        for url in urls {
            match call(url) {
                Ok(answer) => return Ok(answer),
                Err(cause) => causes.push(format!("{url}: {cause}")),
            }
        }
        causes.extend(self.members.iter().filter_map(Member::ailment));
        let summary = format!("etcd does not {purpose} through {}", self.client.machine.name);
        Err(EtcdError { summary, causes })
    }
}

impl Member {
    /// Why it is not healthy. A learner always fails the health read and has no vote, so it is
    /// never counted as unhealthy.
    pub fn fault(&self) -> Option<&str> {
        self.health.as_ref().err().filter(|_| !self.is_learner).map(String::as_str)
    }

    /// `fault`, as a sentence that names the member.
    pub fn ailment(&self) -> Option<String> {
        self.fault().map(|fault| format!("{} is not healthy ({fault})", self.name))
    }

    fn learn_from(&mut self, probes: &[Probe]) {
        let answered = probes.iter().filter(|probe| probe.is_of(self));
        let Some(probe) = (answered.min_by_key(|probe| probe.fault.is_some()))
            .or_else(|| probes.iter().find(|probe| self.client_urls.contains(&probe.url)))
        else {
            return;
        };
        if probe.is_of(self) {
            self.is_leader = probe.status.as_ref().is_some_and(|status| status.leader == self.id);
            self.version = probe.status.as_ref().and_then(|status| status.version);
            self.health = probe.fault.clone().map_or_else(|| Ok(probe.url.clone()), Err);
        } else {
            let other = || format!("{}: another member answers there", probe.url);
            self.health = Err(probe.fault.clone().unwrap_or_else(other));
        }
    }
}

/// How one URL answers.
struct Probe {
    url: String,
    status: Option<client::Status>,
    fault: Option<String>,
}

impl Probe {
    fn of(client: &Client<'_>, url: &str) -> Self {
        let (status, fault) = match client.status(url) {
            Ok(status) => (Some(status), client.check_health(url).err()),
            Err(error) => (None, Some(error)),
        };
        Self { url: url.to_owned(), status, fault: fault.map(|error| format!("{url}: {error}")) }
    }

    fn is_of(&self, member: &Member) -> bool {
        self.status.as_ref().is_some_and(|status| status.id == member.id)
    }
}
