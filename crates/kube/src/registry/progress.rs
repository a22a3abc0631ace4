use std::io::{self, Read};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::Observer;

const INTERVAL: Duration = Duration::from_secs(2);

/// Counts the blobs and bytes of a copy, and reports them every few seconds.
pub struct Progress {
    observer: Arc<dyn Observer>,
    blobs: usize,
    began: Instant,
    counts: Mutex<Counts>,
}

struct Counts {
    blobs: usize,
    bytes: u64,
    reported: Instant,
}

impl Progress {
    pub fn begin(observer: Arc<dyn Observer>, blobs: usize, bytes: u64) -> Arc<Self> {
        observer.progress(&format!("copying up to {blobs} blobs, {}", size(bytes)));
        let began = Instant::now();
        let counts = Mutex::new(Counts { blobs: 0, bytes: 0, reported: began });
        Arc::new(Self { observer, blobs, began, counts })
    }

    pub fn blob_done(&self) {
        self.count(1, 0);
    }

    pub fn watch<R>(self: &Arc<Self>, inner: R) -> Watched<R> {
        Watched { inner, progress: Arc::clone(self) }
    }

    fn count(&self, blobs: usize, bytes: usize) {
        let mut counts = self.counts.lock();
        counts.blobs += blobs;
        counts.bytes += bytes as u64;
        if counts.blobs == self.blobs || counts.reported.elapsed() >= INTERVAL {
            counts.reported = Instant::now();
            let (moved, seconds) = (size(counts.bytes), self.began.elapsed().as_secs_f32());
            let message = format!(
                "{} of {} blobs, {moved} moved in {seconds:.1} s",
                counts.blobs, self.blobs
            );
            self.observer.progress(&message);
        }
    }
}

pub struct Watched<R> {
    inner: R,
    progress: Arc<Progress>,
}

impl<R: Read> Read for Watched<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.inner.read(buffer).inspect(|count| self.progress.count(0, *count))
    }
}

fn size(bytes: u64) -> String {
    if bytes < 10 << 20 {
        format!("{} KiB", bytes.div_ceil(1 << 10))
    } else {
        format!("{} MiB", bytes >> 20)
    }
}
