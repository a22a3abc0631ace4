use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Diagnostic, Problem};

/// The largest playbook, inventory or variable file that is read.
const MAX_FILE_BYTES: u64 = 64 << 20;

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
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|error| unreadable(path, &error))?;
        if bytes.len() as u64 > MAX_FILE_BYTES {
            let limit = MAX_FILE_BYTES >> 20;
            return Err(Diagnostic::invalid(format!(
                "{} is larger than the limit of {limit} MiB",
                path.display()
            )));
        }
        Self::decode(path, bytes)
    }

    /// Accepts UTF-8 with or without a byte-order mark, and UTF-16 with one, as Windows saves it.
    pub fn decode(path: &Path, bytes: Vec<u8>) -> Result<Arc<Self>, Diagnostic> {
        let text = match bytes.as_slice() {
            [0xff, 0xfe, rest @ ..] => utf16(path, rest, u16::from_le_bytes)?,
            [0xfe, 0xff, rest @ ..] => utf16(path, rest, u16::from_be_bytes)?,
            [0xef, 0xbb, 0xbf, rest @ ..] => utf8(path, rest.to_vec())?,
            _ => utf8(path, bytes)?,
        };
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
    if error.kind() == io::ErrorKind::NotFound {
        return Diagnostic::new(Problem::Invalid, format!("{} does not exist", path.display()));
    }
    Diagnostic::invalid(format!("cannot read {}: {error}", path.display()))
}

fn utf8(path: &Path, bytes: Vec<u8>) -> Result<String, Diagnostic> {
    String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = memchr::memchr_iter(b'\n', valid).count() + 1;
        let source = Source::new(path, String::from_utf8_lossy(error.as_bytes()));
        Diagnostic::syntax("this line is not UTF-8")
            .at(&source.at(line, 1))
            .help("save the file as UTF-8")
    })
}

fn utf16(path: &Path, bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, Diagnostic> {
    let (pairs, odd) = bytes.as_chunks();
    let units: Vec<u16> = pairs.iter().copied().map(unit).collect();
    String::from_utf16(&units).ok().filter(|_| odd.is_empty()).ok_or_else(|| {
        Diagnostic::syntax(format!("{} starts as UTF-16 but is not valid UTF-16", path.display()))
    })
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
