use std::path::Path;
use std::{env, fs, io};

use refit_config::AtomicFile;
use ring::aead::{CHACHA20_POLY1305, LessSafeKey};
use ring::hkdf::{HKDF_SHA256, Salt};
use ring::rand::{SecureRandom, SystemRandom};

use super::JournalError;

pub(crate) const KEY_VARIABLE: &str = "REFIT_JOURNAL_KEY";
pub const SHORTEST_KEY: usize = 32;
const KEY_FILE: &str = "journal.key";

/// The text that each journal's own key is derived from.
pub struct Key(String);

impl Key {
    /// `origin` says where the text came from.
    pub fn new(text: &str, origin: &str) -> Result<Self, JournalError> {
        let text = text.trim();
        if text.len() < SHORTEST_KEY {
            return Err(JournalError::ShortKey { origin: origin.to_owned() });
        }
        Ok(Self(text.to_owned()))
    }

    /// The key in the environment, or else the one in the state folder, which is made on first use.
    pub(crate) fn find(state: &Path) -> Result<Self, JournalError> {
        if let Some(key) = Self::from_environment() {
            return key;
        }
        let path = state.join(KEY_FILE);
        let made = path.try_exists().and_then(|it| if it { Ok(()) } else { generate(&path) });
        made.map_err(|error| JournalError::KeyFile { path: path.clone(), error })?;
        Self::from_file(&path)
    }

    /// The keys that an earlier run may have used. Unlike [`Self::find`], this never creates one.
    pub(crate) fn all_known(state: &Path) -> Result<Vec<Self>, JournalError> {
        let file = Some(state.join(KEY_FILE)).filter(|path| path.exists());
        Self::from_environment()
            .into_iter()
            .chain(file.map(|path| Self::from_file(&path)))
            .collect()
    }

    fn from_environment() -> Option<Result<Self, JournalError>> {
        let text = env::var_os(KEY_VARIABLE).filter(|text| !text.is_empty())?;
        Some(Self::new(&text.to_string_lossy(), KEY_VARIABLE))
    }

    fn from_file(path: &Path) -> Result<Self, JournalError> {
        let text = fs::read_to_string(path)
            .map_err(|error| JournalError::KeyFile { path: path.into(), error })?;
        Self::new(&text, &path.display().to_string())
    }

    pub(super) fn derive(&self, salt: &[u8]) -> io::Result<LessSafeKey> {
        let secret = Salt::new(HKDF_SHA256, salt).extract(self.0.as_bytes());
        let key = secret.expand(&[b"refit journal"], &CHACHA20_POLY1305).map_err(crypto_failed)?;
        Ok(LessSafeKey::new(key.into()))
    }
}

/// Two runs may both find no key. The first to commit its file wins, and both then read that file.
fn generate(path: &Path) -> io::Result<()> {
    let line = hex::encode(random::<32>()?) + "\n";
    AtomicFile::with_content(path, 0o600, line.as_bytes())?.commit_if_absent()
}

pub fn random<const N: usize>() -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    SystemRandom::new().fill(&mut bytes).map_err(crypto_failed)?;
    Ok(bytes)
}

pub fn crypto_failed(_: ring::error::Unspecified) -> io::Error {
    io::Error::other("encryption failed")
}
