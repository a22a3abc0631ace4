use std::path::Path;

use indexmap::IndexSet;
use refit_host::Command;
use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params, Scratch};
use refit_value::map;
use refit_value::{Map, Value};

use crate::Version;
use crate::modules::binaries::{Origin, locate, open_scratch, reported_version, staged_path};
use crate::modules::settings::{self, given};

/// Lists the images of each release with the kubeadm of exactly that release.
///
/// Any other kubeadm names the wrong etcd, CoreDNS and pause, and does not say so. Returns
/// `releases`, each with its `version`, `kubeadm` and `images`.
#[derive(Params)]
pub struct ImageList {
    /// The releases.
    #[param(required)]
    versions: Vec<Value>,
    /// The kubeadm of the newest of them. By default one is looked for in `staging_dir` and on PATH.
    kubeadm_path: Option<String>,
    /// Holds VERSION/kubeadm for each release.
    #[param(default = "/usr/local/kubernetes")]
    staging_dir: String,
    /// Leave a kubeadm that had to be fetched in `staging_dir`.
    keep_kubeadm: bool,
    /// Where to fetch a missing kubeadm from, as for `binary_fetch`.
    source: Map,
}

refit_module::register!(ImageList);

impl Module for ImageList {
    const NAMES: &[&str] = &["refit.k8s.image_list"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let versions = settings::versions(&self.versions)?;
        let mut releases = Vec::new();
        for &version in &versions {
            let mut scratch = None;
            let kubeadm = match given(self.kubeadm_path.as_ref())
                .filter(|_| versions.last() == Some(&version))
            {
                Some(path) => named(cx, cx.path(path)?, version)?,
                None => self.find_or_fetch(cx, version, &mut scratch)?,
            };
            let images = list(cx, &kubeadm, version)?;
            releases.push(
                map! { "version" => version.to_string(), "kubeadm" => kubeadm, "images" => images },
            );
        }
        Ok(Outcome::new(cx.changed()).with("releases", releases))
    }
}

impl ImageList {
    fn find_or_fetch(
        &self,
        cx: &Context<'_>,
        version: Version,
        scratch: &mut Option<Scratch>,
    ) -> Result<String, Failure> {
        let folder = cx.path(&self.staging_dir)?;
        let staged = staged_path(&folder, version);
        let mut candidates = IndexSet::from([staged.clone()]);
        for name in [version.to_string(), version.tag()] {
            candidates
                .extend(["kubeadm", "bin/kubeadm"].map(|file| format!("{folder}/{name}/{file}")));
        }
        candidates.extend(locate(cx, "kubeadm")?);
        let mut others = Vec::new();
        for path in candidates {
            match reported_version(cx, &path, "kubeadm")? {
                Some(found) if found == version => return Ok(path),
                Some(found) => others.push(format!("{path} is {found}")),
                None => {}
            }
        }
        let found =
            if others.is_empty() { "none was found".to_owned() } else { others.join(", and ") };
        let Some(origin) = Origin::find(cx, self.source.clone())? else {
            return Err(refusal(
                version,
                &format!(
                    "{found}. Put it at {staged}, or set kubeadm_path or kubernetes_binaries_from"
                ),
            ));
        };
        let explain = |failure: Failure| {
            let message =
                refusal(version, &format!("{found}. Fetching it failed: {}", failure.message))
                    .message;
            Failure { message, ..failure }
        };
        if self.keep_kubeadm
            && cx.change(|| origin.stage_kubeadm(cx, version, &staged)).map_err(explain)?.is_some()
        {
            return Ok(staged);
        }
        // A hardened node mounts /tmp with `noexec`, but its staging folder must allow programs.
        let (host, mut parents) =
            (cx.host()?, Path::new(&folder).ancestors().filter_map(Path::to_str));
        let parent =
            parents.find(|parent| self.keep_kubeadm && matches!(host.stat(parent), Ok(Some(_))));
        let path = format!(
            "{}/kubeadm",
            scratch.insert(open_scratch(cx, parent.map(str::to_owned))?).path
        );
        origin.stage_kubeadm(cx, version, &path).map_err(explain)?;
        Ok(path)
    }
}

fn named(cx: &Context<'_>, path: String, version: Version) -> Result<String, Failure> {
    match reported_version(cx, &path, "kubeadm")? {
        Some(found) if found == version => Ok(path),
        Some(found) => Err(refusal(
            version,
            &format!("{path} is {found}, and would name the wrong etcd and CoreDNS"),
        )),
        None => Err(refusal(version, &format!("{path} is missing, or does not say its version"))),
    }
}

fn refusal(version: Version, reason: &str) -> Failure {
    Failure::new(format!("only kubeadm {version} can list the images of {version}, but {reason}"))
}

fn list(cx: &Context<'_>, kubeadm: &str, version: Version) -> Result<Value, Failure> {
    let command =
        Command::new([kubeadm, "config", "images", "list", "--kubernetes-version", &version.tag()]);
    let ran = cx.run(command)?.or_fail("kubeadm could not list the images")?;
    if ran.stdout.trim().is_empty() {
        return Err(Failure::new("kubeadm listed no images").with_all(ran.values()));
    }
    Ok(ran.stdout.split_whitespace().collect())
}
