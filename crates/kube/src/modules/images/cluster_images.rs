use std::time::Duration;

use indexmap::IndexSet;
use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params};
use refit_value::Value;
use serde_json::Value as Json;

use crate::modules::cluster::params::Hosts;
use crate::modules::cluster::session::Session;
use crate::modules::settings;
use crate::objects::ConfigMap;
use crate::upgrade::UpgradeRecord;
use crate::{Api, KubeError};

const CORE: &str = "/api/v1/namespaces/kube-system";
const APPS: &str = "/apis/apps/v1/namespaces/kube-system";
const DNS_LABEL: &str = "kube-dns";

/// Asks a cluster what `image_plan` needs to know of it.
///
/// Returns kubeadm's `configuration`; the `dns_images` that cluster DNS runs now; the `system_images`
/// of kube-system's Deployments and StatefulSets; `absent_addons`; and `is_prepared`, which says
/// that an upgrade to `versions` has got past its preparation.
#[derive(Params)]
pub struct ClusterImages {
    /// The releases.
    versions: Vec<Value>,
    #[param(flatten)]
    hosts: Hosts,
    /// How long the API may be away, unless the run has connected to the cluster already.
    #[param(default = 60)]
    api_timeout: Duration,
}

refit_module::register!(ClusterImages);

impl Module for ClusterImages {
    const NAMES: &[&str] = &["refit.k8s.cluster_images"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let target = settings::versions(&self.versions)?.pop();
        let (session, survey);
        let api = if let Ok(connected) = Session::of(cx) {
            session = connected;
            session.api()
        } else {
            survey = self.hosts.survey(cx)?;
            Api { kubectl: &survey.kubectl, observer: cx, patience: self.api_timeout }
        };
        let stored: Option<ConfigMap> = api.get(&format!("{CORE}/configmaps/kubeadm-config"))?;
        let configuration =
            stored.and_then(|mut stored| stored.data.remove("ClusterConfiguration"));
        let configuration = configuration.ok_or_else(|| {
            Failure::new("the ConfigMap kube-system/kubeadm-config has no ClusterConfiguration")
        })?;
        let is_prepared =
            UpgradeRecord::load(api)?.is_some_and(|record| Some(record.target) >= target);

        let mut workloads: Vec<Json> = api.list(&format!("{APPS}/deployments"))?;
        let has_proxy = api.get::<Json>(&format!("{APPS}/daemonsets/kube-proxy"))?.is_some();
        let addons = [("coredns", workloads.iter().any(is_dns)), ("kube-proxy", has_proxy)];
        let absent = addons.into_iter().filter(|(_, is_there)| !is_there).map(|(name, _)| name);

        workloads.extend(api.list::<Json>(&format!("{APPS}/statefulsets"))?);
        workloads.retain(|workload| {
            workload["spec"]["replicas"] != 0
                && pod_of(workload)["nodeSelector"]["kubernetes.io/os"] != "windows"
        });
        let dns = dns_pods(api, &workloads)?;
        if dns.iter().flat_map(containers).any(|it| it["imagePullPolicy"] == "Always") {
            cx.warn("cluster DNS has imagePullPolicy: Always, so a moved pod needs its registry");
        }
        // Only the kubelet has a pod's pull secrets.
        let (open, private): (Vec<_>, Vec<_>) =
            dns.iter().partition(|pod| pod["imagePullSecrets"].is_null());
        Ok(Outcome::unchanged()
            .with("configuration", configuration)
            .with("dns_images", images(open))
            .with("system_images", images(workloads.iter().map(pod_of).chain(private)))
            .with("absent_addons", absent.collect::<Value>())
            .with("is_prepared", is_prepared))
    }
}

fn is_dns(workload: &Json) -> bool {
    workload["spec"]["template"]["metadata"]["labels"]["k8s-app"] == DNS_LABEL
        || workload["metadata"]["name"] == "coredns"
}

fn pod_of(workload: &Json) -> &Json {
    &workload["spec"]["template"]["spec"]
}

/// The pods' own specs, which differ from the Deployment's during a rollout or after a webhook.
fn dns_pods(api: Api<'_>, workloads: &[Json]) -> Result<Vec<Json>, KubeError> {
    let pods: Vec<Json> = api.list(&format!("{CORE}/pods?labelSelector=k8s-app%3D{DNS_LABEL}"))?;
    let running = pods.iter().filter(|pod| pod["status"]["phase"] == "Running");
    let mut specs: Vec<_> = running.map(|pod| pod["spec"].clone()).collect();
    if specs.is_empty() {
        specs.extend(workloads.iter().filter(|workload| is_dns(workload)).map(pod_of).cloned());
    }
    Ok(specs)
}

fn containers(pod: &Json) -> impl Iterator<Item = &Json> {
    ["initContainers", "containers"].into_iter().filter_map(|list| pod[list].as_array()).flatten()
}

fn images<'a>(pods: impl IntoIterator<Item = &'a Json>) -> Value {
    let named = pods.into_iter().flat_map(containers).filter_map(|it| it["image"].as_str());
    named.collect::<IndexSet<_>>().into_iter().collect()
}
