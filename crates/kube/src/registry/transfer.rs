//! Moves the blobs that a destination lacks. A blob that images share is downloaded once.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;
use parking_lot::Mutex;

use super::progress::Progress;
use super::store::Stream;
use super::tree::Tree;
use super::{Descriptor, Destination, Error, Job, Reference, Retry, Source, State, Verified};

/// A blob, the jobs that need it, and the images in the destination that already have it.
pub struct Transfer {
    pub blob: Descriptor,
    wanted_by: Vec<Job>,
    holders: Vec<Reference>,
}

impl Transfer {
    /// One for each missing blob, the largest first so that none is left to run alone at the end.
    pub fn plan<'a>(images: impl Iterator<Item = (&'a Job, State, &'a Tree)>) -> Vec<Self> {
        let mut by_digest = IndexMap::new();
        for (job, state, tree) in images {
            for blob in tree.blobs() {
                let transfer = by_digest.entry(&blob.digest).or_insert_with(|| Self {
                    blob: blob.clone(),
                    wanted_by: Vec::new(),
                    holders: Vec::new(),
                });
                if state == State::Present {
                    transfer.holders.push(job.to.clone());
                } else if !transfer.wanted_by.contains(job) {
                    transfer.wanted_by.push(job.clone());
                }
            }
        }
        let mut wanted: Vec<_> =
            by_digest.into_values().filter(|transfer| !transfer.wanted_by.is_empty()).collect();
        wanted.sort_by_key(|transfer| Reverse(transfer.blob.size));
        wanted
    }
}

/// What the tasks of all transfers share.
pub struct BlobMover {
    pub source: Arc<dyn Source>,
    pub destination: Arc<dyn Destination>,
    pub retry: Retry,
    pub progress: Arc<Progress>,
    /// The images that a blob did not arrive for. Their other blobs are skipped.
    pub failures: Mutex<HashMap<Reference, Error>>,
}

impl BlobMover {
    /// Uploads the blob for the first job. The later ones can then mount it from there.
    pub async fn run(self: Arc<Self>, transfer: Transfer) {
        let Transfer { blob, wanted_by, mut holders } = transfer;
        for job in wanted_by {
            if self.failures.lock().contains_key(&job.to) {
                continue;
            }
            let holder = holders.iter().find(|holder| holder.registry == job.to.registry).cloned();
            let (mover, blob, image) = (Arc::clone(&self), blob.clone(), job.to.clone());
            match self.retry.call(move || mover.attempt(&job, &blob, holder.as_ref())).await {
                Ok(()) => holders.push(image),
                Err(error) => drop(self.failures.lock().insert(image, error)),
            }
        }
        self.progress.blob_done();
    }

    fn attempt(
        &self,
        job: &Job,
        blob: &Descriptor,
        holder: Option<&Reference>,
    ) -> Result<(), Error> {
        if self.destination.has_blob(&job.to, blob)? {
            return Ok(());
        }
        self.destination.put_blob(&job.to, blob, holder, &|| {
            let content =
                Verified::new(self.source.blob(&job.from, blob)?, &blob.digest, blob.size);
            Ok(Box::new(self.progress.watch(content)) as Stream)
        })
    }
}
