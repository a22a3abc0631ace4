//! Copying a set of images: see what is missing, move each blob once, then name and confirm.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use refit_host::parallel;

use super::manifest::Manifest;
use super::progress::Progress;
use super::store::Stream;
use super::{Descriptor, Destination, Digest, Error, Reference, Retry, Source, Verified};

/// Bounds the walk of a hostile or broken index.
const MAX_MANIFESTS: usize = 1000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Job {
    pub from: Reference,
    pub to: Reference,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// The destination had all of it already.
    Present,
    /// The destination lacks some of it, and nothing was copied.
    Missing,
    /// Copied, and read back from the destination.
    Copied,
    /// Copied without the platforms that have foreign layers, which the destination refuses.
    Reduced,
}

/// How a job ended, with the image's digest.
pub type Report = Result<(State, Digest), Error>;

pub struct Mirror<'a> {
    pub source: &'a dyn Source,
    pub retry: Retry<'a>,
    /// How many requests may be under way at once.
    pub parallel: usize,
}

/// An image's manifests. Children come before their parents.
struct Tree {
    root: Manifest,
    descendants: Vec<Manifest>,
}

impl Tree {
    fn blobs(&self) -> impl Iterator<Item = &Descriptor> {
        self.descendants.iter().chain([&self.root]).flat_map(|manifest| &manifest.blobs)
    }

    /// Without the platforms that have foreign layers. A name that is pinned to the digest of the
    /// whole has no such form.
    fn reduced(&self, name: &Reference) -> Option<Self> {
        let (foreign, others): (Vec<_>, Vec<_>) =
            self.descendants.iter().partition(|manifest| manifest.has_foreign_layers);
        let foreign: Vec<_> = foreign.iter().map(|manifest| &manifest.digest).collect();
        let root = self.root.without(&foreign).filter(|_| name.digest.is_none())?;
        Some(Self { root, descendants: others.into_iter().cloned().collect() })
    }
}

/// Whether the destination has a job's image, and what the image consists of.
type Finding = Result<(State, Tree), Error>;

/// A blob, the jobs that need it, and the images of the destination that have it.
struct Transfer<'a> {
    blob: &'a Descriptor,
    wanted_by: Vec<&'a Job>,
    holders: Vec<&'a Reference>,
}

/// The blobs that did not arrive, by the image that needed them.
type Failures<'a> = HashMap<&'a Reference, Error>;

/// What a destination lacks. Making one changes nothing.
pub struct Survey<'a>(Vec<(&'a Job, Finding)>);

impl Survey<'_> {
    pub fn lacks_any(&self) -> bool {
        self.0.iter().any(|(_, found)| matches!(found, Ok((State::Missing, _))))
    }

    pub fn reports(&self) -> Vec<Report> {
        let report = |found: &Finding| match found {
            Ok((state, tree)) => Ok((*state, tree.root.digest.clone())),
            Err(error) => Err(error.clone()),
        };
        self.0.iter().map(|(_, found)| report(found)).collect()
    }
}

