//! Brings plain binaries from the jump host to a node.

use super::{Fit, Release, Source, binary_path};
use crate::host::{Algorithm, Inspect};
use crate::kube::Version;
use crate::modules::k8s::binaries::node::{executable, installed};
use crate::modules::{Context, Failure};

pub struct Files {
    pub release: Release,
    /// The node's folder for what is fetched ahead of time.
    pub downloads: String,
}

impl Files {
    fn cached(&self, version: Version, name: &str) -> String {
        format!("{}/{name}-{version}", self.downloads)
    }

    /// Writes a binary to `target` in one step, from the node's cache if that has it.
    fn deliver(
        &self,
        cx: &Context<'_>,
        version: Version,
        name: &str,
        target: &str,
    ) -> Result<(), Failure> {
        let (host, path) = (cx.host()?, release_path(cx, version, name)?);
        let (checksum, cached) = (self.release.checksum(cx, &path)?, self.cached(version, name));
        if checksum_on_node(cx, &cached)?.as_deref() == Some(checksum.hex()) {
            return Ok(host.copy(&cached, target, executable())?);
        }
        let (_, mut content) = self.release.open(cx, &path, &checksum)?;
        let staged = host.stage_from(target, &mut content).map_err(|error| {
            let message = format!("{path}: {error}");
            Failure { message, ..error.into() }
        })?;
        Ok(host.commit(&staged, target, executable())?)
    }
}

impl Source for Files {
    fn versions(&self, cx: &Context<'_>, series: &str) -> Result<Vec<Version>, Failure> {
        self.release.versions(cx, series)
    }

    fn fetch(
        &self,
        cx: &Context<'_>,
        names: &[&str],
        version: Version,
        fit: Fit,
    ) -> Result<(), Failure> {
        for name in names {
            if fit.accepts(installed(cx, name)?.1, version) {
                continue;
            }
            let checksum = self.release.checksum(cx, &release_path(cx, version, name)?)?;
            let cached = self.cached(version, name);
            if checksum_on_node(cx, &cached)?.as_deref() != Some(checksum.hex()) {
                cx.change(|| {
                    cx.progress(&format!("fetching {name} {version}"));
                    cx.host()?.make_directory(&self.downloads, executable())?;
                    self.deliver(cx, version, name, &cached)
                })?;
            }
        }
        Ok(())
    }

    fn install(
        &self,
        cx: &Context<'_>,
        names: &[&str],
        version: Version,
        fit: Fit,
    ) -> Result<(), Failure> {
        for name in names {
            let (path, found) = installed(cx, name)?;
            if !fit.accepts(found, version) {
                cx.change(|| self.deliver(cx, version, name, &path))?;
            }
        }
        Ok(())
    }

    fn write_kubeadm(&self, cx: &Context<'_>, version: Version, path: &str) -> Result<(), Failure> {
        self.deliver(cx, version, "kubeadm", path)
    }
}

fn release_path(cx: &Context<'_>, version: Version, name: &str) -> Result<String, Failure> {
    let session = cx.host()?.session()?;
    let architecture = match session.uname.machine.as_str() {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        other => other,
    };
    Ok(binary_path(version, architecture, name))
}

fn checksum_on_node(cx: &Context<'_>, path: &str) -> Result<Option<String>, Failure> {
    let how = Inspect { follow: true, checksum: Some(Algorithm::Sha256) };
    Ok(cx.host()?.inspect(path, how)?.and_then(|metadata| metadata.checksum))
}
