//! Runs kubectl on the first control plane that gets an answer, and classifies its failures.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use refit_host::{Captured, Host, HostError};

use super::direct::{Connection, Shortcuts};
use super::outage::LastOutage;
use super::program::{self, text};
use super::seen::SeenNodes;
use super::{KubeError, Machine, Refusal};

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
    pub outage: LastOutage,
    pub seen: SeenNodes,
    pub shortcuts: Shortcuts,
}

pub(super) struct Call<'a> {
    pub arguments: &'a [&'a str],
    pub stdin: &'a [u8],
    pub timeout: Duration,
}

/// Why no route gave an answer.
pub(super) struct Outage {
    pub causes: Vec<String>,
    /// The control planes on which kubectl ran, and which can so be asked what is wrong.
    pub reached: Vec<Machine>,
    /// `Misconfigured` or `Unauthorized` only if that rules out every control plane, and otherwise
    /// `Passing`.
    pub fault: Fault,
}

/// Why a call of kubectl failed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fault {
    /// The server or the host did not answer, or may answer differently in a moment.
    Passing,
    /// kubectl or its kubeconfig is missing or broken, so waiting is of no use.
    Misconfigured,
    /// The server rejected the credentials.
    Unauthorized,
    Refused(Refusal),
}

impl Kubectl {
    /// On this node alone, for this API server or else for that of the kubeconfig.
    pub fn on(machine: &Machine, server: Option<String>, kubeconfig: &str) -> Self {
        let (name, host) = (machine.name.clone(), machine.host.clone());
        Self::new(vec![Route { name, host, server }], kubeconfig.to_owned())
    }

    pub fn new(routes: Vec<Route>, kubeconfig: String) -> Self {
        let (last_good, outage, seen, shortcuts) = Default::default();
        Self { routes, kubeconfig, last_good, outage, seen, shortcuts }
    }

    /// Prefers another control plane from now on, because this one is about to go down. A call
    /// in progress on it would wait for the reboot, and the Lease would expire meanwhile.
    pub fn avoid(&self, name: &str) {
        let current = self.routes.get(self.last_good.load(Ordering::Relaxed));
        if current.is_some_and(|route| route.name == name)
            && let Some(other) = self.routes.iter().position(|route| route.name != name)
        {
            self.last_good.store(other, Ordering::Relaxed);
        }
    }

    /// Asks without kubectl, by the route that last worked. Nothing in a small cluster, or if it fails.
    pub(super) fn directly<T>(
        &self,
        ask: impl FnOnce(&Connection) -> Result<T, KubeError>,
    ) -> Option<T> {
        let Route { host, server, .. } = self.routes.get(self.last_good.load(Ordering::Relaxed))?;
        self.shortcuts
            .take(|| ask(&Connection::through(host, &self.kubeconfig, server.as_deref())?))
    }

    /// Tries each route once, the last that worked first.
    pub(super) fn attempt(&self, call: &Call<'_>) -> Result<Result<Captured, KubeError>, Outage> {
        let (mut causes, mut faults, mut reached) = (Vec::new(), Vec::new(), Vec::new());
        let routes = self.routes.iter().enumerate().cycle();
        let first = self.last_good.load(Ordering::Relaxed);
        for (index, route) in routes.skip(first).take(self.routes.len()) {
            let answer = self.run(route, call);
            let is_reached = answer.is_ok();
            let (fault, message) = match answer {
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
            faults.push((route.name.as_str(), fault));
            // A host's own server is usually its second route, which would only repeat the first.
            if route.server.is_none() || self.routes.len() == 1 {
                causes.push(format!("{}: {message}", route.name));
            }
            if route.server.is_none() {
                let machine = || Machine { name: route.name.clone(), host: route.host.clone() };
                reached.extend(is_reached.then(machine));
            }
        }
        Err(Outage { causes, reached, fault: overall(&faults) })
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

/// Sums up the faults of all routes. Each is given with its control plane, which has up to two.
fn overall(faults: &[(&str, Fault)]) -> Fault {
    let is_ruled_out =
        |host| faults.iter().any(|&(other, fault)| other == host && fault != Fault::Passing);
    if faults.iter().all(|&(_, fault)| fault == Fault::Misconfigured) {
        Fault::Misconfigured
    } else if faults.iter().any(|&(_, fault)| fault == Fault::Unauthorized)
        && faults.iter().all(|&(host, _)| is_ruled_out(host))
    {
        Fault::Unauthorized
    } else {
        Fault::Passing
    }
}

/// Leaves out the client library's log lines, which come first and differ at each try.
fn last_message(stderr: &[u8]) -> String {
    let stderr = text(stderr);
    stderr.lines().filter(|line| !program::is_log_line(line)).collect::<Vec<_>>().join(" ")
}

/// kubectl exits with 1 for everything, so its message is the only evidence.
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

    #[test]
    fn one_control_plane_that_may_come_back_is_worth_waiting_for() {
        use Fault::{Misconfigured, Passing, Unauthorized};
        assert_eq!(overall(&[("a", Misconfigured), ("b", Misconfigured)]), Misconfigured);
        assert_eq!(overall(&[("a", Misconfigured), ("b", Passing)]), Passing);
        assert_eq!(overall(&[("a", Unauthorized), ("b", Passing)]), Passing);
        let rejected = [("a", Passing), ("a", Unauthorized), ("b", Misconfigured)];
        assert_eq!(overall(&rejected), Unauthorized);
    }
}
