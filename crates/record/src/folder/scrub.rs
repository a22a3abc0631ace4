//! Takes secrets that were learned late out of files that are already written.
//!
//! Files are overwritten in place and keep their length. So writers go on appending, `tail -f`
//! keeps its position, a full disk does not matter, and no unscrubbed copy is left behind.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::files::Files;
use super::log::{Channel, PREFIX_LENGTH};
use crate::event::Line;
use crate::mask::{MASK, Masker, REACH};

const BATCH: usize = 256 << 10;

/// `renamed` says that lines may name a file by a name that it no longer has.
pub fn events(path: &Path, files: &Files, renamed: bool, masker: &Masker) -> io::Result<()> {
    let file = open(path)?;
    let mut reader = BufReader::new((&file).take(file.metadata()?.len()));
    let (mut text, mut offset) = (Vec::new(), 0);
    while reader.read_until(b'\n', &mut text)? > 0 && text.pop() == Some(b'\n') {
        // An escape may hide a spelling that shows only once the line is parsed.
        let suspect = renamed || text.contains(&b'\\') || !masker.find(&text).is_empty();
        if suspect && let Some(clean) = scrubbed_line(&text, files, masker)? {
            file.write_all_at(&clean, offset)?;
        }
        offset += text.len() as u64 + 1;
        text.clear();
    }
    Ok(())
}

fn scrubbed_line(text: &[u8], files: &Files, masker: &Masker) -> io::Result<Option<Vec<u8>>> {
    let written: Line = refit_value::json::read(text)?;
    // The usual mask does not fit where a short secret stood.
    for mask in [MASK, "*"] {
        let mut line = written.clone();
        line.event.mask(masker, mask);
        if let Some(path) = line.event.file_mut()
            && let Some(current) = files.current_path(path)
        {
            *path = current;
        }
        if line == written {
            return Ok(None);
        }
        let mut clean = serde_json::to_vec(&line)?;
        if clean.len() <= text.len() {
            clean.resize(text.len(), b' ');
            return Ok(Some(clean));
        }
    }
    Err(io::Error::other("a secret could not be scrubbed from an event"))
}

pub fn log(path: &Path, masker: &Masker) -> io::Result<()> {
    let mut number = 0;
    lines(path, 0, masker, |line| {
        let (channel, continues) = Channel::of_line(line)?;
        number += 1;
        let text = String::from_utf8_lossy(&line[PREFIX_LENGTH..]);
        let is_name = match (number, text.trim_end().split_once(": ")) {
            (1, Some(("task", name))) => masker.name(name) == name,
            (_, label) => number == 2 && label.is_some_and(|(label, _)| label == "host"),
        };
        Some(Start { channel, continues, length: if is_name { line.len() } else { PREFIX_LENGTH } })
    })
}

/// A copy of the console, from `offset` on.
pub fn transcript(path: &Path, offset: u64, masker: &Masker) -> io::Result<()> {
    static NAMES: LazyLock<Regex> = LazyLock::new(|| {
        let banner = r"(?:TASK|PLAY|RUNNING HANDLER) \[(.*)\] \*+";
        let host = r"(?:\w+: )?\[[^\]\s]+(?: -> [^\]\s]+)?\]|\S+ +: ok=";
        Regex::new(&format!(r"(?-u)^(?:[\d:, -]+ p=\d+ \| )?(?:{banner}|{host}|)"))
            .expect("the pattern is valid")
    });
    lines(path, offset, masker, |line| {
        let names = NAMES.captures(line)?;
        let name = names.get(1).map(|name| String::from_utf8_lossy(name.as_bytes()));
        let is_readable = name.is_none_or(|name| masker.name(&name) == name);
        let length = if is_readable { names[0].len() } else { 0 };
        Some(Start { channel: Channel::Note, continues: false, length })
    })
}

pub fn attachment(path: &Path, masker: &Masker) -> io::Result<()> {
    lines(path, 0, masker, |_| None)
}

/// What refit has put at the start of a line, which stays as it is.
struct Start {
    channel: Channel,
    continues: bool,
    length: usize,
}

/// Searches each channel as the one stream that it was, across prefixes and interruptions.
fn lines(
    path: &Path,
    mut offset: u64,
    masker: &Masker,
    mut start_of: impl FnMut(&[u8]) -> Option<Start>,
) -> io::Result<()> {
    let mut file = open(path)?;
    file.seek(SeekFrom::Start(offset))?;
    let mut reader = BufReader::new((&file).take(file.metadata()?.len().saturating_sub(offset)));
    let (mut windows, mut piece) = (Channel::ALL.map(|_| Window::default()), Vec::new());
    let (mut channel, mut starts_line) = (Channel::Note, true);
    while (&mut reader).take(BATCH as u64).read_until(b'\n', &mut piece)? > 0 {
        let mut skipped = 0;
        if starts_line && let Some(start) = start_of(&piece) {
            (channel, skipped) = (start.channel, start.length);
            if start.continues {
                windows[channel as usize].bytes.pop_if(|last| *last == b'\n');
            }
        }
        let window = &mut windows[channel as usize];
        window.push(offset + skipped as u64, &piece[skipped..]);
        if window.bytes.len() >= BATCH {
            window.scrub(&file, masker)?;
        }
        starts_line = piece.ends_with(b"\n");
        offset += piece.len() as u64;
        piece.clear();
    }
    windows.iter_mut().try_for_each(|window| window.scrub(&file, masker))
}

fn open(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).open(path)
}

/// A stretch of a stream that lies scattered over a file.
#[derive(Default)]
struct Window {
    bytes: Vec<u8>,
    /// Where each piece starts: in `bytes`, and in the file.
    pieces: Vec<(usize, u64)>,
}

impl Window {
    fn push(&mut self, offset: u64, bytes: &[u8]) {
        self.pieces.push((self.bytes.len(), offset));
        self.bytes.extend_from_slice(bytes);
    }

    /// The piece that holds a byte, and the byte's place in the file.
    fn locate(&self, at: usize) -> (usize, u64) {
        let index = self.pieces.partition_point(|(start, _)| *start <= at) - 1;
        let (start, offset) = self.pieces[index];
        (index, offset + (at - start) as u64)
    }

    /// Overwrites the secrets, and keeps only as much as could be the start of another.
    fn scrub(&mut self, file: &File, masker: &Masker) -> io::Result<()> {
        for secret in masker.find(&self.bytes) {
            let mut at = secret.start;
            while at < secret.end {
                let (index, offset) = self.locate(at);
                let end = self.pieces.get(index + 1).map_or(secret.end, |it| it.0.min(secret.end));
                let star = |byte: &u8| if *byte == b'\n' { b'\n' } else { b'*' };
                file.write_all_at(
                    &self.bytes[at..end].iter().map(star).collect::<Vec<_>>(),
                    offset,
                )?;
                at = end;
            }
        }
        if let Some(cut) = self.bytes.len().checked_sub(REACH) {
            let (index, offset) = self.locate(cut);
            let later = self.pieces[index + 1..].iter().map(|(at, offset)| (at - cut, *offset));
            self.pieces = [(0, offset)].into_iter().chain(later).collect();
            self.bytes.drain(..cut);
        }
        Ok(())
    }
}
