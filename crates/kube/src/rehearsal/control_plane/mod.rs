//! Starts a control plane in a sandbox, one version after the other on the same data.

mod data;
mod readiness;

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::time::Duration;

use self::data::unanswered;
use super::encryption::Kms;
use super::images::Runtime;
use super::isolate::{Isolation, PLAIN_ETCD};
use super::listing::{IsServed, Listing};
use super::manifest::Manifest;
use super::probes::Probes;
use super::server::Server;
use super::store::{Contents, Store};
use super::{Findings, Halt, Needs, Running, Sandbox, external_etcd};
use crate::edits::Objects;
use crate::{KubeError, Machine, Observer, Version};

/// What the four components take with no data.
const BASE_MEMORY: u64 = 400 << 20;
/// The API server's cache and each component's informers hold the objects, decoded.
const MEMORY_A_BYTE: u64 = 6;
/// etcd's two log files, and what the components print.
const BASE_DISK: u64 = 200 << 20;

/// One version's static pods, by component. An external etcd has none.
pub struct Stage {
    pub version: Version,
    pub pods: Objects,
}

pub struct Snapshot<'a> {
    /// Of the file, and of the data in it, in bytes.
    pub size: u64,
    pub size_in_use: u64,
    /// The `--etcd-prefix` of the API server that wrote it.
    pub prefix: Option<&'a str>,
    /// Puts it at this path on the node.
    pub save: &'a dyn Fn(&str) -> Result<(), KubeError>,
    pub is_served: IsServed<'a>,
}

pub struct Rehearsal<'a> {
    pub machine: &'a Machine,
    pub observer: &'a dyn Observer,
    /// The container runtime's.
    pub socket: &'a str,
    /// Where the scratch folder is made.
    pub folder: &'a str,
    /// How long each component may take to be ready.
    pub timeout: Duration,
    pub stages: &'a [Stage],
    /// Without one the components start on an empty etcd, which still tries the node's files.
    pub snapshot: Option<Snapshot<'a>>,
    /// Images that can stand in for an external etcd.
    pub stand_ins: &'a [String],
}

/// A stage's manifests, as they run in the sandbox.
struct Pods {
    version: Version,
    etcd: Manifest,
    is_external: bool,
    server: Manifest,
    manager: Manifest,
    scheduler: Manifest,
}

/// What lasts from one stage to the next.
struct Trial<'a> {
    plan: &'a Rehearsal<'a>,
    sandbox: &'a Sandbox<'a>,
    store: Store,
    token: String,
    /// The folder of etcd's data.
    data: String,
    contents: Option<Contents>,
}

impl Pods {
    fn of(stage: &Stage) -> Result<Self, KubeError> {
        let manifest = |name| match stage.pods.get(name) {
            Some(object) => Manifest::new(name, object),
            None => Err(KubeError::unreadable(name, "there is no manifest")),
        };
        let etcd = stage.pods.get("etcd");
        Ok(Self {
            version: stage.version,
            etcd: Manifest::new("etcd", etcd.unwrap_or(&external_etcd::manifest()))?,
            is_external: etcd.is_none(),
            server: manifest("kube-apiserver")?,
            manager: manifest("kube-controller-manager")?,
            scheduler: manifest("kube-scheduler")?,
        })
    }

    fn all(&self) -> [&Manifest; 4] {
        [&self.etcd, &self.server, &self.manager, &self.scheduler]
    }
}

impl Rehearsal<'_> {
    /// Gives the versions that ran to the end, each with the number of the snapshot's objects that it listed.
    pub fn run(&self, findings: &mut Findings) -> Result<Vec<(Version, u64)>, KubeError> {
        let mut passed = Vec::new();
        let result = self.run_stages(findings, &mut passed);
        let mut left = self.stages[passed.len()..].iter().map(|stage| stage.version);
        if let Some(failed) = left.next() {
            if let Err(Halt::Failed { component, .. }) = &result {
                let object = format!("the rest of {failed} on {}", self.machine.name);
                findings.not_checked(object, format!("it needs {component}"));
            }
            findings.settle(failed, result)?;
            left.for_each(|it| {
                findings.not_checked(it.to_string(), format!("it follows {failed}"))
            });
        }
        Ok(passed)
    }

    fn run_stages(
        &self,
        findings: &mut Findings,
        passed: &mut Vec<(Version, u64)>,
    ) -> Result<(), Halt> {
        let stages = self.stages.iter().map(Pods::of).collect::<Result<Vec<_>, _>>()?;
        let manifests = stages.iter().flat_map(Pods::all);
        let addresses: BTreeSet<_> = manifests.flat_map(Manifest::own_addresses).collect();
        let (size, in_use) = self.snapshot.as_ref().map_or((0, 0), |it| (it.size, it.size_in_use));
        let needs = Needs {
            name: "control-plane",
            folder: self.folder,
            memory: BASE_MEMORY + MEMORY_A_BYTE * in_use,
            // The snapshot, and the data that is made of it.
            disk: BASE_DISK + 2 * size,
            addresses: addresses.into_iter().collect(),
        };
        let sandbox = Sandbox::open(self.machine, self.observer, &needs)?;
        let prefix = self.snapshot.as_ref().and_then(|it| it.prefix).unwrap_or("/registry");
        let door = sandbox.door(PLAIN_ETCD.parse().expect("the address is fixed"))?;
        let mut trial = Trial {
            plan: self,
            sandbox: &sandbox,
            store: Store { door, prefix: format!("/{}/", prefix.trim_matches('/')) },
            token: format!("{:032x}", fastrand::u128(..)),
            data: format!("{}/etcd", sandbox.scratch()),
            contents: None,
        };
        for mut pods in stages {
            let result = trial.try_stage(&mut pods, findings);
            // When the sandbox ends, whatever is under way fails in some way of its own.
            sandbox.confirm_open()?;
            passed.push((pods.version, result?));
        }
        Ok(())
    }

    fn runtime(&self) -> Runtime<'_> {
        Runtime { machine: self.machine, socket: self.socket }
    }
}

