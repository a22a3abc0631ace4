//! A manifest's probes, sent as a kubelet sends them: without credentials.

use std::collections::hash_map::{Entry, HashMap};
use std::sync::Arc;
use std::time::Duration;

use super::manifest::Manifest;
use super::server::{Probe, Server};
use super::{Findings, Halt, Sandbox};
use crate::{KubeError, Machine};

const KINDS: [&str; 3] = ["startupProbe", "livenessProbe", "readinessProbe"];
/// The component is ready already, so this only covers a passing fault.
const PATIENCE: Duration = Duration::from_secs(15);
const FIRST_FAILURE: u16 = 400;
/// The statuses that no authorizer has a part in.
const UNKNOWN_USER_OR_PATH: [u16; 2] = [401, 404];

pub struct Probes<'a> {
    pub machine: &'a Machine,
    pub sandbox: &'a Sandbox<'a>,
    /// Whether the API server has an authorizer that the copy cannot reach.
    pub lacks_authorizer: bool,
}

impl Probes<'_> {
    pub fn send(&self, manifest: &Manifest, findings: &mut Findings) -> Result<(), Halt> {
        let component = manifest.component;
        let mut copies = HashMap::new();
        for kind in KINDS.into_iter().filter(|kind| manifest.has_probe(kind)) {
            let object = format!("the {kind} of {component}");
            let Some(probe) = manifest.plain_probe(kind) else {
                findings.not_checked(object, "it is no plain request to the component's own port");
                continue;
            };
            let copy = match copies.entry(probe.address) {
                Entry::Occupied(open) => open.into_mut(),
                Entry::Vacant(new) => {
                    new.insert(Server::new(self.sandbox.door(probe.address)?, None))
                }
            };
            let mut status = None;
            let passed = self.sandbox.poll(PATIENCE, || {
                status = copy.probe(&probe);
                Ok(status.filter(|it| *it < FIRST_FAILURE))
            })?;
            if passed.is_some() {
                continue;
            }
            let Some(status) = status else {
                let words = format!("nothing answers at {}", probe.address);
                return Err(Halt::failed(component, format!("fails its {kind}"), words));
            };
            let asks_authorizer = component != "etcd" && !UNKNOWN_USER_OR_PATH.contains(&status);
            if self.lacks_authorizer && asks_authorizer {
                findings.not_checked(object, "it may need the authorization webhook");
            } else if status_today(self.machine, component, kind)? == Some(status) {
                findings.not_checked(object, format!("it fails with status {status} today too"));
            } else {
                let words =
                    format!("{} answers {status} to a kubelet, which sends no token", probe.path);
                return Err(Halt::failed(component, format!("fails its {kind}"), words));
            }
        }
        Ok(())
    }
}

/// What the running component answers to its own probe of this kind.
fn status_today(
    machine: &Machine,
    component: &'static str,
    kind: &str,
) -> Result<Option<u16>, KubeError> {
    let probe = Manifest::running(machine, component)?.and_then(|it| it.plain_probe(kind));
    Ok(probe.and_then(|probe| status_on(machine, &probe)))
}

fn status_on(machine: &Machine, probe: &Probe) -> Option<u16> {
    Server::on_node(Arc::clone(&machine.host), probe.address).probe(probe)
}

/// How a program that really runs on the node fails the probe, if it does.
pub fn failure_of(machine: &Machine, probe: &Probe) -> Option<String> {
    match status_on(machine, probe) {
        Some(..FIRST_FAILURE) => None,
        Some(status) => Some(format!("{} answers {status}", probe.path)),
        None => Some(format!("nothing answers at {}", probe.address)),
    }
}

/// The probes of the component's present manifest that refit can send.
pub fn probes_of(machine: &Machine, component: &'static str) -> Result<Vec<Probe>, KubeError> {
    let manifest = Manifest::running(machine, component)?;
    Ok(KINDS.into_iter().filter_map(|kind| manifest.as_ref()?.plain_probe(kind)).collect())
}
