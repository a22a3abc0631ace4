//! One record on disk: its length, the length's complement, a nonce and the sealed bytes.
//!
//! The complement shows whether the length is intact, so a damaged length is not mistaken for a
//! record that was cut short. The record's offset is authenticated too, so records cannot be moved,
//! repeated or dropped from the middle.

use std::io;

use ring::aead::{Aad, LessSafeKey, NONCE_LEN, Nonce};

use super::key::{crypto_failed, random};

const HEADER: usize = 8 + NONCE_LEN;
/// The least that a disk writes at once.
pub const SECTOR: usize = 512;

pub fn seal(key: &LessSafeKey, offset: u64, mut plain: Vec<u8>) -> io::Result<Vec<u8>> {
    // The offset cannot serve as the nonce: it is used again after a half-written record is cut off.
    let nonce = random::<NONCE_LEN>()?;
    let place = Aad::from(offset.to_le_bytes());
    key.seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), place, &mut plain)
        .map_err(crypto_failed)?;
    let length = u32::try_from(plain.len()).map_err(io::Error::other)?;
    Ok([&length.to_le_bytes()[..], &(!length).to_le_bytes(), &nonce, &plain].concat())
}

pub enum Opened {
    Record {
        plain: Vec<u8>,
        size: usize,
    },
    /// The end of the journal: no complete record follows.
    End,
    /// A sector of the record is all zeros, but data follows. A disk may write sectors out of order.
    Hole,
    Damaged,
}

/// Opens the record that `bytes`, the rest of the file, start with.
pub fn open(key: &LessSafeKey, offset: usize, bytes: &[u8]) -> Opened {
    let Some((length, complement, ..)) = split_header(bytes) else { return Opened::End };
    let size = if length == !complement { HEADER + length as usize } else { 8 };
    if let Some(plain) = unseal(key, offset, bytes) {
        return Opened::Record { plain, size };
    }
    // A power cut can leave a file that grew, with zeros where data should be.
    let is_blank = |bytes: &[u8]| bytes.iter().all(|byte| *byte == 0);
    let (first, rest) = bytes.split_at((SECTOR - offset % SECTOR).min(bytes.len()));
    let others = rest.chunks(SECTOR).take(size.saturating_sub(first.len()).div_ceil(SECTOR));
    match () {
        () if bytes.get(size - 1..).is_none_or(is_blank) => Opened::End,
        () if others.chain([first]).any(is_blank) => Opened::Hole,
        () => Opened::Damaged,
    }
}

/// Decrypts the record that `bytes` start with, if it is intact and was sealed at this offset.
pub fn unseal(key: &LessSafeKey, offset: usize, bytes: &[u8]) -> Option<Vec<u8>> {
    let (length, complement, nonce, rest) = split_header(bytes)?;
    let mut plain = rest.get(..length as usize).filter(|_| length == !complement)?.to_vec();
    let place = Aad::from((offset as u64).to_le_bytes());
    let length = key.open_in_place(nonce, place, &mut plain).ok()?.len();
    plain.truncate(length);
    Some(plain)
}

fn split_header(bytes: &[u8]) -> Option<(u32, u32, Nonce, &[u8])> {
    let (length, rest) = bytes.split_first_chunk()?;
    let (complement, rest) = rest.split_first_chunk()?;
    let (nonce, rest) = rest.split_first_chunk()?;
    let nonce = Nonce::assume_unique_for_key(*nonce);
    Some((u32::from_le_bytes(*length), u32::from_le_bytes(*complement), nonce, rest))
}
