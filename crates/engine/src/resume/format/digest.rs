//! Digests of values. The journal stores them, so this encoding must not change.
//!
//! A digest is the first eight bytes of a SHA-256, read as a little-endian number. Each value is
//! encoded as a tag byte, a length as eight little-endian bytes, and its content:
//!
//! | Value | Tag | Length | Content |
//! |---|---|---|---|
//! | Text | `s` | Of the bytes | UTF-8 |
//! | A template or vaulted text | `t` | Of the bytes | The text as written |
//! | An integer of 64 bits | `i` | 0 | Eight little-endian bytes |
//! | A list | `l` | Of the list | Each item |
//! | A dict | `m` | Of the dict | Each key and its value, in order |
//! | Anything else | `o` | 0 | What Python's `repr` gives |
//!
//! In a digest by parts, each list or dict inside the value is encoded as the tag `d`, the length 0
//! and its own such digest.
//!
//! Where a value is written in its file is no part of its digest.

use refit_value::{Remembered, Value};
use sha2::{Digest, Sha256};

pub fn digest(values: &[Value]) -> u64 {
    let mut bytes = Vec::new();
    values.iter().for_each(|value| encode_whole(value, &mut bytes));
    digest_bytes(&bytes)
}

/// It costs little for what the value shares with one that was digested before.
pub fn digest_by_parts(value: &Value) -> u64 {
    let known = value.memo().map(|memo| &memo.digest);
    known.and_then(Remembered::get).unwrap_or_else(|| {
        let mut bytes = Vec::new();
        encode(value, &mut bytes, encode_part);
        let found = digest_bytes(&bytes);
        known.inspect(|it| it.set(found));
        found
    })
}

pub fn digest_bytes(bytes: &[u8]) -> u64 {
    first_bytes(&Sha256::digest(bytes))
}

pub fn first_bytes(hash: &[u8]) -> u64 {
    hash.first_chunk().copied().map_or(0, u64::from_le_bytes)
}

fn encode_whole(value: &Value, out: &mut Vec<u8>) {
    encode(value, out, encode_whole);
}

fn encode_part(value: &Value, out: &mut Vec<u8>) {
    match value {
        Value::List(_) | Value::Map(_) => put(out, b'd', 0, &digest_by_parts(value).to_le_bytes()),
        scalar => encode_whole(scalar, out),
    }
}

fn encode(value: &Value, out: &mut Vec<u8>, inner: fn(&Value, &mut Vec<u8>)) {
    match value {
        Value::Str(text) => put(out, b's', text.len(), text.as_bytes()),
        Value::Template(it) | Value::Vault(it) => put(out, b't', it.text.len(), it.text.as_bytes()),
        Value::Int(number) => put(out, b'i', 0, &number.to_le_bytes()),
        Value::List(items) => {
            put(out, b'l', items.len(), &[]);
            items.iter().for_each(|item| inner(item, out));
        }
        Value::Map(map) => {
            put(out, b'm', map.len(), &[]);
            map.iter().flat_map(|(key, value)| [key, value]).for_each(|part| inner(part, out));
        }
        other => put(out, b'o', 0, other.repr().as_bytes()),
    }
}

fn put(out: &mut Vec<u8>, tag: u8, length: usize, bytes: &[u8]) {
    out.push(tag);
    out.extend_from_slice(&(length as u64).to_le_bytes());
    out.extend_from_slice(bytes);
}
