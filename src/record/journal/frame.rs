//! One record on disk: its length, the length's complement, a nonce and the sealed bytes.
//!
//! The complement tells a damaged length from a record that was cut short. The record's offset is
//! authenticated too, so records cannot be moved, repeated or dropped from the middle.

use std::io;

use ring::aead::{Aad, LessSafeKey, NONCE_LEN, Nonce};

use super::key::{crypto_failed, random};

const HEADER: usize = 8 + NONCE_LEN;

pub fn seal(key: &LessSafeKey, offset: u64, mut plain: Vec<u8>) -> io::Result<Vec<u8>> {
    // Not a counter: after a torn tail is cut off, its offset is used again.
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
    /// Nothing whole is left.
    End,
    Damaged,
}

/// Opens the record that `bytes`, the rest of the file, start with.
pub fn open(key: &LessSafeKey, offset: u64, bytes: &[u8]) -> Opened {
    // A power cut can leave a file that grew, with zeros where its last data should be.
    let broken_at = |end: usize| match &bytes[end - 1..] {
        rest if rest.iter().all(|byte| *byte == 0) => Opened::End,
        _ => Opened::Damaged,
    };
    let Some((length, complement, nonce, rest)) = split_header(bytes) else { return Opened::End };
    if length != !complement {
        return broken_at(8);
    }
    let Some(sealed) = rest.get(..length as usize) else { return Opened::End };
    let (mut plain, size) = (sealed.to_vec(), HEADER + sealed.len());
    let Ok(opened) = key.open_in_place(nonce, Aad::from(offset.to_le_bytes()), &mut plain) else {
        return broken_at(size);
    };
    Opened::Record { plain: opened.to_vec(), size }
}

fn split_header(bytes: &[u8]) -> Option<(u32, u32, Nonce, &[u8])> {
    let (length, rest) = bytes.split_first_chunk()?;
    let (complement, rest) = rest.split_first_chunk()?;
    let (nonce, rest) = rest.split_first_chunk()?;
    let nonce = Nonce::assume_unique_for_key(*nonce);
    Some((u32::from_le_bytes(*length), u32::from_le_bytes(*complement), nonce, rest))
}
