//! The faults, how each is brought about, and what refit must say of it.

use std::thread::sleep;
use std::time::Duration;

use crate::lab::harness::Lab;
use crate::lab::run::Run;

#[derive(Debug)]
pub enum Fault {
    Kill,
    Signals(&'static [&'static str]),
    LeaseDeleted,
    /// Both registries, and the package repository.
    RegistriesAway {
        length: Duration,
    },
    CutLink {
        host: String,
        length: Duration,
    },
    /// Every API server.
    ApiAway {
        length: Duration,
    },
    EtcdMemberDown {
        host: String,
        length: Duration,
    },
    /// In an abrupt one, every process is killed at once.
    Reboot {
        host: String,
        is_abrupt: bool,
    },
}

impl Fault {
    /// Returns when the fault is over, and tells whether it came in time for the run.
    pub fn strike(&self, lab: &Lab, run: &mut Run<'_>) -> bool {
        match self {
            Self::Kill => run.signal("KILL"),
            Self::Signals(names) => {
                for name in *names {
                    run.signal(name);
                    sleep(Duration::from_secs(1));
                }
            }
            // It may not be there yet, or the API may be away.
            Self::LeaseDeleted => {
                let delete =
                    "kubectl --request-timeout 5s -n kube-system delete lease refit-upgrade";
                let mut is_deleted = false;
                run.wait_until(|run| {
                    is_deleted = lab.try_call(&["exec", "sh", "-c", delete]).is_ok();
                    is_deleted || run.has_ended()
                });
                return is_deleted;
            }
            Self::RegistriesAway { length } => {
                lab.call(&["airgap", "--all"]);
                sleep(*length);
                lab.call(&["airgap", "--end"]);
            }
            Self::CutLink { host, length } => {
                lab.call(&["link", host, "down"]);
                sleep(*length);
                lab.call(&["link", host, "up"]);
            }
            Self::ApiAway { length } => {
                refuse(lab, &lab.hosts()[..lab.control_planes], &[("INPUT", "6443")], *length);
            }
            Self::EtcdMemberDown { host, length } => {
                let ports = [("INPUT", "2379:2381"), ("OUTPUT", "2380")];
                refuse(lab, std::slice::from_ref(host), &ports, *length);
            }
            Self::Reboot { host, is_abrupt } => {
                let before = lab.shutdowns_of(host);
                if *is_abrupt {
                    lab.call(&["reset", host]);
                } else {
                    lab.ssh(host, "systemd-run --no-block systemctl reboot");
                }
                let console = format!("/var/lib/refit-lab/logs/{host}.log");
                lab.eventually(&format!("(($(grep -c ' shut down with ' {console}) > {before}))"));
                lab.eventually(&format!("ssh {host} true"));
            }
        }
        true
    }

    /// Whether refit must give up, and not ride it out.
    pub fn ends_the_run(&self) -> bool {
        matches!(self, Self::Kill | Self::Signals(_) | Self::LeaseDeleted)
    }

    /// A run that the fault ended must lead with one phrase of each of these lists.
    pub fn names(&self) -> Vec<Vec<&str>> {
        match self {
            // `refit cluster status` speaks for a run that could say nothing.
            Self::Kill => vec![],
            Self::Signals(_) => vec![vec!["the run was interrupted"]],
            Self::LeaseDeleted => vec![vec!["Lease"], vec!["somebody deleted it"]],
            Self::RegistriesAway { .. } => {
                vec![vec!["upstream.lab", "registry.lab"], vec!["refused", "Failed to fetch"]]
            }
            Self::CutLink { host, .. } => {
                vec![vec![host], vec!["connection to", "cannot be reached", "session was lost"]]
            }
            Self::Reboot { host, .. } => {
                let signs = ["shutting down", "rebooted", "node restarted", "connection to"];
                vec![vec![host], signs.into()]
            }
            Self::ApiAway { .. } => vec![vec!["API server", "the API does not answer"]],
            Self::EtcdMemberDown { host, .. } => vec![vec!["etcd"], vec![host]],
        }
    }

    /// Whether it would fail requests with no upgrade under way, by taking a node's pods away.
    pub fn takes_a_node(&self) -> bool {
        matches!(self, Self::CutLink { .. } | Self::Reboot { .. })
    }

    /// Whether kube-proxy may miss that a pod is leaving.
    pub fn hides_evictions(&self) -> bool {
        matches!(self, Self::ApiAway { .. } | Self::EtcdMemberDown { .. })
    }
}

/// Resets the hosts' connections to these ports, as if nothing listened there.
fn refuse(lab: &Lab, hosts: &[String], ports: &[(&str, &str)], length: Duration) {
    let change = |verb| {
        let rules = ports.iter().map(|(chain, port)| {
            format!(
                "iptables -w {verb} {chain} -p tcp --dport {port} -j REJECT --reject-with tcp-reset"
            )
        });
        let command = rules.collect::<Vec<_>>().join(" && ");
        for host in hosts {
            lab.ssh(host, &command);
        }
    };
    change("--insert");
    sleep(length);
    change("--delete");
}