impl<'a> Trial<'a> {
    fn try_stage(&mut self, pods: &mut Pods, findings: &mut Findings) -> Result<u64, Halt> {
        let (plan, version) = (self.plan, pods.version);
        let say = |what: &str| plan.observer.status(Some(&format!("rehearsing {version}: {what}")));
        say("etcd");
        // With such a file etcd ignores all flags, and so also those that isolate it.
        if let Some(file) = pods.etcd.flag("config-file") {
            findings
                .not_checked(file, "the copy's etcd goes by the manifest's flags, with no probes");
            pods.etcd.remove_probes();
            pods.etcd.remove_flag("config-file");
        }
        let etcd = self.start_etcd(pods).map_err(|halt| match halt {
            Halt::Failed { what, words, .. } if pods.is_external => {
                Halt::Impossible(format!("the stand-in for the external etcd {what}: {words}"))
            }
            other => other,
        })?;

        let mut isolation = Isolation { machine: plan.machine, version, findings };
        isolation.api_server(&mut pods.server, &pods.etcd, &self.token)?;
        let address = pods.server.address();
        let further = pods.server.own_addresses().into_iter();
        let own: Vec<_> = [address]
            .into_iter()
            .chain(further.map(|it| SocketAddr::new(it, address.port())))
            .collect();
        isolation.client(&mut pods.manager, &own)?;
        isolation.client(&mut pods.scheduler, &own)?;
        let lacks_authorizer = isolation.lacks_authorizer(&pods.server)?;
        let kms = Kms::bypass(plan.machine, &mut pods.server)?;
        let behind_kms = kms.as_ref().map(|it| it.resources.as_slice()).unwrap_or_default();
        let unreadable = self.clear_the_way(behind_kms, findings).map_err(unanswered)?;

        say("kube-apiserver");
        let api = Server::new(self.sandbox.door(address)?, Some(self.token.clone()));
        if let Some(kms) = kms {
            self.start_server(&pods.server, &api)?.stop()?;
            kms.remove(&mut pods.server);
        }
        let server = self.start_server(&pods.server, &api)?;

        // A component's fault may be waived, so it must not hide that of another, or of a later hop.
        let go_on = |verdict: Result<(), Halt>, findings: &mut Findings| {
            etcd.confirm_running()?;
            server.confirm_running()?;
            findings.keep_failure(version, verdict)
        };
        let (manager, scheduler) = (self.start(&pods.manager), self.start(&pods.scheduler));
        let mut listed = 0;
        if let (Some(contents), Some(snapshot)) = (&self.contents, &plan.snapshot) {
            say("listing every resource");
            let is_served = snapshot.is_served;
            let listing = Listing { server: &api, contents, unreadable: &unreadable, is_served };
            go_on(listing.compare(findings).map(|count| listed = count), findings)?;
        }

        say("kube-controller-manager and kube-scheduler");
        let probes = Probes { machine: plan.machine, sandbox: self.sandbox, lacks_authorizer };
        let inspect = |manifest, running: &Running<'_>, findings: &mut Findings| {
            running.confirm_running()?;
            probes.send(manifest, findings)?;
            check_memory_limit(manifest, running, findings)
        };
        let lacks_roles = plan.snapshot.is_none() || unreadable.contains("clusterrolebindings");
        let is_cut_off =
            |log: &str| lacks_authorizer || (lacks_roles && log.contains("is forbidden"));
        for (manifest, started) in [(&pods.manager, manager), (&pods.scheduler, scheduler)] {
            let verdict = started.and_then(|running| {
                let own = Server::new(self.sandbox.door(manifest.address())?, None);
                let checks = || own.health(manifest.probe_path());
                let mut verdict = self.await_ready(&running, || checks().map(drop));
                if verdict.is_ok() && manifest.component == pods.manager.component {
                    verdict = self.await_controllers(&running, checks, is_cut_off, findings);
                }
                let verdict = verdict.and_then(|()| inspect(manifest, &running, findings));
                verdict.and(running.stop())
            });
            go_on(verdict, findings)?;
        }
        for (manifest, running) in [(&pods.server, &server), (&pods.etcd, &etcd)] {
            go_on(inspect(manifest, running, findings), findings)?;
        }
        server.stop()?;
        etcd.shut_down()?;
        Ok(listed)
    }

    fn start(&self, manifest: &Manifest) -> Result<Running<'a>, Halt> {
        let image = self.plan.runtime().image(manifest.image())?;
        self.sandbox.start(&manifest.program(self.plan.machine, &image)?)
    }
}

/// The copy runs without the limit, which leaves what it needs to be seen.
fn check_memory_limit(
    manifest: &Manifest,
    running: &Running<'_>,
    findings: &mut Findings,
) -> Result<(), Halt> {
    let Some(limit) = manifest.memory_limit() else { return Ok(()) };
    let used = running.memory()?;
    let [used_mib, limit_mib] = [used, limit].map(|bytes| bytes / f64::from(1 << 20));
    if used > limit {
        let words = format!(
            "it takes {used_mib:.0} MiB with no clients, and resources.limits.memory is {limit_mib:.0} MiB"
        );
        return Err(Halt::failed(manifest.component, "would be OOMKilled", words));
    }
    let object = format!("the memory limit of {}", manifest.component);
    findings.not_checked(object, "the copy stays below it, but has no clients");
    Ok(())
}
