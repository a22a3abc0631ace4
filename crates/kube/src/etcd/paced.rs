//! Writing no faster than a given rate.

use std::io::{self, Write};
use std::thread;
use std::time::{Duration, Instant};

pub struct Paced<W> {
    output: W,
    bytes_a_second: u64,
    began: Instant,
    written: u64,
}

impl<W> Paced<W> {
    pub fn new(output: W, bytes_a_second: u64) -> Self {
        Self { output, bytes_a_second, began: Instant::now(), written: 0 }
    }
}

impl<W: Write> Write for Paced<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let due = Duration::from_millis(self.written * 1000 / self.bytes_a_second);
        thread::sleep(due.saturating_sub(self.began.elapsed()));
        let count = self.output.write(bytes)?;
        self.written += count as u64;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}
