use std::time::Duration;

use refit_event::Event;
use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params, Traits};
use refit_value::map;
use refit_value::{Map, Value};

use crate::modules::cluster::board;
use crate::modules::cluster::params::{Backups, Hosts};
use crate::restore::{Plan, Request, revival};
use crate::{Api, ClusterState, KubeError, Machine, kubeadm};

/// Checks a backup against the machines, and states what restoring it would do and lose. It changes
/// nothing, and needs no API server. Returns the `backup`'s whole name, the `version` that comes back,
/// the `parts` by host,
/// the `control_planes` and `etcd_members` among them, the folder that each moves its data `aside`
/// to, and for `image_pull` each control plane's `images` and `kube_proxy`.
#[derive(Params)]
pub struct RestorePlan {
    #[param(flatten)]
    hosts: Hosts,
    /// The inventory's group etcd, where the members of an external etcd are looked for besides the
    /// control planes.
    etcd: Vec<String>,
    /// The backup's name, whose time may be left out if only one fits. Without one, the task fails with a list of them.
    #[param(default = "")]
    backup: String,
    #[param(flatten)]
    backups: Backups,
    /// The hosts that the run may change.
    chosen: Vec<String>,
    /// The hosts and etcd members to go on without.
    without: Vec<String>,
    /// Whether a worker that would be newer than the control plane is rolled back, or refused.
    #[param(default = true)]
    roll_back_workers: bool,
}

refit_module::register!(RestorePlan);

impl Module for RestorePlan {
    const NAMES: &[&str] = &["refit.k8s.restore_plan"];
    const TRAITS: Traits = Traits::OPENING_BOARD;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let survey = self.hosts.survey(cx)?;
        cx.run_state::<ClusterState>().closing.lock().note_survey(&survey);
        let mut etcd = Vec::new();
        for name in self.etcd {
            etcd.push(Machine { host: cx.connect(&name)?, name });
        }
        let request = Request {
            backup: &self.backup,
            folder: &self.backups.folder(),
            password: self.backups.password(),
            etcd: &etcd,
            chosen: &self.chosen,
            without: &self.without,
            may_roll_back_workers: self.roll_back_workers,
        };
        let mut plan = request.plan(&survey).inspect_err(|error| {
            if let KubeError::NoOneBackup { choices, .. } = error {
                cx.run_state::<ClusterState>().closing.lock().backup_choices =
                    Some(choices.clone());
            }
        })?;
        revival::refuse_rival(Api {
            kubectl: &survey.kubectl,
            observer: cx,
            patience: Duration::ZERO,
        })?;

        let mut busy = Vec::new();
        for machine in survey.machines.iter().filter(|one| plan.parts.contains_key(&one.name)) {
            busy.extend(kubeadm::is_running(machine)?.then_some(machine));
        }
        if !busy.is_empty() && !cx.check {
            // It may yet change versions and manifests.
            kubeadm::wait_until_idle(&busy, cx)?;
            plan = request.plan(&survey)?;
        }

        board::show_title(cx, format!("Restore to {}", plan.version));
        plan.warnings.iter().for_each(|warning| cx.warn(warning));
        cx.sink().emit(Event::Note { verbosity: 0, host: None, message: &plan.to_string() });
        describe(&plan)
    }
}

fn describe(plan: &Plan) -> ModuleResult {
    let parts = Value::from_serde(&plan.parts).map_err(|error| Failure::new(error.to_string()))?;
    let control_planes: Vec<_> = (plan.parts.iter())
        .filter_map(|(host, part)| Some((host, &part.control_plane.as_ref()?.images)))
        .collect();
    let to_pull = |image: &String| Value::from(map! { "source" => image, "purpose" => "node" });
    let images: Map = (control_planes.iter())
        .map(|(host, images)| (*host, images.iter().map(to_pull).collect::<Value>()))
        .collect();
    // kubeadm names it like the API server's, unless that is pinned to a digest.
    let kube_proxy = (control_planes.iter().flat_map(|(_, images)| *images))
        .find(|image| image.ends_with(&format!("/kube-apiserver:{}", plan.version.tag())))
        .map(|image| to_pull(&image.replace("/kube-apiserver:", "/kube-proxy:")));
    let aside: Map =
        plan.parts.iter().filter_map(|(host, part)| Some((host, part.aside()?))).collect();
    Ok(Outcome::unchanged()
        .with("aside", aside)
        .with("backup", plan.attempt.backup.clone())
        .with("version", plan.version.to_string())
        .with("parts", parts)
        .with("control_planes", control_planes.iter().map(|(host, _)| *host).collect::<Value>())
        .with(
            "etcd_members",
            plan.parts
                .iter()
                .filter(|(_, part)| part.etcd().is_some())
                .map(|(host, _)| host)
                .collect::<Value>(),
        )
        .with("images", images)
        .with("kube_proxy", kube_proxy.into_iter().collect::<Value>()))
}
