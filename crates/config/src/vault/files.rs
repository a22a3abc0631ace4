use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use refit_event::secret::values;
use refit_event::{Event, Sink};
use refit_value::source::bounded::{self, MAX_DATA_BYTES};
use refit_value::source::{Diagnostic, Source};
use refit_value::yaml::{self, DuplicateKeys, Node};
use refit_value::{Map, Text, Value};

use super::envelope::HEADER_BYTES;
use super::{Password, Vault, is_encrypted};

/// A file's inode, size and ctime. A run may write a file and load it again, so the cache checks these.
type Stamp = (u64, u64, i64, i64);

/// Reads the user's files, decrypts them where needed, and tells the sink the secrets in them.
pub struct Files {
    vault: Vault,
    sink: Arc<dyn Sink>,
    duplicate_keys: DuplicateKeys,
    documents: Mutex<HashMap<PathBuf, (Stamp, Arc<Node>)>>,
    /// Each with the document that it came from. Cached, since every use of a role reads its variables.
    variables: Mutex<HashMap<PathBuf, (Arc<Node>, Map)>>,
    /// By vault text. Deriving a key is slow by design, so each is done once.
    decrypted: Mutex<HashMap<Vec<u8>, Arc<[u8]>>>,
}

impl Files {
    pub fn new(vault: Vault, sink: Arc<dyn Sink>) -> Self {
        for secret in vault.passwords().iter().flat_map(Password::readings) {
            sink.learn_secret(&String::from_utf8_lossy(&secret));
        }
        Self {
            vault,
            sink,
            duplicate_keys: DuplicateKeys::default(),
            documents: Mutex::default(),
            variables: Mutex::default(),
            decrypted: Mutex::default(),
        }
    }

    pub fn with_duplicate_keys(self, duplicate_keys: DuplicateKeys) -> Self {
        Self { duplicate_keys, ..self }
    }

    pub fn vault(&self) -> &Vault {
        &self.vault
    }

    pub fn sink(&self) -> &Arc<dyn Sink> {
        &self.sink
    }

    /// A file's content. That of an encrypted file is a secret as a whole.
    pub fn bytes(&self, path: &Path) -> Result<Vec<u8>, Diagnostic> {
        let bytes = bounded::read(path, MAX_DATA_BYTES).map_err(|error| {
            Diagnostic::invalid(format!("cannot read {}: {error}", path.display()))
        })?;
        if !is_encrypted(&bytes) {
            return Ok(bytes);
        }
        let plain = self.decrypt(&bytes, &path.display())?;
        if let Ok(text) = str::from_utf8(&plain) {
            self.learn_secrets(&text.trim().into());
        }
        Ok(plain.to_vec())
    }

    /// A text file, such as a template or an INI inventory.
    pub fn source(&self, path: &Path) -> Result<Arc<Source>, Diagnostic> {
        let source = Source::read(path)?;
        if !is_encrypted(source.text().as_bytes()) {
            return Ok(source);
        }
        Source::decode(path, self.decrypt(source.text().as_bytes(), &path.display())?.to_vec())
    }

    /// A YAML or JSON file, parsed once for as long as it stays the same.
    pub fn yaml(&self, path: &Path) -> Result<Arc<Node>, Diagnostic> {
        let stamp =
            path.metadata().ok().map(|it| (it.ino(), it.len(), it.ctime(), it.ctime_nsec()));
        if let Some((known, document)) = self.documents.lock().get(path)
            && Some(*known) == stamp
        {
            return Ok(Arc::clone(document));
        }
        let mut warnings = Vec::new();
        let loaded = yaml::load_with(&self.source(path)?, self.duplicate_keys, &mut warnings);
        let discreet = |finding| Self::discreet(path, finding);
        let document = Arc::new(loaded.map_err(discreet)?);
        for warning in warnings {
            self.sink.emit(Event::Diagnostic(&discreet(warning)));
        }
        if let Some(stamp) = stamp {
            self.documents.lock().insert(path.into(), (stamp, Arc::clone(&document)));
        }
        Ok(document)
    }

