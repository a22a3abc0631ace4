use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use refit_module::{Context, Failure, Module, ModuleResult, Params};
use refit_value::{Map, Value};

use super::planned::Planned;
use super::summary::summarise;
use super::verify_bundle::{checksum_file, checksum_of};
use super::{Access, Watcher};
use crate::modules::binaries::{NAMES, Release, binary_path};
use crate::modules::settings::{self, given};
use crate::registry::{Archive, ArchiveWriter, Digest, Error, Job, Mirror, Nothing, State, Survey};

/// Writes images to an OCI layout archive on the jump host, and its SHA-256 to DEST.sha256.
///
/// With `versions` it also holds their kubeadm, kubelet and kubectl, which makes it an air-gap bundle.
#[derive(Params)]
pub struct ImageExport {
    /// What `image_plan` returned, or entries with a `source`.
    #[param(required)]
    images: Vec<Planned>,
    /// The file to write. It is replaced only once the new one is whole.
    dest: PathBuf,
    /// How registries are reached, as for `image_push`.
    access: Map,
    /// The releases whose binaries go in.
    versions: Vec<Value>,
    /// The architectures of those binaries.
    #[param(default = "amd64")]
    architectures: Vec<String>,
    /// A folder or URL that has them.
    binaries_from: Option<String>,
}

/// The binaries that go into a bundle, by their paths in it.
struct Binaries {
    release: Release,
    checksums: Vec<(String, Digest)>,
}

refit_module::register!(ImageExport);

impl Module for ImageExport {
    const NAMES: &[&str] = &["refit.k8s.image_export"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let access = Access::from_settings(self.access.clone())?;
        let client = access.client(&Watcher::of(cx), HashMap::new())?;
        let mirror = access.mirror(cx, Arc::new(client));
        let job = |image: &Planned| {
            Ok(Job { from: access.origin(&image.source)?, to: image.source.clone() })
        };
        let jobs = self.images.iter().map(job).collect::<Result<Vec<_>, Failure>>()?;
        let images: Vec<_> = self.images.iter().collect();
        let binaries = self.binaries(cx)?;

        if let Some(survey) = self.unchanged(&mirror, &jobs, binaries.as_ref()) {
            return summarise(cx, &images, &jobs, &survey.reports());
        }
        let survey = mirror.survey(&jobs, Arc::new(Nothing));
        // An incomplete archive is of no use, so nothing is downloaded if any image cannot be found.
        let foreseen = summarise(cx, &images, &jobs, &survey.reports());
        let foreseen = foreseen.map_err(|failure| self.not_written(failure))?;
        let written = cx.change(|| {
            let writer = Arc::new(ArchiveWriter::create(&self.dest)?);
            let reports = mirror.copy(&survey, writer.clone());
            let outcome = summarise(cx, &images, &jobs, &reports)
                .map_err(|failure| self.not_written(failure))?;
            if let Some(binaries) = &binaries {
                binaries.add_to(cx, &writer)?;
            }
            // Only a copy that was cancelled can still hold the writer.
            Arc::into_inner(writer).ok_or(Error::Interrupted)?.finish()?;
            Ok(outcome.with("checksum", write_checksum(&self.dest)?.to_string()))
        })?;
        Ok(written.unwrap_or(foreseen))
    }
}

impl ImageExport {
    fn binaries(&self, cx: &Context<'_>) -> Result<Option<Binaries>, Failure> {
        let versions = settings::versions(&self.versions)?;
        if versions.is_empty() {
            return Ok(None);
        }
        let place = given(self.binaries_from.as_ref())
            .ok_or_else(|| Failure::new("versions needs binaries_from"))?;
        let release = Release::at(cx, place, self.access.clone())?;
        let mut checksums = Vec::new();
        for version in versions {
            for architecture in &self.architectures {
                for path in NAMES.map(|name| binary_path(version, architecture, name)) {
                    checksums.push((path.clone(), release.checksum(cx, &path)?));
                }
            }
        }
        Ok(Some(Binaries { release, checksums }))
    }

    /// The survey of the existing archive, if it is intact and holds exactly what is wanted.
    fn unchanged<'a>(
        &self,
        mirror: &Mirror<'_>,
        jobs: &'a [Job],
        binaries: Option<&Binaries>,
    ) -> Option<Survey<'a>> {
        let archive = Archive::open(&self.dest).ok()?;
        let wanted: BTreeSet<_> = jobs.iter().map(|job| job.to.unpinned()).collect();
        let checksums = binaries.map_or(&[][..], |binaries| &binaries.checksums);
        let has = |(path, digest): &(String, Digest)| {
            archive.checksum(path).is_ok_and(|found| found == *digest)
        };
        let held = archive.member_names().filter(|name| archive.checksum(name).is_ok()).count();
        if !(archive.images().eq(&wanted) && held == checksums.len() && checksums.iter().all(has)) {
            return None;
        }
        let survey = mirror.survey(jobs, Arc::new(archive));
        let recorded =
            Digest::from_checksum(&fs::read_to_string(checksum_file(&self.dest)).ok()?).ok()?;
        let is_whole =
            survey.reports().iter().all(|report| matches!(report, Ok((State::Present, _))));
        (is_whole && checksum_of(&self.dest).ok()? == recorded).then_some(survey)
    }

    fn not_written(&self, failure: Failure) -> Failure {
        let message = format!("{} was not written: {}", self.dest.display(), failure.message);
        Failure { message, ..failure }.with("changed", false)
    }
}

impl Binaries {
    fn add_to(&self, cx: &Context<'_>, writer: &ArchiveWriter) -> Result<(), Failure> {
        for (path, digest) in &self.checksums {
            cx.progress(&format!("adding {path}"));
            let (size, content) = self.release.open(cx, path, digest)?;
            writer
                .add(path, size, 0o755, content)
                .map_err(|error| Failure::new(format!("{path}: {error}")))?;
            writer.add_bytes(&format!("{path}.sha256"), digest.hex().as_bytes())?;
        }
        Ok(())
    }
}

/// In the form that `sha256sum --check` reads.
fn write_checksum(archive: &Path) -> Result<Digest, Error> {
    let (digest, path) = (checksum_of(archive)?, checksum_file(archive));
    let line = format!("{}  {}\n", digest.hex(), archive.file_name().unwrap_or_default().display());
    fs::write(&path, line).map(|()| digest).map_err(|error| Error::file(&path, error))
}
