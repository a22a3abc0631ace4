//! A static pod as a user of certificates: whether it has loaded those on disk, and its restart.

use std::net::IpAddr;
use std::time::Duration;

use refit_host::Socket;
use serde_json::Value;
use url::Url;

use super::review::ending;
use super::served::served_at;
use super::{Installed, Kind, installed_on, not_after};
use crate::api::from_yaml;
use crate::cri::{Container, Cri, CriError, State};
use crate::machine::MANIFESTS;
use crate::objects::Pod;
use crate::{KubeError, Machine};

/// A pod's `terminationGracePeriodSeconds`, unless it sets one.
const USUAL_GRACE: u64 = 30;
const ANSWER_TIME: Duration = Duration::from_secs(30);

pub struct Consumer<'a> {
    machine: &'a Machine,
    /// The runtime's.
    socket: &'a str,
    name: &'a str,
    pod: Pod,
    /// The certificates that its flags name.
    files: Vec<Installed>,
}

impl<'a> Consumer<'a> {
    /// Nothing if the machine has no such static pod.
    pub fn on(
        machine: &'a Machine,
        socket: &'a str,
        name: &'a str,
    ) -> Result<Option<Self>, KubeError> {
        let Some(pod) = machine.manifest(name)? else { return Ok(None) };
        let words = pod.spec.containers.iter().take(1).flat_map(|container| &container.command);
        let paths: Vec<_> = words.filter_map(|it| pod.host_path(it.split_once('=')?.1)).collect();
        let mut files = installed_on(machine)?;
        files.retain(|file| file.kind != Kind::Authority && paths.contains(&file.path));
        Ok(Some(Self { machine, socket, name, pod, files }))
    }

    pub fn uses(&self, certificate: &Installed) -> bool {
        self.files.iter().any(|file| file.path == certificate.path)
    }

    pub fn running(&self) -> Result<Option<Container>, KubeError> {
        Ok(self.containers(State::Running)?.into_iter().max_by_key(|it| it.created))
    }

    pub fn containers(&self, state: State) -> Result<Vec<Container>, KubeError> {
        let mut all = self.ask(Duration::ZERO, |runtime| runtime.containers("kube-system"))?;
        all.retain(|it| it.name == self.name && it.pod.starts_with(self.name) && it.state == state);
        Ok(all)
    }

    /// Its container, if that was made before a certificate was written. Both times are the node's.
    /// What is served would not tell: servers reload their own certificates, but not a kubeconfig.
    pub fn outdated(&self) -> Result<Option<Container>, KubeError> {
        let Some(container) = self.running()? else { return Ok(None) };
        for file in &self.files {
            let Some(metadata) = self.machine.host.stat(&file.path)? else { continue };
            let (seconds, nanoseconds) = (metadata.modified.seconds, metadata.modified.nanoseconds);
            let written = Duration::new(seconds.try_into().unwrap_or_default(), nanoseconds);
            if written > Duration::from_nanos(container.created) {
                return Ok(Some(container));
            }
        }
        Ok(None)
    }

    /// For each of its listeners, that it serves the certificate on disk, or what it does instead.
    pub fn served(&self) -> Vec<Result<String, String>> {
        let judge = |(url, file): (Url, &Installed)| {
            let (name, port) = (self.name, url.port_or_known_default().unwrap_or_default());
            let listener = format!("{name} on port {port}");
            match served_at(self.machine, &url) {
                Ok(der) if der == file.der => {
                    Ok(format!("{listener} serves {}, which {}", file.path, ending(file.end())))
                }
                Ok(der) => Err(format!(
                    "{listener} serves a certificate that {}, and not {}",
                    ending(not_after(&der).ok()),
                    file.path
                )),
                Err(error) => Err(format!("{listener} does not answer: {error}")),
            }
        };
        self.listeners().into_iter().map(judge).collect()
    }

    fn listeners(&self) -> Vec<(Url, &Installed)> {
        let flag = |name| self.pod.flag(name);
        let address = flag("bind-address").and_then(|it| it.parse::<IpAddr>().ok());
        let address = match address.filter(|it| !it.is_unspecified()) {
            Some(IpAddr::V6(address)) => format!("[{address}]"),
            Some(address) => address.to_string(),
            None => "127.0.0.1".to_owned(),
        };
        let api = format!("https://{address}:{}", flag("secure-port").unwrap_or("6443"));
        let listeners = [
            ((self.name == "kube-apiserver").then_some(api.as_str()), "tls-cert-file"),
            (flag("listen-client-urls"), "cert-file"),
            (flag("listen-peer-urls"), "peer-cert-file"),
        ];
        let known = |(urls, file_flag): (Option<&str>, _)| {
            let url = urls?.split(',').find(|url| url.starts_with("https:"))?.parse().ok()?;
            let path = self.pod.host_path(flag(file_flag)?)?;
            Some((url, self.files.iter().find(|file| file.path == path)?))
        };
        listeners.into_iter().filter_map(known).collect()
    }

    /// The kubelet starts it again, which needs no API server. The manifest stays in place, so a
    /// run that is killed here leaves nothing stopped.
    pub fn stop(&self, container: &Container) -> Result<(), KubeError> {
        let path = format!("{MANIFESTS}/{}.yaml", self.name);
        let manifest: Value = from_yaml(&path, &self.machine.read(&path)?.unwrap_or_default())?;
        let grace = manifest["spec"]["terminationGracePeriodSeconds"].as_u64();
        let grace = Duration::from_secs(grace.unwrap_or(USUAL_GRACE));
        self.ask(grace, |runtime| runtime.stop_container(&container.id, grace))
    }

    pub fn remove(&self, container: &Container) -> Result<(), KubeError> {
        self.ask(Duration::ZERO, |runtime| runtime.remove_container(&container.id))
    }

    fn ask<T>(
        &self,
        expected: Duration,
        call: impl FnOnce(Cri<Box<dyn Socket>>) -> Result<T, CriError>,
    ) -> Result<T, KubeError> {
        let mut stream = self.machine.host.connect_unix(self.socket)?;
        let limited = stream.set_read_timeout(Some(expected.saturating_add(ANSWER_TIME)));
        limited.map_err(CriError::from).and_then(|()| call(Cri(stream))).map_err(|error| {
            let what = format!("the container runtime of {} fails", self.machine.name);
            KubeError::Blocked { what, causes: vec![error.to_string()] }
        })
    }
}