impl Mirror<'_> {
    pub fn survey<'a>(&self, jobs: &'a [Job], destination: &dyn Source) -> Survey<'a> {
        Survey(parallel::map(jobs, self.parallel, |job| (job, self.look(job, destination))))
    }

    /// Gives a report for each job. One that fails does not stop the others.
    pub fn copy(&self, survey: &Survey<'_>, destination: &dyn Destination) -> Vec<Report> {
        let failures = self.move_blobs(&transfers(&survey.0), destination);
        parallel::map(&survey.0, self.parallel, |(job, found)| {
            let (state, tree) = found.as_ref().map_err(Error::clone)?;
            let digest = tree.root.digest.clone();
            if *state == State::Present {
                return Ok((State::Present, digest));
            }
            if let Some(error) = failures.get(&job.to) {
                return Err(error.clone());
            }
            let report = match self.publish(&job.to, tree, destination) {
                Err(refusal @ Error::ForeignLayers(_)) => {
                    let reduced = tree.reduced(&job.to).ok_or(refusal)?;
                    self.publish(&job.to, &reduced, destination)?;
                    (State::Reduced, reduced.root.digest)
                }
                published => published.map(|()| (State::Copied, digest))?,
            };
            self.retry.observer.progress(&format!("copied {}", job.to));
            Ok(report)
        })
    }

    fn look(&self, job: &Job, destination: &dyn Source) -> Finding {
        let root = self.retry.run(|| self.source.manifest(&job.from))?;
        // An image that is there is walked in the destination, which spares the source's quota.
        match self.read_back(&job.to, &root.digest, destination) {
            Ok(tree) => Ok((State::Present, tree)),
            Err(Error::NotFound { .. } | Error::Manifest { .. }) => {
                let whole = self.tree(self.source, &job.from, root)?;
                let reduced = (whole.reduced(&job.to))
                    .and_then(|it| self.read_back(&job.to, &it.root.digest, destination).ok());
                Ok(reduced.map_or((State::Missing, whole), |tree| (State::Present, tree)))
            }
            Err(error) => Err(error),
        }
    }

    fn tree(&self, store: &dyn Source, image: &Reference, root: Manifest) -> Result<Tree, Error> {
        let mut descendants = Vec::new();
        let mut pending = root.children.clone();
        while let Some(child) = pending.pop() {
            if descendants.len() == MAX_MANIFESTS {
                let reason = format!("it has more than {MAX_MANIFESTS} manifests");
                return Err(Error::Manifest { digest: root.digest, reason });
            }
            let manifest = self.retry.run(|| store.manifest(&image.at(&child.digest)))?;
            pending.extend_from_slice(&manifest.children);
            descendants.push(manifest);
        }
        descendants.reverse();
        Ok(Tree { root, descendants })
    }

    /// Proves that a name gives this digest, with every platform and layer. The tag alone proves
    /// little: garbage collection can remove platforms from under it.
    fn read_back(
        &self,
        image: &Reference,
        digest: &Digest,
        store: &dyn Source,
    ) -> Result<Tree, Error> {
        let absent = |digest: &Digest| Error::NotFound {
            what: digest.to_string(),
            place: image.to_string(),
        };
        let root = self.retry.run(|| store.manifest(&image.unpinned()))?;
        if digest.check(&root.bytes).is_err() {
            return Err(absent(digest));
        }
        let tree = self.tree(store, image, root)?;
        let mut seen = HashSet::new();
        for blob in tree.blobs().filter(|blob| seen.insert(blob.digest.clone())) {
            if !self.retry.run(|| store.has_blob(image, blob))? {
                return Err(absent(&blob.digest));
            }
        }
        Ok(tree)
    }

    fn move_blobs<'a>(
        &self,
        transfers: &[Transfer<'a>],
        destination: &dyn Destination,
    ) -> Failures<'a> {
        if transfers.is_empty() {
            return Failures::new();
        }
        let bytes =
            transfers.iter().fold(0_u64, |sum, transfer| sum.saturating_add(transfer.blob.size));
        let progress = Progress::begin(self.retry.observer, transfers.len(), bytes);
        let failures = parking_lot::Mutex::new(Failures::new());
        parallel::map(transfers, self.parallel, |transfer| {
            let mut holders = transfer.holders.clone();
            for job in &transfer.wanted_by {
                if failures.lock().contains_key(&job.to) {
                    continue;
                }
                let holder =
                    holders.iter().copied().find(|holder| holder.registry == job.to.registry);
                match self.move_blob(job, transfer.blob, holder, destination, &progress) {
                    Ok(()) => holders.push(&job.to),
                    Err(error) => drop(failures.lock().insert(&job.to, error)),
                }
            }
            progress.blob_done();
        });
        failures.into_inner()
    }

    fn move_blob(
        &self,
        job: &Job,
        blob: &Descriptor,
        holder: Option<&Reference>,
        destination: &dyn Destination,
        progress: &Progress<'_>,
    ) -> Result<(), Error> {
        let open = || {
            let content =
                Verified::new(self.source.blob(&job.from, blob)?, &blob.digest, blob.size);
            Ok(Box::new(progress.watch(content)) as Stream<'_>)
        };
        self.retry.run(|| {
            if destination.has_blob(&job.to, blob)? {
                return Ok(());
            }
            destination.put_blob(&job.to, blob, holder, &open)
        })
    }

    /// The name comes last, so that nobody can pull half an image.
    fn publish(
        &self,
        image: &Reference,
        tree: &Tree,
        destination: &dyn Destination,
    ) -> Result<(), Error> {
        for manifest in &tree.descendants {
            self.retry.run(|| destination.put_manifest(&image.at(&manifest.digest), manifest))?;
        }
        self.retry.run(|| destination.publish(&image.unpinned(), &tree.root))?;
        match self.read_back(image, &tree.root.digest, destination) {
            Ok(_) => Ok(()),
            Err(error) => Err(Error::Unconfirmed(Box::new(error))),
        }
    }
}

/// Each missing blob once, the largest first so that none is left to run alone at the end.
fn transfers<'a>(surveyed: &'a [(&'a Job, Finding)]) -> Vec<Transfer<'a>> {
    let mut by_digest = IndexMap::new();
    for (job, found) in surveyed {
        let Ok((state, tree)) = found else { continue };
        for blob in tree.blobs() {
            let transfer = by_digest.entry(&blob.digest).or_insert_with(|| Transfer {
                blob,
                wanted_by: Vec::new(),
                holders: Vec::new(),
            });
            if *state == State::Present {
                transfer.holders.push(&job.to);
            } else if !transfer.wanted_by.contains(job) {
                transfer.wanted_by.push(job);
            }
        }
    }
    let mut wanted: Vec<_> = by_digest.into_values().filter(|t| !t.wanted_by.is_empty()).collect();
    wanted.sort_by_key(|transfer| Reverse(transfer.blob.size));
    wanted
}
