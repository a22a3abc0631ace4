use std::fmt;
use std::io::{self, Read};
use std::str::FromStr;

use ring::digest::{Algorithm, Context, SHA256, SHA512};
use serde::{Deserialize, Serialize};

use super::Error;

/// A checksum such as `sha256:9f86…`. It is checked on the way in, so it is safe in a path or URL.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Digest(String);

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Self::from_hash(ring::digest::digest(&SHA256, bytes))
    }

    pub fn of_reader(mut reader: impl Read) -> io::Result<Self> {
        let mut context = Context::new(&SHA256);
        let mut buffer = vec![0; 1 << 18];
        loop {
            match reader.read(&mut buffer)? {
                0 => return Ok(Self::from_hash(context.finish())),
                count => context.update(&buffer[..count]),
            }
        }
    }

    /// Reads what `sha256sum` prints, or a digest with or without `sha256:`.
    pub fn from_checksum(text: &str) -> Result<Self, Error> {
        let word = text.split_whitespace().next().unwrap_or_default().to_ascii_lowercase();
        format!("sha256:{}", word.trim_start_matches("sha256:")).parse()
    }

    pub fn hex(&self) -> &str {
        self.0.split_once(':').map_or("", |(_, hex)| hex)
    }

    /// Where an OCI layout keeps this content.
    pub fn layout_path(&self) -> String {
        format!("blobs/{}", self.0.replace(':', "/"))
    }

    pub fn check(&self, bytes: &[u8]) -> Result<(), Error> {
        self.compare(ring::digest::digest(self.algorithm(), bytes))
    }

    fn compare(&self, hash: ring::digest::Digest) -> Result<(), Error> {
        let actual = Self::from_hash(hash);
        if actual == *self {
            Ok(())
        } else {
            Err(Error::WrongDigest { expected: self.clone(), actual })
        }
    }

    fn algorithm(&self) -> &'static Algorithm {
        if self.0.starts_with("sha512:") { &SHA512 } else { &SHA256 }
    }

    fn from_hash(hash: ring::digest::Digest) -> Self {
        let name = if hash.algorithm() == &SHA512 { "sha512" } else { "sha256" };
        Self(format!("{name}:{}", hex::encode(hash)))
    }
}

impl FromStr for Digest {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let is_hex = |hex: &str| hex.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'));
        match text.split_once(':') {
            Some(("sha256", hex)) if hex.len() == 64 && is_hex(hex) => Ok(Self(text.to_owned())),
            Some(("sha512", hex)) if hex.len() == 128 && is_hex(hex) => Ok(Self(text.to_owned())),
            _ => Err(Error::Invalid {
                what: "digest",
                text: text.chars().take(140).collect(),
                reason: "expected sha256: and 64 hexadecimal digits",
            }),
        }
    }
}

impl TryFrom<String> for Digest {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Reads content of a known size and digest. Wrong content fails *before* its last bytes are
/// handed on, so whoever receives it never sees a complete transfer.
pub struct Verified<R> {
    inner: R,
    digest: Digest,
    size: u64,
    seen: u64,
    /// Taken once the content has been checked.
    context: Option<Context>,
}

impl<R: Read> Verified<R> {
    pub fn new(inner: R, digest: &Digest, size: u64) -> Self {
        let context = Some(Context::new(digest.algorithm()));
        Self { inner, digest: digest.clone(), size, seen: 0, context }
    }
}

impl<R: Read> Read for Verified<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(context) = self.context.as_mut().filter(|_| !buffer.is_empty()) else {
            return Ok(0);
        };
        let count = self.inner.read(buffer)?;
        context.update(&buffer[..count]);
        self.seen += count as u64;
        if self.seen == self.size {
            self.digest.compare(context.clone().finish())?;
            self.context = None;
        } else if count == 0 || self.seen > self.size {
            let digest = self.digest.clone();
            return Err(Error::WrongSize { digest, expected: self.size, actual: self.seen }.into());
        }
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(content: &[u8]) -> (Vec<u8>, bool) {
        let mut received = Vec::new();
        let result = Verified::new(content, &Digest::of(b"layer"), 5).read_to_end(&mut received);
        (received, result.is_ok())
    }

    #[test]
    fn only_the_right_content_arrives_whole() {
        assert_eq!(read(b"layer"), (b"layer".to_vec(), true));
        assert_eq!(read(b"later"), (vec![], false));
        assert_eq!(read(b"layers"), (vec![], false));
        assert_eq!(read(b"lay"), (b"lay".to_vec(), false));
    }

    #[test]
    fn a_digest_cannot_name_a_path() {
        assert!("sha256:../../etc/passwd".parse::<Digest>().is_err());
    }

    #[test]
    fn reads_the_output_of_sha256sum() {
        let digest = Digest::of(b"");
        assert_eq!(Digest::from_checksum(&format!("{}  kubeadm\n", digest.hex())).unwrap(), digest);
    }
}
