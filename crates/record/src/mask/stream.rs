use std::ops::Range;

use refit_event::secret::shapes::{Found, Reader};

use super::patterns::{REACH, joined};
use super::{MASK, Masker};

/// A line that has not ended is looked at again with each read, so a longer one is read in parts.
const LONGEST_LINE: usize = 8 << 10;
/// What is kept of it, for a name whose value is yet to come.
const CONTEXT: usize = 1 << 10;
/// The most that is held back while it may be one secret.
const LONGEST_HELD: usize = 1 << 20;

/// Masks output that arrives in pieces, holding back only what could be the start of a secret.
///
/// [`Self::feed`] gives the secrets that it finds by shape, to be learned before [`Self::release`].
#[derive(Default)]
pub struct StreamMask {
    /// The end of what was released, and all that was not.
    buffer: Vec<u8>,
    released: usize,
    /// What was released last was a mask.
    is_masking: bool,
    reader: Reader,
    /// How far the reader has come.
    read: usize,
    /// Where a shape may have begun.
    undecided: usize,
    hidden: Vec<Range<usize>>,
    has_ended: bool,
}

impl StreamMask {
    /// For output that is a secret as a whole.
    pub(crate) fn of_secret() -> Self {
        Self { reader: Reader::of_secret(), ..Self::default() }
    }

    pub fn feed(&mut self, bytes: &[u8]) -> Vec<String> {
        let (mut secrets, old) = (Vec::new(), self.buffer.len());
        self.buffer.extend_from_slice(bytes);
        let is_same_word =
            self.undecided + CONTEXT < old && !bytes.iter().any(u8::is_ascii_whitespace);
        if is_same_word && self.buffer.len() - self.undecided < LONGEST_HELD {
            return secrets;
        }
        // The `\n` of a `\r\n` may come with the next read, and is then an empty line.
        if let Some(last) = memchr::memrchr2(b'\n', b'\r', bytes) {
            let found = self.reader.read(&self.buffer[self.read..=old + last]);
            self.note(found, &mut secrets);
            self.read = old + last + 1;
        }
        let (found, undecided) = self.reader.peek(&self.buffer[self.read..]);
        self.undecided = self.read + undecided;
        self.note(found, &mut secrets);

        if self.buffer.len() - self.undecided >= LONGEST_HELD {
            let found = self.reader.read_start(&self.buffer[self.read..]);
            self.note(found, &mut secrets);
            (self.read, self.undecided) = (self.buffer.len(), self.buffer.len());
        } else if undecided > LONGEST_LINE {
            let start = &self.buffer[self.read..self.undecided - CONTEXT];
            let gap = memchr::memrchr2(b',', b' ', &start[start.len() - CONTEXT..]);
            let length = gap.map_or(start.len(), |gap| start.len() - CONTEXT + gap + 1);
            // What it holds was found above.
            self.reader.read_start(&start[..length]);
            self.read += length;
        }
        secrets
    }

    /// Ends the stream, so that all of it can be released.
    pub fn end(&mut self) -> Vec<String> {
        let (mut secrets, found) = (Vec::new(), self.reader.read(&self.buffer[self.read..]));
        self.note(found, &mut secrets);
        (self.read, self.undecided, self.has_ended) = (self.buffer.len(), self.buffer.len(), true);
        secrets
    }

    /// Returns the bytes that are now safe to show.
    pub fn release(&mut self, masker: &Masker) -> Vec<u8> {
        let begun = (!self.has_ended).then(|| masker.patterns.undecided_from(&self.buffer));
        let end = self.undecided.min(begun.unwrap_or(usize::MAX)).max(self.released);
        let from = self.released.saturating_sub(REACH);
        let known = masker.find(&self.buffer[from..self.buffer.len().min(end + REACH)]);
        let known = known.into_iter().map(|range| range.start + from..range.end + from);

        let mut out = Vec::with_capacity(end - self.released);
        for secret in joined(known.chain(self.hidden.iter().cloned()).collect()) {
            if secret.end > self.released && secret.start.max(self.released) < end {
                self.show(secret.start, &mut out);
                if !std::mem::replace(&mut self.is_masking, true) {
                    out.extend_from_slice(MASK.as_bytes());
                }
                self.released = secret.end.min(end);
            }
        }
        self.show(end, &mut out);
        self.forget(self.read.min(end.saturating_sub(REACH)));
        out
    }

    fn note(&mut self, found: Vec<Found>, secrets: &mut Vec<String>) {
        for Found { range, secrets: values } in found {
            self.hidden.push(range.start + self.read..range.end + self.read);
            secrets.extend(values);
        }
    }

    fn show(&mut self, end: usize, out: &mut Vec<u8>) {
        if end > self.released {
            out.extend_from_slice(&self.buffer[self.released..end]);
            (self.released, self.is_masking) = (end, false);
        }
    }

    fn forget(&mut self, length: usize) {
        self.buffer.drain(..length);
        self.hidden.retain(|range| range.end > self.released);
        for range in &mut self.hidden {
            *range = range.start.saturating_sub(length)..range.end - length;
        }
        for place in [&mut self.released, &mut self.read, &mut self.undecided] {
            *place -= length;
        }
    }
}
