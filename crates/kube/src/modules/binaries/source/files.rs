//! Brings plain binaries from the jump host to a node.

use refit_host::{Algorithm, Attributes, Inspect};
use refit_module::{Context, Failure};

use super::{Fit, Release, Source, binary_path};
use crate::Version;
use crate::modules::binaries::NAMES;
use crate::modules::binaries::node::{executable, installed};
use crate::registry::Digest;

pub struct Files {
    pub release: Release,
    /// The node's folder for what is fetched ahead of time.
    pub downloads: String,
}

impl Files {
    fn cached(&self, version: Version, name: &str) -> String {
        format!("{}/{name}-{version}", self.downloads)
    }

    /// Whether the node's cache has the binary, intact.
    fn is_cached(&self, cx: &Context<'_>, version: Version, name: &str) -> Result<bool, Failure> {
        let cached = self.cached(version, name);
        let Some(found) = checksum_on_node(cx, &cached)? else { return Ok(false) };
        let noted = cx.host()?.read(&format!("{cached}.sha256")).unwrap_or_default();
        let is_as_noted = noted == found.as_bytes();
        if is_as_noted && matches!(self.release, Release::Web(..)) {
            return Ok(true);
        }
        // A file on the jump host costs nothing to ask, and may have been corrected since.
        match self.release.checksum(cx, &release_path(cx, version, name)?) {
            Err(_) if is_as_noted => Ok(true),
            published => Ok(published?.hex() == found),
        }
    }

    /// Writes a binary to `target` in one step, from the node's cache if that has it.
    fn deliver(
        &self,
        cx: &Context<'_>,
        version: Version,
        name: &str,
        target: &str,
    ) -> Result<(), Failure> {
        if self.is_cached(cx, version, name)? {
            return Ok(cx.host()?.copy(&self.cached(version, name), target, executable())?);
        }
        let path = release_path(cx, version, name)?;
        self.upload(cx, &path, &self.release.checksum(cx, &path)?, target)
    }

    fn upload(
        &self,
        cx: &Context<'_>,
        path: &str,
        checksum: &Digest,
        target: &str,
    ) -> Result<(), Failure> {
        let host = cx.host()?;
        host.staging(|| {
            let (_, mut content) = self.release.open(cx, path, checksum)?;
            let staged = host.stage_from(target, &mut content).map_err(|error| {
                let message = format!("{path}: {error}");
                Failure { message, ..error.into() }
            })?;
            Ok(host.commit(&staged, target, executable())?)
        })
    }
}

impl Source for Files {
    fn versions(&self, cx: &Context<'_>, series: &str) -> Result<Vec<Version>, Failure> {
        self.release.versions(cx, series)
    }

    fn downloaded(&self, cx: &Context<'_>, _: &str) -> Result<Vec<Version>, Failure> {
        let files = cx.host()?.list(&self.downloads, 1, Inspect::default()).unwrap_or_default();
        let has = |name: String| files.iter().any(|file| file.path == name);
        Ok((files.iter().filter_map(|file| file.path.strip_prefix("kubelet-")?.parse().ok()))
            .filter(|version| NAMES.iter().all(|name| has(format!("{name}-{version}"))))
            .collect())
    }

    fn fetch(
        &self,
        cx: &Context<'_>,
        names: &[&str],
        version: Version,
        fit: Fit,
    ) -> Result<(), Failure> {
        for name in names {
            if fit.accepts(installed(cx, name)?.1, version) || self.is_cached(cx, version, name)? {
                continue;
            }
            let (host, path) = (cx.host()?, release_path(cx, version, name)?);
            let (checksum, cached) =
                (self.release.checksum(cx, &path)?, self.cached(version, name));
            cx.change(|| {
                cx.status(&format!("fetching {name} {version}"));
                host.make_directory(&self.downloads, executable())?;
                host.write(&format!("{cached}.sha256"), checksum.hex(), Attributes::default())?;
                self.upload(cx, &path, &checksum, &cached)
            })?;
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

    fn write_program(
        &self,
        cx: &Context<'_>,
        name: &str,
        version: Version,
        path: &str,
    ) -> Result<(), Failure> {
        self.deliver(cx, version, name, path)
    }
}

fn release_path(cx: &Context<'_>, version: Version, name: &str) -> Result<String, Failure> {
    Ok(binary_path(version, &architecture(cx)?, name))
}

/// The node's, as Go names it.
pub fn architecture(cx: &Context<'_>) -> Result<String, Failure> {
    let session = cx.host()?.session()?;
    let architecture = match session.uname.machine.as_str() {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        other => other,
    };
    Ok(architecture.to_owned())
}

fn checksum_on_node(cx: &Context<'_>, path: &str) -> Result<Option<String>, Failure> {
    let how = Inspect { follow: true, checksum: Some(Algorithm::Sha256) };
    Ok(cx.host()?.inspect(path, how)?.and_then(|metadata| metadata.checksum))
}
