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
//! Where a value is written in its file is no part of its digest.

use refit_value::Value;
use sha2::{Digest, Sha256};

pub fn digest(values: &[Value]) -> u64 {
    let mut bytes = Vec::new();
    values.iter().for_each(|value| encode(value, &mut bytes));
    digest_bytes(&bytes)
}

pub fn digest_bytes(bytes: &[u8]) -> u64 {
    first_bytes(&Sha256::digest(bytes))
}

pub fn first_bytes(hash: &[u8]) -> u64 {
    hash.first_chunk().copied().map_or(0, u64::from_le_bytes)
}

fn encode(value: &Value, out: &mut Vec<u8>) {
    let mut put = |tag: u8, length: usize, bytes: &[u8]| {
        out.push(tag);
        out.extend_from_slice(&(length as u64).to_le_bytes());
        out.extend_from_slice(bytes);
    };
    match value {
        Value::Str(text) => put(b's', text.len(), text.as_bytes()),
        Value::Template(it) | Value::Vault(it) => put(b't', it.text.len(), it.text.as_bytes()),
        Value::Int(number) => put(b'i', 0, &number.to_le_bytes()),
        Value::List(items) => {
            put(b'l', items.len(), &[]);
            items.iter().for_each(|item| encode(item, out));
        }
        Value::Map(map) => {
            put(b'm', map.len(), &[]);
            map.iter().flat_map(|(key, value)| [key, value]).for_each(|part| encode(part, out));
        }
        other => put(b'o', 0, other.repr().as_bytes()),
    }
}
