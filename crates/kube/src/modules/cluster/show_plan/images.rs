//! The plan's images, and the versions of etcd and CoreDNS that they bring.

use std::collections::BTreeSet;

use indexmap::IndexSet;
use refit_event::conclusion::{Block, Section};
use serde_json::Value;

use crate::modules::images::{Planned, Purpose};
use crate::objects::Pod;
use crate::proposal::paragraph;
use crate::proposal::versions::Companion;
use crate::{Api, KubeError, Version};

const COREDNS: &str = "/apis/apps/v1/namespaces/kube-system/deployments/coredns";

/// etcd and CoreDNS.
pub fn companions(
    api: Api<'_>,
    configuration: &Value,
    static_pods: &[Pod],
    images: &[Planned],
) -> Result<[Companion; 2], KubeError> {
    let brought = |name: &str| {
        let of_kubeadm = images.iter().filter(|it| it.purpose != Purpose::Additional);
        let versions = of_kubeadm.filter(|it| it.source.base_name() == name).filter_map(|it| {
            Some((it.version.as_ref()?.parse().ok()?, Version::reported(it.source.tag.as_ref()?)?))
        });
        (!images.is_empty()).then(|| versions.collect())
    };
    let members = static_pods.iter().filter(|pod| pod.component() == "etcd");
    let etcd = Companion {
        running: members.filter_map(Pod::version).collect(),
        brought: brought("etcd"),
        otherwise: if configuration["etcd"]["external"].is_null() {
            "not known"
        } else {
            "external"
        },
    };
    let deployment = api.get::<Value>(COREDNS)?.unwrap_or_default();
    let containers = deployment["spec"]["template"]["spec"]["containers"].as_array();
    let own = containers.into_iter().flatten().filter(|it| it["name"] == "coredns");
    let dns = Companion {
        running: own.filter_map(|it| Version::of_image(it["image"].as_str()?)).collect(),
        brought: brought("coredns"),
        otherwise: if deployment.is_null() { "none" } else { "not known" },
    };
    Ok([etcd, dns])
}

pub fn section(images: &[Planned], prepulls: bool) -> Section {
    if images.is_empty() {
        return Section::new("Images", vec![paragraph("They could not be listed.")]);
    }
    let destinations = images.iter().flat_map(|image| &image.destinations);
    let registries: BTreeSet<_> = destinations.map(|it| it.registry.as_str()).collect();
    let mirror = (!registries.is_empty())
        .then(|| format!("Mirrored to {}. ", Vec::from_iter(registries).join(" and ")));
    let pull = if prepulls {
        "Each node pulls those that it needs before the first change:"
    } else {
        "prepull_images is off, so the nodes need their registry during the upgrade:"
    };
    // The others run in the cluster already.
    let new = images.iter().filter(|image| image.version.is_some());
    let names: IndexSet<_> = new.map(|image| image.source.to_string()).collect();
    let blocks = vec![
        paragraph(mirror.unwrap_or_default() + pull),
        Block::List(names.into_iter().collect()),
    ];
    Section::new("Images", blocks)
}
