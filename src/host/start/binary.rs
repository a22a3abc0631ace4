//! The agents that refit can put on a node.

use std::borrow::Cow;
use std::path::Path;
use std::sync::LazyLock;
use std::{env, fs, io};

use sha2::{Digest, Sha256};

/// Empty where none could be built.
const EMBEDDED: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/agent"));

/// By the name that `uname -m` gives. Those that the user supplies come first.
static AGENTS: LazyLock<Result<Vec<Binary>, String>> = LazyLock::new(|| {
    if env::var_os("REFIT_NO_AGENT").is_some_and(|value| !value.is_empty()) {
        return Ok(Vec::new());
    }
    let mut agents = match env::var_os("REFIT_AGENT_DIR") {
        Some(folder) => supplied(Path::new(&folder))
            .map_err(|error| format!("REFIT_AGENT_DIR: {}: {error}", folder.display()))?,
        None => Vec::new(),
    };
    if !EMBEDDED.is_empty() {
        agents.push(Binary::new(env::consts::ARCH, EMBEDDED.into()));
    }
    Ok(agents)
});

pub struct Binary {
    pub machine: String,
    pub bytes: Cow<'static, [u8]>,
    /// `NAME CRC SIZE`: its file on the node, and what `cksum` says of it.
    pub identity: String,
}

pub fn all() -> io::Result<&'static [Binary]> {
    AGENTS.as_deref().map_err(|reason| io::Error::other(reason.clone()))
}

fn supplied(folder: &Path) -> io::Result<Vec<Binary>> {
    let mut agents = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if let Some(machine) =
            entry.file_name().to_str().and_then(|name| name.strip_prefix("refit-agent-"))
        {
            agents.push(Binary::new(machine, fs::read(entry.path())?.into()));
        }
    }
    Ok(agents)
}

impl Binary {
    fn new(machine: &str, bytes: Cow<'static, [u8]>) -> Self {
        let identity = format!(
            "agent-{} {} {}",
            hex::encode(&Sha256::digest(&bytes)[..12]),
            cksum(&bytes),
            bytes.len()
        );
        Self { machine: machine.to_owned(), bytes, identity }
    }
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
