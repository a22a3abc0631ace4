use super::{MASK, Masker};

/// Masks output that arrives in pieces, holding back only what could be the start of a secret.
#[derive(Default)]
pub struct StreamMask {
    held: Vec<u8>,
    /// How far into `held` the mask that was written last reaches, if it reaches `held` at all.
    covered: Option<usize>,
}

impl StreamMask {
    /// Returns the bytes that are now safe to show.
    pub fn push(&mut self, masker: &Masker, bytes: &[u8]) -> Vec<u8> {
        self.held.extend_from_slice(bytes);
        self.release(masker, masker.patterns.undecided_from(&self.held))
    }

    /// Ends the stream.
    pub fn flush(&mut self, masker: &Masker) -> Vec<u8> {
        let rest = self.release(masker, self.held.len());
        *self = Self::default();
        rest
    }

    fn release(&mut self, masker: &Masker, end: usize) -> Vec<u8> {
        let mut out = Vec::with_capacity(end);
        let mut covered = self.covered;
        for secret in masker.find(&self.held).into_iter().take_while(|it| it.start < end) {
            let done = covered.unwrap_or(0);
            if covered.is_none() || secret.start > done {
                out.extend_from_slice(&self.held[done..secret.start]);
                out.extend_from_slice(MASK.as_bytes());
            }
            covered = Some(done.max(secret.end));
        }
        out.extend_from_slice(&self.held[covered.unwrap_or(0).min(end)..end]);
        self.covered = covered.and_then(|covered| covered.checked_sub(end));
        self.held.drain(..end);
        out
    }
}
