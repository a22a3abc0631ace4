use std::{fmt, io};

use serde::{Deserialize, Serialize};

/// A system call that failed on the node.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileError {
    /// The file, program or address concerned.
    pub path: String,
    pub kind: ErrorKind,
    pub errno: Option<i32>,
    /// The system's words, such as "No such file or directory".
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ErrorKind {
    NotFound,
    PermissionDenied,
    AlreadyExists,
    NotADirectory,
    IsADirectory,
    DirectoryNotEmpty,
    ConnectionRefused,
    TimedOut,
    /// Not tried, because an earlier change of the batch failed.
    Skipped,
    /// The file is not what a replacement expected.
    Outdated,
    Other,
}

impl FileError {
    pub fn new(path: impl Into<String>, error: &io::Error) -> Self {
        let kind = match error.kind() {
            io::ErrorKind::NotFound => ErrorKind::NotFound,
            io::ErrorKind::PermissionDenied => ErrorKind::PermissionDenied,
            io::ErrorKind::AlreadyExists => ErrorKind::AlreadyExists,
            io::ErrorKind::NotADirectory => ErrorKind::NotADirectory,
            io::ErrorKind::IsADirectory => ErrorKind::IsADirectory,
            io::ErrorKind::DirectoryNotEmpty => ErrorKind::DirectoryNotEmpty,
            io::ErrorKind::ConnectionRefused => ErrorKind::ConnectionRefused,
            io::ErrorKind::TimedOut => ErrorKind::TimedOut,
            _ => ErrorKind::Other,
        };
        let words = error.to_string();
        let message = words.split(" (os error ").next().unwrap_or_default().to_owned();
        Self { path: path.into(), kind, errno: error.raw_os_error(), message }
    }

    pub fn outdated(path: impl Into<String>) -> Self {
        let message = "changed since it was read".to_owned();
        Self { path: path.into(), kind: ErrorKind::Outdated, errno: None, message }
    }

    pub fn skipped() -> Self {
        let message = "skipped after an earlier failure".to_owned();
        Self { path: String::new(), kind: ErrorKind::Skipped, errno: None, message }
    }
}

impl fmt::Display for FileError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.path, self.message)
    }
}

impl std::error::Error for FileError {}
