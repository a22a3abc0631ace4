use std::fmt;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};

use super::Diagnostic;
use super::bounded::{self, MAX_TEXT_BYTES};
use super::secret_name::split_at_secret;

/// The text of one input, kept so that an error can quote its line.
pub struct Source {
    path: PathBuf,
    text: String,
}

impl Source {
    /// Wraps text that is already decoded. `path` may be a label such as `<command line>`.
    pub fn new(path: impl Into<PathBuf>, text: impl Into<String>) -> Arc<Self> {
        Arc::new(Self { path: path.into(), text: text.into() })
    }

    pub fn read(path: &Path) -> Result<Arc<Self>, Diagnostic> {
        let bytes =
            bounded::read(path, MAX_TEXT_BYTES).map_err(|error| unreadable(path, &error))?;
        Self::decode(path, bytes)
    }

    /// Accepts UTF-8 with or without a byte-order mark, and UTF-16 with one, as Windows saves it.
    pub fn decode(path: &Path, bytes: Vec<u8>) -> Result<Arc<Self>, Diagnostic> {
        let (text, encoding, is_malformed) = UTF_8.decode(&bytes);
        if is_malformed && encoding == UTF_8 {
            let valid = &bytes[..Encoding::utf8_valid_up_to(&bytes)];
            let line = memchr::memchr_iter(b'\n', valid).count() + 1;
            return Err(Diagnostic::syntax("this line is not UTF-8")
                .at(&Self::new(path, text).at(line, 1))
                .help("save the file as UTF-8"));
        } else if is_malformed {
            let message = format!("{} starts as UTF-16 but is not valid UTF-16", path.display());
            return Err(Diagnostic::syntax(message));
        }
        // `iconv` adds a second mark when it converts a file that has one.
        let mut text = text.trim_start_matches('\u{feff}').to_owned();
        // Old Macs end their lines with a carriage return alone.
        if !text.contains('\n') {
            text = text.replace('\r', "\n");
        }
        if let Some(at) = text.find('\0') {
            let line = text[..at].matches('\n').count() + 1;
            return Err(Diagnostic::syntax("this line holds a NUL, as binary files, UTF-32 and UTF-16 without a byte-order mark do")
                .at(&Self::new(path, "").at(line, 1))
                .help("save the file as UTF-8"));
        }
        Ok(Self::new(path, text))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Lines and columns count from 1.
    pub fn at(self: &Arc<Self>, line: usize, column: usize) -> Position {
        Position { source: Arc::clone(self), line, column }
    }
}

fn unreadable(path: &Path, error: &io::Error) -> Diagnostic {
    let message = format!("cannot read {}: {error}", path.display());
    match error.kind() {
        io::ErrorKind::NotFound => {
            Diagnostic::invalid(format!("{} does not exist", path.display()))
        }
        io::ErrorKind::FileTooLarge => Diagnostic::past_limit(message),
        _ => Diagnostic::invalid(message),
    }
}

/// A place in a [`Source`].
#[derive(Clone)]
pub struct Position {
    pub source: Arc<Source>,
    pub line: usize,
    pub column: usize,
}

impl Position {
    pub fn path(&self) -> &Path {
        self.source.path()
    }

    /// Whether the line assigns a value to a name such as `password`, and so must not be quoted.
    pub fn holds_secret(&self) -> bool {
        self.line_text().and_then(split_at_secret).is_some()
    }

    pub fn line_text(&self) -> Option<&str> {
        self.source.text().lines().nth(self.line.checked_sub(1)?)
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.path().display(), self.line, self.column)
    }
}

impl fmt::Debug for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
