use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::PathBuf;

use chrono::{DateTime, Utc};
use serde::Deserialize;

use super::{HistoryError, unreadable};
use crate::event::{Line, VERSION};

const ENDING_BYTES: u64 = 16 << 10;

/// Reads an `events.jsonl` that may still be growing.
pub struct Events {
    path: PathBuf,
    reader: BufReader<File>,
    partial: Vec<u8>,
    lines_read: usize,
}

#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

impl Events {
    pub(super) fn open(path: PathBuf) -> Result<Self, HistoryError> {
        let reader = BufReader::new(File::open(&path).map_err(unreadable(&path))?);
        Ok(Self { path, reader, partial: Vec::new(), lines_read: 0 })
    }

    /// The next whole line. After nothing, a running run may yet give more.
    pub fn read(&mut self) -> Result<Option<Line>, HistoryError> {
        let text = loop {
            self.reader.read_until(b'\n', &mut self.partial).map_err(unreadable(&self.path))?;
            if !self.partial.ends_with(b"\n") {
                return Ok(None);
            }
            self.lines_read += 1;
            let text = std::mem::take(&mut self.partial);
            // A power cut leaves zeros where the disk had not caught up.
            if !text.contains(&0) {
                break text;
            }
        };
        if self.lines_read == 1
            && let Ok(Versioned { version }) = serde_json::from_slice(&text)
            && version > VERSION
        {
            return Err(HistoryError::TooNew { path: self.path.clone(), version });
        }
        refit_value::json::read(&text).map(Some).map_err(|error| HistoryError::Damaged {
            path: self.path.clone(),
            line: self.lines_read,
            error,
        })
    }

    /// The whole lines near the end of the file.
    pub(super) fn ending(&mut self) -> Result<Vec<Line>, HistoryError> {
        let mut bytes = Vec::new();
        let mut read = || -> io::Result<usize> {
            let length = self.reader.get_ref().metadata()?.len();
            self.reader.seek(SeekFrom::Start(length.saturating_sub(ENDING_BYTES)))?;
            self.reader.read_to_end(&mut bytes)
        };
        read().map_err(unreadable(&self.path))?;
        let lines = bytes.split(|byte| *byte == b'\n');
        Ok(lines.filter_map(|text| refit_value::json::read(text).ok()).collect())
    }

    pub(super) fn modified(&self) -> Result<DateTime<Utc>, HistoryError> {
        let modified = self.reader.get_ref().metadata().and_then(|it| it.modified());
        modified.map(Into::into).map_err(unreadable(&self.path))
    }
}
