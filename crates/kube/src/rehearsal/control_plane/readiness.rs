//! Waiting for the copy's components to be ready.

use std::time::Duration;

use super::Trial;
use crate::rehearsal::manifest::Manifest;
use crate::rehearsal::server::Server;
use crate::rehearsal::{Findings, Halt, Running, last_words};

/// How the API server says that it cannot decrypt an object.
const UNDECRYPTABLE: &str = "unable to transform key";
/// How long the controllers are waited for, if the isolation may be what holds them up.
const LEADING: Duration = Duration::from_mins(1);

impl<'a> Trial<'a> {
    /// A server that cannot decrypt its Secrets neither exits nor gets ready.
    pub fn start_server(&self, manifest: &Manifest, api: &Server) -> Result<Running<'a>, Halt> {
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

    pub fn await_ready(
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
    pub fn await_controllers(
        &self,
        running: &Running<'_>,
        checks: impl Fn() -> Result<Vec<String>, String>,
        is_cut_off: impl Fn(&str) -> bool,
        findings: &mut Findings,
    ) -> Result<(), Halt> {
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
            let why = format!("they did not start: {}", last_words(&log));
            findings.not_checked("the controllers of kube-controller-manager", why);
        } else if !start_within(self.plan.timeout.saturating_sub(LEADING))? {
            return Err(running.failure("does not start its controllers"));
        }
        Ok(())
    }
}
