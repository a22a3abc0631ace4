//! Vault formats 1.1 and 1.2: PBKDF2, AES-256 in counter mode, and an HMAC of the ciphertext.

use std::fmt;
use std::num::NonZeroU32;

use ctr::cipher::{KeyIvInit, StreamCipher};
use refit_value::encoding::as_utf8;
use ring::rand::{SecureRandom, SystemRandom};
use ring::{hmac, pbkdf2};

use super::{DEFAULT_ID, Password, VaultError};

const MAGIC: &str = "$ANSIBLE_VAULT";
const CIPHER: &str = "AES256";
const ROUNDS: NonZeroU32 = NonZeroU32::new(10_000).unwrap();
const BLOCK_BYTES: u8 = 16;
const BYTES_A_LINE: usize = 40;
/// Enough of a file to hold [`MAGIC`], even in UTF-16.
pub const HEADER_BYTES: usize = 32;

pub fn is_encrypted(bytes: &[u8]) -> bool {
    as_utf8(&bytes[..bytes.len().min(HEADER_BYTES)]).starts_with(MAGIC.as_bytes())
}

pub struct Envelope {
    pub id: String,
    salt: Vec<u8>,
    signature: Vec<u8>,
    ciphertext: Vec<u8>,
}

impl Envelope {
    pub fn parse(text: &[u8]) -> Result<Self, VaultError> {
        let text = as_utf8(text);
        let text = text.trim_ascii_start();
        if !is_encrypted(text) {
            return Err(VaultError::NotEncrypted);
        }
        let text = str::from_utf8(text).map_err(|_| VaultError::Damaged)?;
        let (header, body) = text.split_once(['\r', '\n']).ok_or(VaultError::Damaged)?;
        let mut fields = header.split(';').map(str::trim).skip(2);
        let cipher = fields.next().ok_or(VaultError::Damaged)?;
        if cipher != CIPHER {
            return Err(VaultError::UnknownCipher(cipher.into()));
        }
        let id = fields.next().unwrap_or(DEFAULT_ID).into();
        let body = unhex(body.split_whitespace().collect::<String>().as_bytes())?;
        let mut parts = body.splitn(3, |byte| *byte == b'\n');
        let mut part = || unhex(parts.next().ok_or(VaultError::Damaged)?);
        Ok(Self { id, salt: part()?, signature: part()?, ciphertext: part()? })
    }

    pub fn seal(
        plain: &[u8],
        password: &Password,
        salt: Option<&[u8]>,
    ) -> Result<Self, VaultError> {
        let mut random = [0; 32];
        SystemRandom::new().fill(&mut random).map_err(|_| VaultError::NoRandomness)?;
        let salt = salt.unwrap_or(&random).to_vec();
        let (mut cipher, signer) = derive_keys(&password.secret, &salt);
        // Counter mode needs no padding, but the format has PKCS #7's all the same.
        let padding = BLOCK_BYTES - plain.len().to_le_bytes()[0] % BLOCK_BYTES;
        let mut ciphertext = [plain, &vec![padding; padding.into()]].concat();
        cipher.apply_keystream(&mut ciphertext);
        let signature = hmac::sign(&signer, &ciphertext).as_ref().to_vec();
        Ok(Self { id: password.id.clone(), salt, signature, ciphertext })
    }

    /// The plain text, if `secret` is the password.
    pub fn open(&self, secret: &[u8]) -> Option<Vec<u8>> {
        let (mut cipher, signer) = derive_keys(secret, &self.salt);
        hmac::verify(&signer, &self.ciphertext, &self.signature).ok()?;
        let mut plain = self.ciphertext.clone();
        cipher.apply_keystream(&mut plain);
        plain.truncate(plain.len().checked_sub((*plain.last()?).into())?);
        Some(plain)
    }
}

impl fmt::Display for Envelope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.id.as_str() {
            DEFAULT_ID => writeln!(f, "{MAGIC};1.1;{CIPHER}")?,
            id => writeln!(f, "{MAGIC};1.2;{CIPHER};{id}")?,
        }
        let body = [&self.salt, &self.signature, &self.ciphertext].map(hex::encode).join("\n");
        let mut lines = body.as_bytes().chunks(BYTES_A_LINE);
        lines.try_for_each(|line| writeln!(f, "{}", hex::encode(line)))
    }
}

fn unhex(text: &[u8]) -> Result<Vec<u8>, VaultError> {
    hex::decode(text).map_err(|_| VaultError::Damaged)
}

fn derive_keys(secret: &[u8], salt: &[u8]) -> (ctr::Ctr128BE<aes::Aes256>, hmac::Key) {
    let mut keys = [0; 80];
    pbkdf2::derive(pbkdf2::PBKDF2_HMAC_SHA256, ROUNDS, salt, secret, &mut keys);
    let cipher = ctr::Ctr128BE::new_from_slices(&keys[..32], &keys[64..])
        .expect("the key and the counter have AES-256's sizes");
    (cipher, hmac::Key::new(hmac::HMAC_SHA256, &keys[32..64]))
}
