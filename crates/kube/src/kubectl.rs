//! kubectl on whichever control plane works.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use refit_host::{Captured, Host, HostError};

use super::program::{self, text};
use super::{KubeError, Refusal};

/// One way to an API server.
pub struct Route {
    pub name: String,
    pub host: Arc<dyn Host>,
    /// In place of the kubeconfig's server, which is often a load balancer.
    pub server: Option<String>,
}

pub struct Kubectl {
    routes: Vec<Route>,
    kubeconfig: String,
    last_good: AtomicUsize,
}

pub(super) struct Call<'a> {
    pub arguments: &'a [&'a str],
    pub stdin: &'a [u8],
    pub timeout: Duration,
}

/// Why no route gave an answer.
pub(super) struct Outage {
    pub causes: Vec<String>,
    /// kubectl or its configuration is missing everywhere, so waiting is of no use.
    pub is_permanent: bool,
    /// Every control plane that has credentials was told that they are no good.
    pub is_unauthorized: bool,
}

#[derive(Debug, PartialEq)]
enum Fault {
    Passing,
    Misconfigured,
    Unauthorized,
    Refused(Refusal),
}

impl Kubectl {
    pub fn new(routes: Vec<Route>, kubeconfig: String) -> Self {
        Self { routes, kubeconfig, last_good: AtomicUsize::new(0) }
    }

    /// Turns to another control plane, if there is one. A call that is under way on a machine
    /// that goes down waits for it to return, which would let the Lease expire.
    pub fn avoid(&self, name: &str) {
        let current = self.routes.get(self.last_good.load(Ordering::Relaxed));
        if current.is_some_and(|route| route.name == name)
            && let Some(other) = self.routes.iter().position(|route| route.name != name)
        {
            self.last_good.store(other, Ordering::Relaxed);
        }
    }

    /// Tries each route once, the last that worked first.
    pub(super) fn attempt(&self, call: &Call<'_>) -> Result<Result<Captured, KubeError>, Outage> {
        let mut outage = Outage { causes: Vec::new(), is_permanent: true, is_unauthorized: false };
        let mut shut_out = Vec::new();
        let routes = self.routes.iter().enumerate().cycle();
        let first = self.last_good.load(Ordering::Relaxed);
        for (index, route) in routes.skip(first).take(self.routes.len()) {
            let (fault, message) = match self.run(route, call) {
                Ok(ran) if ran.exit.timed_out => (Fault::Passing, "no answer in time".to_owned()),
                Ok(ran) if ran.exit.success() => {
                    self.last_good.store(index, Ordering::Relaxed);
                    return Ok(Ok(ran));
                }
                Ok(ran) => {
                    let message = last_message(&ran.stderr);
                    (classify(&message), message)
                }
                Err(error @ HostError::File(_)) => (Fault::Misconfigured, error.to_string()),
                Err(error) => (Fault::Passing, error.to_string()),
            };
            if let Fault::Refused(reason) = fault {
                self.last_good.store(index, Ordering::Relaxed);
                return Ok(Err(KubeError::Refused { reason, message }));
            }
            outage.is_permanent &= fault == Fault::Misconfigured;
            outage.is_unauthorized |= fault == Fault::Unauthorized;
            shut_out.extend((fault != Fault::Passing).then_some(&route.name));
            if route.server.is_none() {
                outage.causes.push(format!("{}: {message}", route.name));
            }
        }
        outage.is_unauthorized &= self.routes.iter().all(|route| shut_out.contains(&&route.name));
        Err(outage)
    }

    fn run(&self, route: &Route, call: &Call<'_>) -> Result<Captured, HostError> {
        let mut argv = vec!["kubectl".to_owned(), format!("--kubeconfig={}", self.kubeconfig)];
        argv.extend(route.server.iter().map(|server| format!("--server={server}")));
        argv.extend(call.arguments.iter().map(ToString::to_string));
        let mut command = program::command(&*route.host, argv, call.timeout)?;
        command.stdin = call.stdin.to_vec();
        route.host.capture(&command)
    }
}

/// Leaves out the client library's log lines, which come first and differ at each try.
fn last_message(stderr: &[u8]) -> String {
    let stderr = text(stderr);
    stderr.lines().filter(|line| !program::is_log_line(line)).collect::<Vec<_>>().join(" ")
}

/// kubectl exits with 1 for everything, so its words are all there is to go by.
fn classify(message: &str) -> Fault {
    let has = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
    if has(&["denied the request", "denied request"]) {
        // Before the rest, since a webhook chooses its own reason and words.
        Fault::Refused(Refusal::Denied)
    } else if has(&["You must be logged in to the server", "(Unauthorized)"]) {
        Fault::Unauthorized
    } else if has(&["(Expired)"]) {
        Fault::Refused(Refusal::Expired)
    } else if has(&["violate the pod's disruption budget", "more than one PodDisruptionBudget"]) {
        Fault::Refused(Refusal::Budget)
    } else if has(&["(NotFound)"]) {
        Fault::Refused(Refusal::NotFound)
    } else if has(&["(Conflict)", "(AlreadyExists)"]) {
        Fault::Refused(Refusal::Conflict)
    } else if has(&[
        "(BadRequest)",
        "(RequestEntityTooLarge)",
        " is invalid",
        "because it is being terminated",
    ]) {
        Fault::Refused(Refusal::Other)
    } else if has(&["error: stat ", "error loading config file"]) {
        Fault::Misconfigured
    } else {
        // Forbidden too: a server that has just started has not read its roles yet.
        Fault::Passing
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_a_restart_from_a_refusal() {
        let passing = [
            "The connection to the server api:6443 was refused - did you specify the right host or port?",
            "Error from server (Forbidden): nodes is forbidden: User \"kubernetes-admin\" cannot list resource \"nodes\"",
            "Error from server (TooManyRequests): the server has received too many requests",
            "Error from server: etcdserver: leader changed",
        ];
        for message in passing {
            assert_eq!(classify(message), Fault::Passing, "{message}");
        }
        let budget = "Error from server (TooManyRequests): Cannot evict pod as it would violate the pod's disruption budget.";
        assert_eq!(classify(budget), Fault::Refused(Refusal::Budget));
        let absent = "Error from server (NotFound): nodes \"w9\" not found";
        assert_eq!(classify(absent), Fault::Refused(Refusal::NotFound));
    }
}
