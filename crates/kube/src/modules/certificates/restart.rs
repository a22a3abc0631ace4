use std::time::Duration;

use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params};

use super::params::change;
use crate::certificate::consumer::Consumer;
use crate::cri::State;
use crate::edits::STATIC_PODS;
use crate::etcd::{Etcd, Member};
use crate::modules::cluster::session::Session;
use crate::modules::images::socket_of;
use crate::modules::restore::own_machine;
use crate::{Api, KubeError, Machine, cause};

/// Restarts a static pod's container if it is older than a certificate that it uses. Either way it
/// waits until the container runs, and an API server or etcd is ready and serves the certificates
/// that are on disk. Returns what is `served`.
#[derive(Params)]
pub struct CertificateLoad {
    /// etcd, kube-apiserver, kube-controller-manager or kube-scheduler.
    component: String,
    /// With false it only waits, for a server that reads its certificates anew by itself.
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
        if !STATIC_PODS.contains(&name) {
            return Err(Failure::new(format!("`{name}` is none of {}", STATIC_PODS.join(", "))));
        }
        let (api, machine) = (session.api(), &session.member()?.machine);
        let socket = socket_of(cx, self.socket.as_ref())?;
        let Some(consumer) = Consumer::on(machine, &socket, name)? else {
            return Ok(Outcome::unchanged());
        };
        let old = consumer.outdated()?.filter(|_| self.restart);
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
        served.iter().for_each(|line| cx.progress(line));
        Ok(Outcome::new(cx.changed()).with("served", served))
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
        for name in STATIC_PODS {
            if let Some(consumer) = Consumer::on(machine, &socket, name)?
                && consumer.running()?.is_none()
            {
                for dead in consumer.containers(State::Exited)? {
                    change(cx, machine, || consumer.remove(&dead))?;
                }
            }
        }
        Ok(Outcome::new(cx.changed()))
    }
}
