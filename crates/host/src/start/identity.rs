//! What tells one agent from another. `build.rs` shares this file, to spare each run the work.

use sha2::{Digest, Sha256};

/// `NAME CRC SIZE`: the agent's file on a node, and what `cksum` says of it.
pub fn of(agent: &[u8]) -> String {
    format!("agent-{} {} {}", hex::encode(&Sha256::digest(agent)[..12]), cksum(agent), agent.len())
}

/// The CRC of POSIX `cksum`: the one checksum that every node has, and the fastest.
fn cksum(bytes: &[u8]) -> u32 {
    let mut table = [0_u32; 256];
    for (entry, byte) in table.iter_mut().zip(0_u32..) {
        *entry = (0..8).fold(byte << 24, |crc, _| (crc << 1) ^ ((crc >> 31) * 0x04c1_1db7));
    }
    let length = bytes.len().to_le_bytes();
    let digits = length.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1);
    let mut crc = 0_u32;
    for part in [bytes, &length[..digits]] {
        for byte in part {
            crc = (crc << 8) ^ table[((crc >> 24) ^ u32::from(*byte)) as usize];
        }
    }
    !crc
}

#[cfg(test)]
mod tests {
    #[test]
    fn cksum_agrees_with_the_program() {
        assert_eq!(super::cksum(b"123456789"), 930_766_865);
    }
}
