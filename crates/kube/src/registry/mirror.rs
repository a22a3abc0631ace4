//! Copies a set of images in three stages: find what is missing, move the blobs, publish the names.

use std::collections::HashMap;
use std::sync::Arc;

use super::progress::Progress;
use super::transfer::{BlobMover, Transfer};
use super::tree::{Tree, TreeReader};
use super::{Destination, Digest, Error, Reference, Retry, Source, Tasks};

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

/// Whether the destination has a job's image, and what the image consists of.
type Finding = Result<(State, Arc<Tree>), Error>;

/// What a destination lacks. Making one changes nothing.
pub struct Survey<'a>(Vec<(&'a Job, Finding)>);

impl Survey<'_> {
    pub fn lacks_any(&self) -> bool {
        self.0.iter().any(|(_, found)| matches!(found, Ok((State::Missing, _))))
    }

    pub fn reports(&self) -> Vec<Report> {
        let report = |found: Finding| found.map(|(state, tree)| (state, tree.root.digest.clone()));
        self.0.iter().map(|(_, found)| report(found.clone())).collect()
    }
}

pub struct Mirror<'a> {
    pub source: Arc<dyn Source>,
    pub retry: Retry,
    pub tasks: Tasks<'a>,
}

impl Mirror<'_> {
    pub fn survey<'a>(&self, jobs: &'a [Job], destination: Arc<dyn Source>) -> Survey<'a> {
        let [from, to] = [&self.source, &destination]
            .map(|store| TreeReader { store: Arc::clone(store), retry: self.retry.clone() });
        let tasks = jobs.iter().map(|job| inspect(job.clone(), from.clone(), to.clone()));
        Survey(jobs.iter().zip(self.run(tasks.collect(), &*destination)).collect())
    }

    /// Returns a report for each job. One that fails does not stop the others.
    pub fn copy(&self, survey: &Survey<'_>, destination: Arc<dyn Destination>) -> Vec<Report> {
        let moved = self.move_blobs(survey, &destination);
        let publisher = Publisher { destination, retry: self.retry.clone() };
        let mut reports = survey.reports();
        let (mut pending, mut tasks) = (Vec::new(), Vec::new());
        for ((job, found), report) in survey.0.iter().zip(&mut reports) {
            let Ok((State::Missing, tree)) = found else { continue };
            let failure = moved.as_ref().map_or_else(Some, |failures| failures.get(&job.to));
            if let Some(error) = failure {
                *report = Err(error.clone());
            } else {
                pending.push(report);
                tasks.push(publisher.clone().publish(job.to.clone(), Arc::clone(tree)));
            }
        }
        for (report, result) in pending.into_iter().zip(self.run(tasks, &*publisher.destination)) {
            *report = result;
        }
        reports
    }

    /// Returns the images that a blob did not arrive for. Fails as a whole if it was stopped.
    fn move_blobs(
        &self,
        survey: &Survey<'_>,
        destination: &Arc<dyn Destination>,
    ) -> Result<HashMap<Reference, Error>, Error> {
        let transfers = Transfer::plan(survey.0.iter().filter_map(|(job, found)| {
            found.as_ref().ok().map(|(state, tree)| (*job, *state, &**tree))
        }));
        if transfers.is_empty() {
            return Ok(HashMap::new());
        }
        let bytes = transfers.iter().fold(0_u64, |sum, it| sum.saturating_add(it.blob.size));
        let mover = Arc::new(BlobMover {
            source: Arc::clone(&self.source),
            destination: Arc::clone(destination),
            retry: self.retry.clone(),
            progress: Progress::begin(Arc::clone(&self.retry.observer), transfers.len(), bytes),
            failures: parking_lot::Mutex::default(),
        });
        let tasks = transfers.into_iter().map(|transfer| {
            let mover = Arc::clone(&mover);
            async move {
                mover.run(transfer).await;
                Ok(())
            }
        });
        self.run(tasks.collect(), &**destination).into_iter().collect::<Result<(), _>>()?;
        Ok(mover.failures.lock().clone())
    }

    fn run<T: Send + 'static>(
        &self,
        tasks: Vec<impl Future<Output = Result<T, Error>> + Send + 'static>,
        destination: &dyn Source,
    ) -> Vec<Result<T, Error>> {
        self.tasks.run(tasks, &|| {
            self.source.cancel();
            destination.cancel();
        })
    }
}

async fn inspect(job: Job, source: TreeReader, destination: TreeReader) -> Finding {
    let root = source.manifest(job.from.clone()).await?;
    // An image that is there already is walked in the destination, which spares the source's quota.
    match destination.confirm(&job.to, &root.digest).await {
        Ok(tree) => return Ok((State::Present, tree.into())),
        Err(Error::NotFound { .. } | Error::Manifest { .. }) => {}
        Err(error) => return Err(error),
    }
    let whole = source.tree(&job.from, root).await?;
    if let Some(reduced) = whole.reduced(&job.to)
        && let Ok(tree) = destination.confirm(&job.to, &reduced.root.digest).await
    {
        return Ok((State::Present, tree.into()));
    }
    Ok((State::Missing, whole.into()))
}

/// Writes the manifests of images whose blobs have all arrived.
#[derive(Clone)]
struct Publisher {
    destination: Arc<dyn Destination>,
    retry: Retry,
}

impl Publisher {
    async fn publish(self, image: Reference, tree: Arc<Tree>) -> Report {
        let report = match self.put_tree(&image, &tree).await {
            Ok(()) => (State::Copied, tree.root.digest.clone()),
            Err(refusal @ Error::ForeignLayers(_)) => {
                let reduced = tree.reduced(&image).ok_or(refusal)?;
                self.put_tree(&image, &reduced).await?;
                (State::Reduced, reduced.root.digest)
            }
            Err(error) => return Err(error),
        };
        self.retry.observer.progress(&format!("copied {image}"));
        Ok(report)
    }

    /// The tag is written last, so that nobody can pull half an image.
    async fn put_tree(&self, image: &Reference, tree: &Tree) -> Result<(), Error> {
        for manifest in &tree.descendants {
            let (store, name) = (Arc::clone(&self.destination), image.at(&manifest.digest));
            let manifest = manifest.clone();
            self.retry.call(move || store.put_manifest(&name, &manifest)).await?;
        }
        let (store, name) = (Arc::clone(&self.destination), image.unpinned());
        let root = tree.root.clone();
        self.retry.call(move || store.publish(&name, &root)).await?;
        let reader = TreeReader { store: self.destination.clone(), retry: self.retry.clone() };
        let confirmed = reader.confirm(image, &tree.root.digest).await;
        confirmed.map(drop).map_err(|error| Error::Unconfirmed(Box::new(error)))
    }
}
