use std::time::Duration;

use chrono::TimeDelta;
use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params};

use super::params::change;
use crate::certificate::consumer::{Consumer, LOOPBACK_NOTICE};
use crate::cri::State;
use crate::edits::STATIC_PODS;
use crate::etcd::{Etcd, Member};
use crate::modules::cluster::session::Session;
use crate::modules::images::socket_of;
use crate::modules::restore::own_machine;
use crate::{Api, KubeError, Machine, cause};

/// Stands for the static pods that are not kubeadm's.
const OTHERS: &str = "others";

/// Restarts a static pod's container if it is older than a certificate that it uses. Either way it
/// waits until the container runs, and an API server or etcd is ready and serves the certificates
/// that are on disk. Returns what is `served`.
#[derive(Params)]
pub struct CertificateLoad {
    /// etcd, kube-apiserver, kube-controller-manager or kube-scheduler. Or `others`, for each further
    /// static pod that mounts a certificate.
    component: String,
    /// With false it only waits, for a server that reads its certificates anew by itself. An API
    /// server whose loopback certificate has expired is restarted all the same.
    #[param(default = true)]
    restart: bool,
    /// The runtime's CRI socket. By default it is the kubelet's.
    socket: Option<String>,
    /// How long to wait.
    #[param(default = 600)]
    timeout: Duration,
}

refit_module::register!(CertificateLoad);

impl Module for CertificateLoad {
    const NAMES: &[&str] = &["refit.k8s.certificate_load"];
    const SUPPORTS_CHECK: bool = false;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let (session, name) = (Session::of(cx)?, self.component.as_str());
        if name != OTHERS && !STATIC_PODS.contains(&name) {
            let known = STATIC_PODS.join(", ");
            return Err(Failure::new(format!("`{name}` is none of {known}, {OTHERS}")));
        }
        let (machine, socket) = (&session.member()?.machine, socket_of(cx, self.socket.as_ref())?);
        let mut served = Vec::new();
        if name == OTHERS {
            for consumer in Consumer::further_on(machine, &socket)? {
                // One that does not run may never have, and reads the new files if it starts.
                if consumer.running()?.is_some() {
                    served.extend(self.load(&session, &consumer)?);
                }
            }
        } else if let Some(consumer) = Consumer::on(machine, &socket, name)? {
            served = self.load(&session, &consumer)?;
        }
        served.iter().for_each(|line| cx.progress(line));
        Ok(Outcome::new(cx.changed()).with("served", served))
    }
}

impl CertificateLoad {
    fn load(&self, session: &Session<'_>, consumer: &Consumer<'_>) -> Result<Vec<String>, Failure> {
        let (api, machine, name) = (session.api(), &session.member()?.machine, consumer.pod_name());
        let notice = if self.restart { LOOPBACK_NOTICE } else { TimeDelta::zero() };
        let old = if consumer.loopback_ends_within(notice) {
            consumer.running()?
        } else {
            consumer.outdated()?.filter(|_| self.restart)
        };
        if let Some(old) = &old {
            session.change(|| consumer.stop(old))?;
        }
        let (explain, mut served) = (|| cause::of_machine(machine), Vec::new());
        let wait = api.wait(format!("{name} on {}", machine.name), self.timeout);
        wait.explained_by(&explain).until(|| {
            let old = old.as_ref().map(|old| &old.id);
            if consumer.running()?.is_none_or(|now| Some(&now.id) == old) {
                return Ok(vec!["the kubelet has not started it yet".to_owned()]);
            }
            match consumer.served().into_iter().collect() {
                Ok(lines) => served = lines,
                Err(fault) => return Ok(vec![fault]),
            }
            unreadiness(api, machine, name)
        })?;
        Ok(served)
    }
}

/// Asks the program itself, since its pod's status may be from before the restart.
fn unreadiness(api: Api<'_>, machine: &Machine, name: &str) -> Result<Vec<String>, KubeError> {
    Ok(match (name, machine.api_server()?) {
        ("etcd", _) => match Etcd::ask(&[machine]) {
            Ok(etcd) => {
                let seat = etcd.seat_of(machine)?;
                let own = etcd.members.iter().filter(|member| seat.may_be_of(member));
                own.filter_map(Member::ailment).collect()
            }
            Err(error) => error.causes,
        },
        ("kube-apiserver", Some(server)) if !crate::restore::revival::is_ready(api, &server) => {
            vec!["it is not ready".to_owned()]
        }
        _ => Vec::new(),
    })
}

/// Removes the dead containers of each static pod that does not run, which ends the kubelet's
/// back-off of up to five minutes. Restarting the kubelet would too, but makes its pods unready.
#[derive(Params)]
pub struct StaticPodRetry {
    /// The runtime's CRI socket. By default it is the kubelet's.
    socket: Option<String>,
}

refit_module::register!(StaticPodRetry);

impl Module for StaticPodRetry {
    const NAMES: &[&str] = &["refit.k8s.static_pod_retry"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let (machine, socket) = (&own_machine(cx)?, socket_of(cx, self.socket.as_ref())?);
        for consumer in Consumer::all_on(machine, &socket)? {
            if consumer.running()?.is_none() {
                for dead in consumer.containers(State::Exited)? {
                    change(cx, machine, || consumer.remove(&dead))?;
                }
            }
        }
        Ok(Outcome::new(cx.changed()))
    }
}
