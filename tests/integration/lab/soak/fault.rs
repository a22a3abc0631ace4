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
    /// An abrupt one is a loss of power: nothing is stopped first.
    Reboot {
        host: String,
        is_abrupt: bool,
    },
}

impl Fault {
    /// Returns when the fault is over.
    pub fn strike(&self, lab: &Lab, run: &mut Run<'_>) {
        match self {
            Self::Kill => run.signal("KILL"),
            Self::Signals(names) => {
                for name in *names {
                    run.signal(name);
                    sleep(Duration::from_secs(1));
                }
            }
            // Once it is there and the API answers, unless the run ends first.
            Self::LeaseDeleted => {
                let delete =
                    "kubectl --request-timeout 5s -n kube-system delete lease refit-upgrade";
                run.wait_until(|run| {
                    run.has_ended() || lab.try_call(&["exec", "sh", "-c", delete]).is_ok()
                });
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
                let force = if *is_abrupt { "--force --force" } else { "" };
                lab.ssh(host, &format!("systemd-run --no-block systemctl reboot {force}"));
                lab.eventually(&format!(
                    "test $(grep -c ' shut down with status ' /var/lib/refit-lab/logs/{host}.log) -gt {before}"
                ));
                lab.eventually(&format!("ssh {host} true"));
            }
        }
    }

    /// A run that the fault ended must lead with one phrase of each of these lists.
    pub fn names(&self) -> Vec<Vec<&str>> {
        match self {
            // `refit cluster status` speaks for a run that could say nothing.
            Self::Kill => vec![],
            Self::Signals(_) => vec![vec!["signal", "Ctrl-C", "nterrupted"]],
            Self::LeaseDeleted => vec![vec!["Lease"]],
            Self::RegistriesAway { .. } => {
                vec![vec!["upstream.lab", "registry.lab"], vec!["refused", "Failed to fetch"]]
            }
            Self::CutLink { host, .. } | Self::Reboot { host, .. } => {
                vec![vec![host], vec!["Lost the connection", "cannot be reached", "reboot"]]
            }
            Self::ApiAway { .. } => vec![vec!["API", "kube-apiserver"]],
            Self::EtcdMemberDown { host, .. } => vec![vec!["etcd"], vec![host]],
        }
    }

    /// Whether it would fail requests with no upgrade under way, by taking pods away or by hiding
    /// their moves from kube-proxy.
    pub fn can_fail_requests(&self) -> bool {
        matches!(
            self,
            Self::CutLink { .. }
                | Self::Reboot { .. }
                | Self::ApiAway { .. }
                | Self::EtcdMemberDown { .. }
        )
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
