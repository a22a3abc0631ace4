//! A manifest's probes, sent as a kubelet sends them: without credentials.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::manifest::Manifest;
use super::server::Server;
use super::{Findings, Halt, Sandbox};
use crate::Machine;
use crate::api::from_yaml;
use crate::edits::file_of;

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
    /// `copy` leads to the component, and `port` is its default one.
    pub fn send(
        &self,
        manifest: &Manifest,
        port: u16,
        copy: &Server,
        findings: &mut Findings,
    ) -> Result<(), Halt> {
        let component = manifest.component;
        for kind in KINDS.into_iter().filter(|kind| manifest.has_probe(kind)) {
            let object = format!("the {kind} of {component}");
            let Some(path) = manifest.plain_probe(kind, port) else {
                findings.not_checked(object, "it is no plain request to the component's own port");
                continue;
            };
            let mut status = None;
            let passed = self.sandbox.poll(PATIENCE, || {
                status = copy.probe(path);
                Ok(status.filter(|it| *it < FIRST_FAILURE))
            })?;
            if passed.is_some() {
                continue;
            }
            let Some(status) = status else {
                return Err(Halt::failed(component, format!("fails its {kind}"), "no answer"));
            };
            if self.lacks_authorizer && !UNKNOWN_USER_OR_PATH.contains(&status) {
                findings.not_checked(object, "it may need the authorization webhook");
            } else if self.status_today(component, kind, port)? == Some(status) {
                findings.not_checked(object, format!("it fails with status {status} today too"));
            } else {
                let words = format!("{path} answers {status} to a kubelet, which sends no token");
                return Err(Halt::failed(component, format!("fails its {kind}"), words));
            }
        }
        Ok(())
    }

    /// What the running component answers to its own probe of this kind.
    fn status_today(
        &self,
        component: &'static str,
        kind: &str,
        port: u16,
    ) -> Result<Option<u16>, Halt> {
        let file = file_of(component);
        let Some(text) = self.machine.read(&file)? else { return Ok(None) };
        let object: Value = from_yaml(&file, &text)?;
        let running = Manifest::new(component, &object)?;
        let server = Server::on_node(Arc::clone(&self.machine.host), running.address(port));
        Ok(running.plain_probe(kind, port).and_then(|path| server.probe(path)))
    }
}
