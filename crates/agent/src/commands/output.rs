//! The part of a command's output that is kept. An offset counts the bytes of both streams in their order of arrival.

use std::collections::VecDeque;

use refit_agent::protocol::{FromAgent, Stream};
use serde::{Deserialize, Serialize};

const CAPACITY: usize = 32 << 20;
const CHUNK: usize = 64 << 10;
/// What a chunk costs beyond its bytes.
const OVERHEAD: usize = 64;

#[derive(Default, Serialize, Deserialize)]
pub struct Output {
    chunks: VecDeque<Chunk>,
    weight: usize,
    end: u64,
}

#[derive(Serialize, Deserialize)]
struct Chunk {
    end: u64,
    stream: Stream,
    #[serde(with = "serde_bytes")]
    data: Vec<u8>,
}

impl Output {
    pub fn end(&self) -> u64 {
        self.end
    }

    pub fn push(&mut self, stream: Stream, data: &[u8]) {
        self.end += data.len() as u64;
        self.weight += data.len();
        match self.chunks.back_mut() {
            Some(last) if last.stream == stream && last.data.len() + data.len() <= CHUNK => {
                last.data.extend_from_slice(data);
                last.end = self.end;
            }
            _ => {
                self.weight += OVERHEAD;
                self.chunks.push_back(Chunk { end: self.end, stream, data: data.to_vec() });
            }
        }
    }

    /// Whether more can be pushed if only what lies before `needed` may go.
    pub fn has_room(&self, needed: u64) -> bool {
        self.weight <= CAPACITY || self.chunks.front().is_some_and(|oldest| oldest.end <= needed)
    }

    /// Drops the oldest output beyond the capacity, but nothing from `needed` on.
    pub fn trim(&mut self, needed: u64) {
        while self.weight > CAPACITY
            && let Some(oldest) = self.chunks.pop_front_if(|oldest| oldest.end <= needed)
        {
            self.weight -= oldest.data.len() + OVERHEAD;
        }
    }

    /// The message that continues from `offset`, and the offset after it.
    pub fn after(&self, offset: u64) -> Option<(FromAgent, u64)> {
        let chunk = self.chunks.get(self.chunks.partition_point(|chunk| chunk.end <= offset))?;
        let start = chunk.end - chunk.data.len() as u64;
        Some(match offset.checked_sub(start).and_then(|known| usize::try_from(known).ok()) {
            Some(known) => {
                (FromAgent::Output(chunk.stream, chunk.data[known..].to_vec()), chunk.end)
            }
            None => (FromAgent::Gap(start - offset), start),
        })
    }
}
