use std::io::{self, Read};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::Observer;

const INTERVAL: Duration = Duration::from_secs(2);

/// Counts the blobs and bytes of a copy, and tells of them now and then.
pub struct Progress<'a> {
    observer: &'a dyn Observer,
    blobs: usize,
    began: Instant,
    counts: Mutex<Counts>,
}

struct Counts {
    blobs: usize,
    bytes: u64,
    told: Instant,
}

impl<'a> Progress<'a> {
    pub fn begin(observer: &'a dyn Observer, blobs: usize, bytes: u64) -> Self {
        observer.progress(&format!("copying up to {blobs} blobs, {}", size(bytes)));
        let began = Instant::now();
        Self {
            observer,
            blobs,
            began,
            counts: Mutex::new(Counts { blobs: 0, bytes: 0, told: began }),
        }
    }

    pub fn blob_done(&self) {
        self.count(1, 0);
    }

    pub fn watch<R>(&'a self, inner: R) -> Watched<'a, R> {
        Watched { inner, progress: self }
    }

    fn count(&self, blobs: usize, bytes: usize) {
        let mut counts = self.counts.lock();
        counts.blobs += blobs;
        counts.bytes += bytes as u64;
        if counts.blobs == self.blobs || counts.told.elapsed() >= INTERVAL {
            counts.told = Instant::now();
            let (moved, seconds) = (size(counts.bytes), self.began.elapsed().as_secs_f32());
            let message = format!(
                "{} of {} blobs, {moved} moved in {seconds:.1} s",
                counts.blobs, self.blobs
            );
            self.observer.progress(&message);
        }
    }
}

pub struct Watched<'a, R> {
    inner: R,
    progress: &'a Progress<'a>,
}

impl<R: Read> Read for Watched<'_, R> {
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
