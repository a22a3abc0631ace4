//! The copy's etcd, and the data in it.

use std::collections::BTreeSet;
use std::time::Duration;

use refit_host::Attributes;

use super::{Pods, Snapshot, Trial};
use crate::grpc::GrpcError;
use crate::program::output;
use crate::rehearsal::images::Image;
use crate::rehearsal::isolate::{self, ETCD_DATA, PEER_URLS};
use crate::rehearsal::manifest::Manifest;
use crate::rehearsal::store::folder_of;
use crate::rehearsal::{Findings, Halt, Mount, Program, Running, external_etcd};

const RESTORE: Duration = Duration::from_hours(1);
const NOT_FOUND: i32 = 127;
const WEBHOOKS: [&str; 2] = ["mutatingwebhookconfigurations", "validatingwebhookconfigurations"];

impl<'a> Trial<'a> {
    pub fn start_etcd(&mut self, pods: &mut Pods) -> Result<Running<'a>, Halt> {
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
    pub fn clear_the_way(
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

pub fn unanswered(error: GrpcError) -> Halt {
    Halt::failed("etcd", "does not answer", error.to_string())
}