    /// A file of variables. If it is encrypted, what looks like a credential in it is a secret.
    pub fn variables(&self, path: &Path) -> Result<Map, Diagnostic> {
        let document = self.yaml(path)?;
        if let Some((known, variables)) = self.variables.lock().get(path)
            && Arc::ptr_eq(known, &document)
        {
            return Ok(variables.clone());
        }
        let variables = self.variables_in(path, &document)?;
        self.variables.lock().insert(path.into(), (document, variables.clone()));
        Ok(variables)
    }

    /// An entry of `vars_files`, which may also hold a list of maps.
    pub fn play_variables(&self, path: &Path) -> Result<Map, Diagnostic> {
        let document = self.yaml(path)?;
        let yaml::Kind::List(parts) = &document.kind else { return self.variables(path) };
        parts.iter().try_fold(Map::new(), |mut variables, part| {
            variables.update(&self.variables_in(path, part)?);
            Ok(variables)
        })
    }

    fn variables_in(&self, path: &Path, document: &Node) -> Result<Map, Diagnostic> {
        let value = document.to_value();
        if Self::is_encrypted(path) {
            self.sink.learn_secrets(values::in_vault("", &value));
        }
        match value {
            Value::Map(variables) => Ok(Arc::unwrap_or_clone(variables)),
            empty if !empty.is_truthy() => Ok(Map::new()),
            other => {
                let found = other.type_name();
                let error =
                    Diagnostic::syntax(format!("expected a map of variables, not a {found}"))
                        .at(&document.position)
                        .help("write each as `name: value`");
                Err(Self::discreet(path, error))
            }
        }
    }

    /// The text of a `!vault` string.
    pub fn decrypt_text(&self, vault_text: &str) -> Result<Text, Diagnostic> {
        let plain = self.decrypt(vault_text.as_bytes(), &"a `!vault` value")?;
        let text = str::from_utf8(&plain).map_err(|_| {
            Diagnostic::invalid("a `!vault` value decrypts to bytes that are not UTF-8")
        })?;
        // The variable's name is not known here. Masking by name happens where it is used.
        self.sink.learn_secrets(values::in_vault("", &text.into()));
        Ok(text.into())
    }

    /// Whether the file is encrypted as a whole. A pipe is not looked into: that would drain it.
    pub fn is_encrypted(path: &Path) -> bool {
        let mut start = Vec::new();
        path.is_file()
            && File::open(path)
                .and_then(|file| file.take(HEADER_BYTES as u64).read_to_end(&mut start))
                .is_ok()
            && is_encrypted(&start)
    }

    /// Tells the sink of a value that is declared secret.
    pub fn learn_secrets(&self, value: &Value) {
        self.sink.learn_secrets(values::in_hidden(value));
    }

    /// A diagnostic about an encrypted file keeps its line and column, but loses what it quotes from
    /// the file, which may be a secret.
    pub fn discreet(path: &Path, mut finding: Diagnostic) -> Diagnostic {
        if let Some(position) = finding.position.as_mut().filter(|_| Self::is_encrypted(path)) {
            position.source = Source::new(path, "");
            // A message puts what it quotes from the file between backticks.
            let outside: Vec<_> = finding.message.split('`').step_by(2).collect();
            finding.message = outside.join("`...`");
            // A key is between quotes. So are the single characters that the YAML parser expected.
            if let Some((before, rest)) = finding.message.split_once('\'')
                && let Some((_, after)) = rest.rsplit_once('\'')
                && rest.chars().nth(1) != Some('\'')
            {
                finding.message = format!("{before}'...'{after}");
            }
        }
        finding
    }

    fn decrypt(&self, text: &[u8], what: &dyn std::fmt::Display) -> Result<Arc<[u8]>, Diagnostic> {
        let mut decrypted = self.decrypted.lock();
        if let Some(plain) = decrypted.get(text) {
            return Ok(Arc::clone(plain));
        }
        let plain = self
            .vault
            .decrypt(text)
            .map_err(|error| Diagnostic::invalid(format!("cannot decrypt {what}: {error}")))?;
        Ok(Arc::clone(decrypted.entry(text.into()).or_insert(plain.into())))
    }
}
