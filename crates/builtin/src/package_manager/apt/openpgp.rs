//! OpenPGP key files, as far as telling which keys they hold. apt checks their signatures.

use base64::prelude::{BASE64_STANDARD, Engine};

const SIGNATURE: u8 = 2;
const PRIMARY_KEY: u8 = 6;
const USER_ID: u8 = 13;
const SUBKEY: u8 = 14;
/// The kinds of signature that revoke a key and a subkey.
const REVOCATIONS: [u8; 2] = [0x20, 0x28];

struct Packet {
    tag: u8,
    head: Vec<u8>,
    body: Vec<u8>,
}

/// What `published` says of the keys that one of the `trusted` files holds, and nothing of any
/// other key. A new expiry is a signature of the key itself, so only its owner can make one.
pub fn renewal(trusted: &[Vec<u8>], published: &[u8]) -> Vec<u8> {
    let trusted: Vec<_> = trusted.iter().flat_map(|file| packets(file)).collect();
    let is_revocation = |packet: &Packet| {
        packet.tag == SIGNATURE && packet.body.get(1).is_some_and(|kind| REVOCATIONS.contains(kind))
    };
    // A published copy could leave a revocation out.
    let known: Vec<_> = (trusted.chunk_by(|_, next| next.tag != PRIMARY_KEY))
        .filter(|certificate| !certificate.iter().any(is_revocation))
        .flatten()
        .collect();
    let (mut kept, mut is_known) = (Vec::new(), false);
    for Packet { tag, head, body } in packets(published) {
        is_known = match tag {
            PRIMARY_KEY | SUBKEY => known.iter().any(|key| key.tag == tag && key.body == body),
            SIGNATURE | USER_ID => is_known,
            _ => false,
        };
        if is_known {
            kept.extend([head, body].concat());
        }
    }
    kept
}

/// Up to the first that is malformed.
fn packets(file: &[u8]) -> Vec<Packet> {
    let is_binary = file.first().is_some_and(|byte| byte & 0x80 != 0);
    let bytes =
        if is_binary { file.to_vec() } else { without_armor(&String::from_utf8_lossy(file)) };
    let mut rest = &bytes[..];
    std::iter::from_fn(|| take_packet(&mut rest)).collect()
}

fn without_armor(text: &str) -> Vec<u8> {
    let block = |block: &str| {
        let lines = block.lines().skip(1).map(str::trim);
        // The checksum begins with `=`. In a `.sources` file, a dot stands for an empty line.
        let encoded: String = (lines.take_while(|line| !line.starts_with(['=', '-'])))
            .filter(|line| !line.contains([':', '.']))
            .collect();
        BASE64_STANDARD.decode(encoded).unwrap_or_default()
    };
    text.split("-----BEGIN PGP PUBLIC KEY BLOCK").skip(1).flat_map(block).collect()
}

/// RFC 4880, section 4.2. Keys have no packets of partial or open length.
fn take_packet(input: &mut &[u8]) -> Option<Packet> {
    let number = |bytes: &[u8]| bytes.iter().fold(0, |sum, byte| sum << 8 | usize::from(*byte));
    let (tag, head, length) = match **input {
        [first @ 0xc0..=0xff, length @ 0..192, ..] => (first & 0x3f, 2, usize::from(length)),
        [first @ 0xc0..=0xff, high @ 192..224, low, ..] => {
            (first & 0x3f, 3, number(&[high - 192, low]) + 192)
        }
        [first @ 0xc0..=0xff, 255, ..] => (first & 0x3f, 6, number(input.get(2..6)?)),
        [first @ 0x80..0xc0, ..] if first & 3 != 3 => {
            let head = 1 + (1_usize << (first & 3));
            ((first >> 2) & 0xf, head, number(input.get(1..head)?))
        }
        _ => return None,
    };
    let head = input.split_off(..head)?.to_vec();
    Some(Packet { tag, head, body: input.split_off(..length)?.to_vec() })
}
