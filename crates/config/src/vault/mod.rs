//! Ansible Vault, and the reading of the user's files, any of which may be encrypted with it.

mod envelope;
mod files;
mod password;

use std::sync::Arc;

use envelope::Envelope;
pub use envelope::is_encrypted;
pub use files::Files;
pub use password::{
    DEFAULT_ID, Identity, Origin, Password, ask, read_password_file, require_terminal,
};
use refit_event::{Event, Sink};
use refit_value::source::Diagnostic;

#[derive(Debug, thiserror::Error)]
pub enum VaultError {
    #[error("it is not vault-encrypted")]
    NotEncrypted,
    #[error("its vault text is damaged")]
    Damaged,
    #[error("its vault cipher `{0}` is not AES256")]
    UnknownCipher(String),
    #[error(
        "no vault password was given; use --vault-password-file, --vault-id or --ask-vault-pass"
    )]
    NoPassword,
    #[error("decryption failed: no vault password that was given opens it (its vault id is `{0}`)")]
    WrongPassword(String),
    #[error("the system gave no random bytes")]
    NoRandomness,
}

/// The vault passwords of a run, in the order that they are tried.
#[derive(Clone, Default)]
pub struct Vault {
    passwords: Arc<[Password]>,
    /// Try only the passwords whose id is the one that the vault text names.
    match_ids: bool,
}

impl Vault {
    pub fn new(passwords: Vec<Password>, match_ids: bool) -> Self {
        Self { passwords: passwords.into(), match_ids }
    }

    /// Reads each identity's password. One that fails is a warning, as long as another works.
    pub fn load(
        identities: &[Identity],
        match_ids: bool,
        sink: &dyn Sink,
    ) -> Result<Self, Diagnostic> {
        let (mut passwords, mut failures) = (Vec::new(), Vec::new());
        for identity in identities {
            match identity.read(&Self::new(passwords.clone(), match_ids)) {
                Ok(password) => passwords.push(password),
                Err(failure) => failures.push(failure),
            }
        }
        let fatal = if passwords.is_empty() { failures.pop() } else { None };
        for failure in failures {
            sink.emit(Event::Diagnostic(&Diagnostic::warning(failure.message)));
        }
        fatal.map_or(Ok(Self::new(passwords, match_ids)), Err)
    }

    pub fn passwords(&self) -> &[Password] {
        &self.passwords
    }

    pub fn decrypt(&self, text: &[u8]) -> Result<Vec<u8>, VaultError> {
        self.open(text).map(|(plain, _)| plain)
    }

    /// Decrypts, and gives the password that did it, under the id that the text names.
    pub fn open(&self, text: &[u8]) -> Result<(Vec<u8>, Password), VaultError> {
        let envelope = Envelope::parse(text)?;
        if self.passwords.is_empty() {
            return Err(VaultError::NoPassword);
        }
        let (named, others): (Vec<_>, Vec<_>) =
            self.passwords.iter().partition(|password| password.id == envelope.id);
        named
            .into_iter()
            .chain(others.into_iter().filter(|_| !self.match_ids))
            .flat_map(Password::readings)
            .find_map(|secret| {
                let plain = envelope.open(&secret)?;
                Some((plain, Password { id: envelope.id.clone(), secret }))
            })
            .ok_or_else(|| VaultError::WrongPassword(envelope.id.clone()))
    }
}

/// Vault text for `plain`: format 1.2 if the password has an id of its own, else 1.1.
/// The salt is random unless one is given.
pub fn encrypt(
    plain: &[u8],
    password: &Password,
    salt: Option<&[u8]>,
) -> Result<String, VaultError> {
    Ok(Envelope::seal(plain, password, salt)?.to_string())
}
