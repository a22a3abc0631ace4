//! A Plan with all that it refers to: its version, its Secrets and ConfigMaps, and so its hash.

use std::sync::Arc;

use refit_event::Sink;
use refit_value::source::Position;

use super::environment::Identity;
use super::spec::{Container, Origin, Place, Plan, Release};
use super::store::{Source, Store};
use super::{Manifests, channel, hash, labels};
use crate::objects::Labels;
use crate::registry::{Login, Reference};
use crate::{Api, KubeError};

pub const LABEL_PREFIX: &str = "plan.upgrade.cattle.io/";

pub struct Resolved {
    pub plan: Arc<Plan>,
    pub version: String,
    pub hash: String,
    stores: Vec<Store>,
}

impl Resolved {
    /// The files are preferred to the cluster. `sink` learns each Secret's values.
    pub fn new(
        plan: &Arc<Plan>,
        manifests: &Manifests,
        api: Api<'_>,
        sink: &dyn Sink,
    ) -> Result<Self, KubeError> {
        let version = match &plan.release {
            Release::Version(version) => version.clone(),
            Release::Channel(url, position) => {
                channel::version_of(url).map_err(|error| plan.refusal(position, error))?
            }
        };
        let mut stores = Vec::new();
        for source in plan.sources() {
            if stores.iter().any(|store: &Store| store.is(source)) {
                continue;
            }
            let found = match manifests.store(source, plan.namespace.as_deref()) {
                Some(written) => Some(written.clone()),
                None => Store::fetch(api, plan.namespace(), source)?,
            };
            if found.is_none() && !source.is_optional {
                let namespace = plan.namespace();
                let cause = format!(
                    "{source} is neither in the files nor in the cluster's namespace {namespace}"
                );
                return Err(plan.refusal(&source.position, cause));
            }
            stores.extend(found.inspect(|store| store.mask(sink)));
        }
        let version = version.replace('+', "-");
        let hashed = (plan.secrets.iter().filter(|secret| !secret.source.is_optional))
            .filter_map(|secret| stores.iter().find(|store| store.is(&secret.source)));
        let hash = hash::of_plan(plan, &version, hashed);
        let resolved = Self { plan: Arc::clone(plan), version, hash, stores };
        resolved.check(sink).map(|()| resolved)
    }

    /// Finds now what would otherwise fail on a node that is drained already.
    fn check(&self, sink: &dyn Sink) -> Result<(), KubeError> {
        self.labels()?;
        for container in self.plan.containers() {
            self.process(container, &Identity::default())?;
            let login = self.image(container)?.and_then(|image| self.login(&image));
            login.inspect(|login| sink.learn_secret(&login.password));
        }
        Ok(())
    }

    pub fn store(&self, source: &Source) -> Option<&Store> {
        self.stores.iter().find(|store| store.is(source))
    }

    /// What a finished node is labelled with.
    pub fn labels(&self) -> Result<Labels, KubeError> {
        let mut all = Labels::new();
        for (key, written, position) in &self.plan.labels {
            let value = labels::expand(written, |name| match name {
                "LATEST_HASH" => Some(self.hash.clone()),
                "LATEST_VERSION" => Some(self.version.clone()),
                _ => None,
            });
            if !labels::is_value(&value) {
                let rule = labels::VALUE_RULE;
                let cause = format!("the label {key} would be `{value}`, and may hold {rule}");
                return Err(self.plan.refusal(position, cause));
            }
            all.insert(key.clone(), value);
        }
        all.insert(format!("{LABEL_PREFIX}{}", self.plan.name), self.hash.clone());
        Ok(all)
    }

    /// Nothing for a command that runs on the node itself.
    pub fn image(&self, container: &Container) -> Result<Option<Reference>, KubeError> {
        match &container.place {
            Place::Node => Ok(None),
            Place::Image(image) if image.tag.is_some() || image.digest.is_some() => {
                Ok(Some(image.clone()))
            }
            Place::Image(image) => (format!("{image}:{}", self.version).parse().map(Some))
                .map_err(|error| self.plan.refusal(&container.position, error)),
        }
    }

    /// The first of the `imagePullSecrets` that has one for the image's registry.
    pub fn login(&self, image: &Reference) -> Option<Login> {
        (self.plan.pull_secrets.iter())
            .filter_map(|source| self.store(source)?.data.get(".dockerconfigjson"))
            .find_map(|config| Login::in_docker_config(config, image))
    }
}

impl Plan {
    fn sources(&self) -> impl Iterator<Item = &Source> {
        let of_containers = self.containers().flat_map(|container| {
            let keys = container.variables.iter().filter_map(|(_, origin)| match origin {
                Origin::Key(source, _) => Some(source),
                _ => None,
            });
            keys.chain(container.imports.iter().map(|(source, _)| source))
        });
        let mounted = self.secrets.iter().map(|secret| &secret.source);
        mounted.chain(&self.pull_secrets).chain(of_containers)
    }

    pub(super) fn refusal(&self, position: &Position, cause: impl std::fmt::Display) -> KubeError {
        let what = format!("Plan {} cannot be applied", self.name);
        KubeError::Blocked { what, causes: vec![format!("{position}: {cause}")] }
    }
}
