//! Starts a control plane in a sandbox, one version after the other on the same data.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::time::Duration;

use refit_host::Attributes;

use super::encryption::{self, Kms};
use super::images::{Image, Runtime};
use super::isolate::{self, ETCD_DATA, Isolation, PEER_URLS, PLAIN_ETCD};
use super::listing::{IsServed, Listing};
use super::manifest::Manifest;
use super::probes::Probes;
use super::server::Server;
use super::store::{Contents, Store, folder_of};
use super::{Findings, Halt, Mount, Needs, Program, Running, Sandbox, external_etcd};
use crate::edits::Objects;
use crate::grpc::GrpcError;
use crate::program::output;
use crate::{KubeError, Machine, Observer, Version};

/// What the four components take with no data.
const BASE_MEMORY: u64 = 400 << 20;
/// The API server's cache and each component's informers hold the objects, decoded.
const MEMORY_A_BYTE: u64 = 6;
/// etcd's two log files, and what the components print.
const BASE_DISK: u64 = 200 << 20;
const RESTORE: Duration = Duration::from_hours(1);
const NOT_FOUND: i32 = 127;
/// How the API server says that it cannot decrypt an object.
const UNDECRYPTABLE: &str = "unable to transform key";
/// How long the controllers are waited for, if the isolation may be what holds them up.
const LEADING: Duration = Duration::from_mins(1);
const WEBHOOKS: [&str; 2] = ["mutatingwebhookconfigurations", "validatingwebhookconfigurations"];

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
    /// Gives the versions that passed, each with the number of the snapshot's objects that it listed.
    pub fn run(&self, findings: &mut Findings) -> Result<Vec<(Version, u64)>, KubeError> {
        let mut passed = Vec::new();
        let result = self.run_stages(findings, &mut passed);
        let mut left = self.stages[passed.len()..].iter().map(|stage| stage.version);
        if let Some(failed) = left.next() {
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
            findings.not_checked(file, "the copy's etcd goes by the manifest's flags");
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
        let address = pods.server.address(6443);
        let further = pods.server.own_addresses().into_iter();
        let own: Vec<_> = [address]
            .into_iter()
            .chain(further.map(|it| SocketAddr::new(it, address.port())))
            .collect();
        isolation.client(&mut pods.manager, &own)?;
        isolation.client(&mut pods.scheduler, &own)?;
        let lacks_authorizer = isolation.lacks_authorizer(&pods.server)?;
        self.note_the_unchecked(pods, findings);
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

        let (manager, scheduler) = (self.start(&pods.manager)?, self.start(&pods.scheduler)?);
        let mut listed = 0;
        if let (Some(contents), Some(snapshot)) = (&self.contents, &plan.snapshot) {
            say("listing every resource");
            let is_served = snapshot.is_served;
            let listing = Listing { server: &api, contents, unreadable: &unreadable, is_served };
            let compared = listing.compare(findings);
            server.confirm_running()?;
            listed = compared?;
        }

        say("kube-controller-manager and kube-scheduler");
        let health = Server::new(self.sandbox.door(pods.scheduler.address(10259))?, None);
        self.await_ready(&scheduler, || health.health(pods.scheduler.probe_path()).map(drop))?;
        let controllers = Server::new(self.sandbox.door(pods.manager.address(10257))?, None);
        let lacks_roles = plan.snapshot.is_none() || unreadable.contains("clusterrolebindings");
        let is_cut_off =
            |log: &str| lacks_authorizer || (lacks_roles && log.contains("is forbidden"));
        let checks = || controllers.health(pods.manager.probe_path());
        self.await_controllers(&manager, checks, is_cut_off, findings)?;

        let all = [&etcd, &server, &manager, &scheduler];
        all.iter().try_for_each(|running| running.confirm_running())?;
        let probes = Probes { machine: plan.machine, sandbox: self.sandbox, lacks_authorizer };
        probes.send(&pods.server, 6443, &api, findings)?;
        probes.send(&pods.manager, 10257, &controllers, findings)?;
        probes.send(&pods.scheduler, 10259, &health, findings)?;
        all[1..].iter().rev().try_for_each(|running| running.stop())?;
        etcd.shut_down()?;
        Ok(listed)
    }

    fn start(&self, manifest: &Manifest) -> Result<Running<'a>, Halt> {
        let image = self.plan.runtime().image(manifest.image())?;
        self.sandbox.start(&manifest.program(self.plan.machine, &image)?)
    }

    fn note_the_unchecked(&self, pods: &Pods, findings: &mut Findings) {
        for manifest in pods.all().into_iter().filter(|it| it.has_memory_limit()) {
            let object = format!("the memory limit of {}", manifest.component);
            findings.not_checked(object, "the copy runs without it, and without clients");
        }
        if self.plan.snapshot.is_none() && pods.server.flag(encryption::FLAG).is_some() {
            let object = format!("the encryption keys of {}", self.plan.machine.name);
            findings.not_checked(object, "its copy is empty, so they decrypt nothing");
        }
    }

    /// A server that cannot decrypt its Secrets neither exits nor gets ready.
    fn start_server(&self, manifest: &Manifest, api: &Server) -> Result<Running<'a>, Halt> {
        let server = self.start(manifest)?;
        self.await_verdict(&server, || {
            let health = api.health("/readyz").map(drop);
            if health.is_err()
                && let Some(words) = server.first_said(UNDECRYPTABLE)?
            {
                return Err(Halt::failed(
                    manifest.component,
                    "cannot decrypt what is stored",
                    words,
                ));
            }
            Ok(health)
        })?;
        Ok(server)
    }

    fn await_ready(
        &self,
        running: &Running<'_>,
        check: impl Fn() -> Result<(), String>,
    ) -> Result<(), Halt> {
        self.await_verdict(running, || Ok(check()))
    }

    /// `check` halts on a fault that no waiting mends.
    fn await_verdict(
        &self,
        running: &Running<'_>,
        check: impl Fn() -> Result<Result<(), String>, Halt>,
    ) -> Result<(), Halt> {
        let mut fault = String::new();
        let ready = self.sandbox.poll(self.plan.timeout, || {
            running.confirm_running()?;
            Ok(check()?.map_err(|why| fault = why).ok())
        })?;
        let seconds = self.plan.timeout.as_secs();
        ready.ok_or_else(|| running.failure(format!("is not ready after {seconds} s ({fault})")))
    }

    /// It is healthy long before it leads, and only then reads most of its settings. Each
    /// controller that has started adds a check.
    fn await_controllers(
        &self,
        running: &Running<'_>,
        checks: impl Fn() -> Result<Vec<String>, String>,
        is_cut_off: impl Fn(&str) -> bool,
        findings: &mut Findings,
    ) -> Result<(), Halt> {
        self.await_ready(running, || checks().map(drop))?;
        let is_of_controller = |name: &String| !["leaderElection", "ping"].contains(&name.as_str());
        let start_within = |timeout: Duration| {
            let started = self.sandbox.poll(timeout, || {
                running.confirm_running()?;
                Ok(checks().unwrap_or_default().into_iter().find(is_of_controller))
            });
            started.map(|name| name.is_some())
        };
        if start_within(LEADING)? {
            return Ok(());
        }
        let log = running.log()?;
        if is_cut_off(&log) {
            let why = format!("they did not start: {}", super::last_words(&log));
            findings.not_checked("the controllers of kube-controller-manager", why);
        } else if !start_within(self.plan.timeout.saturating_sub(LEADING))? {
            return Err(running.failure("does not start its controllers"));
        }
        Ok(())
    }

    fn start_etcd(&mut self, pods: &mut Pods) -> Result<Running<'a>, Halt> {
        let plan = self.plan;
        let image = if pods.is_external {
            external_etcd::find(plan.runtime(), plan.stand_ins)?
        } else {
            plan.runtime().image(pods.etcd.image())?
        };
        isolate::etcd(&mut pods.etcd, &self.data);
        let is_first = self.contents.is_none();
        if is_first {
            plan.machine.host.make_directory(&self.data, Attributes::with_mode(0o700))?;
            if let Some(snapshot) = &plan.snapshot {
                self.restore(snapshot, &pods.etcd, &image)?;
            }
        }
        let user = pods.etcd.user().map_or(0, |(user, _)| user).to_string();
        output(&*plan.machine.host, &["chown", "-R", &user, &self.data])?;
        let etcd = self.sandbox.start(&pods.etcd.program(plan.machine, &image)?)?;
        self.await_ready(&etcd, || self.store.check().map_err(|error| error.to_string()))?;
        if is_first {
            self.contents = Some(self.store.contents().map_err(unanswered)?);
        }
        Ok(etcd)
    }

    /// As a cluster of this one member.
    fn restore(&self, snapshot: &Snapshot<'_>, etcd: &Manifest, image: &Image) -> Result<(), Halt> {
        let file = format!("{}/snapshot.db", self.data);
        (snapshot.save)(&file)?;
        let flags = ["name", PEER_URLS, "initial-cluster", "data-dir"].into_iter();
        let flags: Vec<_> =
            flags.filter_map(|name| Some(format!("--{name}={}", etcd.flag(name)?))).collect();
        // The running etcd comes first, since in the upgrade it has written the data.
        let today = self.plan.machine.manifest("etcd")?.unwrap_or_default();
        let today = today.spec.containers.first().map(|it| self.plan.runtime().image(&it.image));
        for image in today.transpose()?.into_iter().chain([image.clone(), Image::of_node()]) {
            // etcd 3.4 has only the second, and in 3.6 only the first restores.
            for tool in ["etcdutl", "etcdctl"] {
                let words = [tool, "snapshot", "restore", &format!("{ETCD_DATA}/snapshot.db")]
                    .map(String::from);
                let running = self.sandbox.start(&Program {
                    name: "etcd",
                    root: image.root.clone(),
                    mounts: vec![Mount::Scratch {
                        from: self.data.clone(),
                        at: ETCD_DATA.to_owned(),
                    }],
                    argv: [&words[..], &flags[..]].concat(),
                    env: image.env.clone(),
                    user: None,
                })?;
                match running.wait(RESTORE)? {
                    Some(0) => return Ok(self.plan.machine.host.remove(&file, false)?),
                    Some(code)
                        if code == NOT_FOUND || running.first_said("unknown flag")?.is_some() => {}
                    _ => return Err(running.failure("cannot restore the snapshot")),
                }
            }
        }
        let why = "no etcd image can restore a snapshot: install etcdutl on this host";
        Err(Halt::Impossible(why.to_owned()))
    }

    /// Removes from the copy what the components would wait for in vain. The snapshot's revision
    /// still has it. Gives the folders that only a KMS plugin can read.
    fn clear_the_way(
        &self,
        behind_kms: &[String],
        findings: &mut Findings,
    ) -> Result<BTreeSet<String>, GrpcError> {
        // The leaders' Leases, which would take 15 s to expire.
        self.store.remove("leases/kube-system")?;
        for folder in WEBHOOKS {
            if self.store.remove(folder)? > 0 {
                findings.not_checked("admission webhooks", "they are listed, but not called");
            }
        }
        let mut unreadable = BTreeSet::new();
        for resource in behind_kms {
            findings.not_checked(resource, "a KMS plugin encrypts them, and is not called");
            let (name, group) = resource.split_once('.').unwrap_or((resource, ""));
            // A folder does not say which of the built-in groups it belongs to.
            let is_custom = group.contains('.') && !group.ends_with(".k8s.io");
            let own = format!("{group}/{}", name.trim_end_matches('*'));
            let is_covered = |folder: &&String| match name {
                "*" => !is_custom || folder.starts_with(&own),
                _ => **folder == own || (!is_custom && *folder == folder_of(name)),
            };
            let folders = self.contents.iter().flat_map(|contents| contents.counts.keys());
            unreadable.extend(folders.filter(is_covered).cloned());
        }
        unreadable.iter().try_for_each(|folder| self.store.remove(folder).map(drop))?;
        Ok(unreadable)
    }
}

fn unanswered(error: GrpcError) -> Halt {
    Halt::failed("etcd", "does not answer", error.to_string())
}
