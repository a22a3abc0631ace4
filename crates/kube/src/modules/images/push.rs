use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params};
use refit_value::Map;
use refit_value::map;

use super::planned::Planned;
use super::summary::summarise;
use super::{Access, Watcher};
use crate::modules::settings::given;
use crate::registry::{Archive, Job, Login, Source};

/// Copies images to their destinations, from the jump host: all platforms, with digests unchanged.
///
/// Returns `images`, each with its `source`, `destination`, `state` and `digest` or `error`.
#[derive(Params)]
pub struct ImagePush {
    /// What `image_plan` returned, or entries with a `source` and `destinations`.
    #[param(required)]
    images: Vec<Planned>,
    /// An OCI layout archive on the jump host to take them from, instead of their registries.
    archive: Option<String>,
    /// The login at the destination.
    username: Option<String>,
    /// Its password.
    #[param(secret)]
    password: Option<String>,
    /// How registries are reached: `overrides`, `logins`, `docker_config`, `insecure`, `ca_file`,
    /// `proxy`, `no_proxy`, `parallel`, `retries` and `timeout`.
    access: Map,
}

refit_module::register!(ImagePush);

impl Module for ImagePush {
    const NAMES: &[&str] = &["refit.k8s.image_push"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let access = Access::from_settings(self.access.clone())?;
        let archive =
            given(self.archive.as_ref()).map(|path| Archive::open(Path::new(path))).transpose()?;
        let (mut images, mut jobs) = (Vec::new(), Vec::new());
        for image in &self.images {
            let from = if archive.is_some() {
                image.source.clone()
            } else {
                access.origin(&image.source)?
            };
            for to in &image.destinations {
                images.push(image);
                jobs.push(Job { from: from.clone(), to: to.clone() });
            }
        }
        if jobs.is_empty() {
            if archive.is_some() {
                return Err(Failure::new(
                    "the archive's images need a registry to go to: set local_registry",
                ));
            }
            let message =
                "Nothing is mirrored: neither local_registry nor image_repository is set.";
            return Ok(Outcome::unchanged().showing(map! { "msg" => message }));
        }
        let destinations = jobs.iter().map(|job| job.to.clone()).collect();
        let client = access.client(&Watcher::of(cx), self.logins(&jobs)?)?;
        let client = Arc::new(client.pushing_to(destinations));
        let source: Arc<dyn Source> = match archive {
            Some(archive) => Arc::new(archive),
            None => client.clone(),
        };
        let mirror = access.mirror(cx, source);
        let survey = mirror.survey(&jobs, client.clone());
        let copied =
            if survey.lacks_any() { cx.change(|| Ok(mirror.copy(&survey, client)))? } else { None };
        summarise(cx, &images, &jobs, &copied.unwrap_or_else(|| survey.reports()))
    }
}

impl ImagePush {
    fn logins(&self, jobs: &[Job]) -> Result<HashMap<String, Login>, Failure> {
        match (given(self.username.as_ref()), given(self.password.as_ref())) {
            (None, None) => Ok(HashMap::new()),
            (Some(username), Some(password)) => {
                let login = Login { username: username.to_owned(), password: password.to_owned() };
                Ok(jobs.iter().map(|job| (job.to.registry.clone(), login.clone())).collect())
            }
            _ => {
                Err(Failure::new("the local registry's login needs both a username and a password"))
            }
        }
    }
}
