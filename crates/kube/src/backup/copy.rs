//! What a backup's files pass through on their way to the jump host, and back.

use std::io::{self, Read, Write};
use std::num::NonZeroU32;

use aes::Aes256;
use ctr::Ctr128BE;
use ctr::cipher::{KeyIvInit, StreamCipher};
use ring::pbkdf2;
use ring::rand::{SecureRandom, SystemRandom};
use sha2::{Digest, Sha256};

const ITERATIONS: NonZeroU32 = NonZeroU32::new(600_000).unwrap();
const DIGEST_LENGTH: usize = 32;
const MAGIC: &[u8] = b"Salted__";

fn cipher(password: &str, salt: &[u8]) -> io::Result<Ctr128BE<Aes256>> {
    let mut secret = [0; 48];
    pbkdf2::derive(pbkdf2::PBKDF2_HMAC_SHA256, ITERATIONS, salt, password.as_bytes(), &mut secret);
    let (key, counter) = secret.split_at(32);
    Ctr128BE::new_from_slices(key, counter).map_err(io::Error::other)
}

/// Writes what `openssl enc -d -aes-256-ctr -pbkdf2 -iter 600000` reads, so that a backup can be
/// opened without refit.
pub struct Encrypting<W> {
    cipher: Ctr128BE<Aes256>,
    output: W,
}

impl<W: Write> Encrypting<W> {
    pub fn new(password: &str, mut output: W) -> io::Result<Self> {
        let mut salt = [0; 8];
        SystemRandom::new().fill(&mut salt).map_err(|_| io::Error::other("no random numbers"))?;
        output.write_all(&[MAGIC, &salt].concat())?;
        Ok(Self { cipher: cipher(password, &salt)?, output })
    }
}

impl<W: Write> Write for Encrypting<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut block = bytes.to_vec();
        self.cipher.apply_keystream(&mut block);
        self.output.write_all(&block).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}

/// Reads what [`Encrypting`] wrote. A wrong password gives noise, which only a checksum tells.
pub struct Decrypting<R> {
    cipher: Ctr128BE<Aes256>,
    input: R,
}

impl<R: Read> Decrypting<R> {
    pub fn new(password: &str, mut input: R) -> io::Result<Self> {
        let mut head = [0; 16];
        input.read_exact(&mut head)?;
        let salt = head.strip_prefix(MAGIC).ok_or(io::Error::other("it is not encrypted"))?;
        Ok(Self { cipher: cipher(password, salt)?, input })
    }
}

impl<R: Read> Read for Decrypting<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        self.cipher.apply_keystream(&mut buffer[..count]);
        Ok(count)
    }
}

/// Hashes what passes, and holds the last bytes apart: etcd ends a snapshot with the SHA-256 of
/// all that came before.
pub struct Hashing<W> {
    body: Sha256,
    tail: Vec<u8>,
    output: W,
}

impl<W> Hashing<W> {
    pub fn new(output: W) -> Self {
        Self { body: Sha256::new(), tail: Vec::new(), output }
    }

    pub fn ends_with_own_digest(&self) -> bool {
        self.body.clone().finalize().as_slice() == self.tail
    }

    pub fn digest(&self) -> String {
        hex::encode(self.body.clone().chain_update(&self.tail).finalize())
    }
}

impl<W: Write> Write for Hashing<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.output.write_all(bytes)?;
        self.tail.extend_from_slice(bytes);
        let passed = self.tail.drain(..self.tail.len().saturating_sub(DIGEST_LENGTH));
        self.body.update(passed.as_slice());
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn a_cut_snapshot_is_noticed() {
        let whole = [&[7; 100], Sha256::digest([7; 100]).as_slice()].concat();
        for (length, is_sound) in [(whole.len(), true), (whole.len() - 1, false), (0, false)] {
            let mut hashing = Hashing::new(io::sink());
            whole[..length].chunks(13).for_each(|piece| hashing.write_all(piece).unwrap());
            assert_eq!(hashing.ends_with_own_digest(), is_sound);
            assert_eq!(hashing.digest(), hex::encode(Sha256::digest(&whole[..length])));
        }
    }

    #[test]
    fn openssl_decrypts() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut encrypting = Encrypting::new("open sesame", file.as_file()).unwrap();
        write!(encrypting, "the cluster's {}", "keys".repeat(9)).unwrap();
        let opened = Command::new("openssl")
            .args(["enc", "-d", "-aes-256-ctr", "-pbkdf2", "-iter", "600000"])
            .args(["-pass", "pass:open sesame", "-in"])
            .arg(file.path())
            .output()
            .expect("this test needs the program openssl");
        assert_eq!(
            String::from_utf8_lossy(&opened.stdout),
            format!("the cluster's {}", "keys".repeat(9))
        );
    }
}
