//! The names under which a cluster's kubeadm will ask for its images.

use refit_module::Failure;
use refit_value::Value;
use refit_value::yaml;

use crate::registry::{Prefix, Reference};

/// kubeadm's `ClusterConfiguration`. With no cluster it is empty, and every name stays upstream's.
pub struct ClusterNames(Value);

impl ClusterNames {
    pub fn parse(configuration: &str) -> Result<Self, Failure> {
        yaml::load_data(configuration).map(Self).map_err(|error| {
            Failure::new(format!(
                "the cluster's ClusterConfiguration is malformed: {}",
                error.message
            ))
        })
    }

    fn setting(&self, path: &[&str]) -> Option<&Value> {
        path.iter().try_fold(&self.0, |value, key| value.get(key)).filter(|value| value.is_truthy())
    }

    /// A setting of CoreDNS or etcd, the two that can have an image of their own.
    fn own(&self, image: &Reference, key: &str) -> Option<String> {
        let setting = match image.base_name() {
            "coredns" => self.setting(&["dns", key]),
            "etcd" => self.setting(&["etcd", "local", key]),
            _ => None,
        };
        setting.map(Value::to_string)
    }

    pub fn uses(&self, image: &Reference) -> bool {
        let turned_off = match image.base_name() {
            "coredns" => self.setting(&["dns", "disabled"]),
            "kube-proxy" => self.setting(&["proxy", "disabled"]),
            "etcd" => self.setting(&["etcd", "external"]),
            _ => None,
        };
        turned_off.is_none()
    }

    /// The upstream image, at the tag that the cluster pins, if it pins one.
    pub fn source(&self, listed: Reference) -> Result<Reference, Failure> {
        match self.own(&listed, "imageTag") {
            Some(tag) => Ok(format!("{}/{}:{tag}", listed.registry, listed.repository).parse()?),
            None => Ok(listed),
        }
    }

    /// kubeadm keeps CoreDNS nested only in its default repository.
    pub fn name(&self, source: &Reference) -> Result<Reference, Failure> {
        let common = self.setting(&["imageRepository"]).map(Value::to_string);
        match self
            .own(source, "imageRepository")
            .or(common.filter(|common| *common != source.registry))
        {
            Some(repository) => {
                Ok(source.under(&repository.parse::<Prefix>()?, source.base_name()))
            }
            None => Ok(source.clone()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name(configuration: &str, listed: &str) -> Option<String> {
        let cluster = ClusterNames::parse(configuration).unwrap();
        let source = cluster.source(listed.parse().unwrap()).unwrap();
        cluster.uses(&source).then(|| cluster.name(&source).unwrap().to_string())
    }

    #[test]
    fn follows_kubeadm() {
        let (dns, etcd) = ("registry.k8s.io/coredns/coredns:v1", "registry.k8s.io/etcd:3");
        for (configuration, listed, expected) in [
            ("", dns, Some(dns)),
            ("imageRepository: registry.k8s.io", dns, Some(dns)),
            ("imageRepository: r.example/k", dns, Some("r.example/k/coredns:v1")),
            (
                "dns: {imageRepository: d.example/x, imageTag: v2}",
                dns,
                Some("d.example/x/coredns:v2"),
            ),
            ("dns: {imageRepository: d.example/x}", etcd, Some(etcd)),
            ("etcd: {local: {imageTag: 3.5.26-0}}", etcd, Some("registry.k8s.io/etcd:3.5.26-0")),
            ("etcd: {external: {endpoints: [x]}}", etcd, None),
            ("dns: {disabled: true}", dns, None),
        ] {
            assert_eq!(name(configuration, listed).as_deref(), expected, "{configuration}");
        }
    }
}
