//! The log of one task on one host. Each line is `HH:MM:SS.mmm TAG | TEXT`, in UTC.
//!
//! A line that another channel interrupted goes on later, with `+` in place of `|`.

use std::fs::File;
use std::io::{self, Write};

use chrono::{DateTime, Utc};
use refit_event::Stream;

pub const PREFIX_LENGTH: usize = "00:00:00.000 out | ".len();

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    Stdout,
    Stderr,
    Command,
    /// What refit itself has to say.
    Note,
}

impl Channel {
    pub const ALL: [Self; 4] = [Self::Stdout, Self::Stderr, Self::Command, Self::Note];

    fn tag(self) -> &'static str {
        match self {
            Self::Stdout => "out",
            Self::Stderr => "err",
            Self::Command => "cmd",
            Self::Note => "log",
        }
    }

    /// The channel of a line, and whether it continues an earlier one.
    pub fn of_line(line: &[u8]) -> Option<(Self, bool)> {
        let [tag @ .., b' ', joint, b' '] = line.get(PREFIX_LENGTH - 6..PREFIX_LENGTH)? else {
            return None;
        };
        let channel = Self::ALL.into_iter().find(|channel| channel.tag().as_bytes() == tag)?;
        Some((channel, *joint == b'+'))
    }
}

impl From<Stream> for Channel {
    fn from(stream: Stream) -> Self {
        match stream {
            Stream::Stdout => Self::Stdout,
            Stream::Stderr => Self::Stderr,
        }
    }
}

pub struct Log {
    file: File,
    /// The channel whose unfinished line the file ends with.
    open: Option<Channel>,
    interrupted: [bool; Channel::ALL.len()],
}

impl Log {
    pub fn new(file: File) -> Self {
        Self { file, open: None, interrupted: Default::default() }
    }

    /// Writes at once, a partial line too.
    pub fn write(&mut self, time: DateTime<Utc>, channel: Channel, bytes: &[u8]) -> io::Result<()> {
        let mut prefix = format!("{} {} | ", time.format("%T%.3f"), channel.tag()).into_bytes();
        let mut out = Vec::with_capacity(bytes.len() + bytes.len() / 4 + PREFIX_LENGTH);
        let mut rest = bytes;
        while !rest.is_empty() {
            let line;
            (line, rest) =
                rest.split_at(memchr::memchr(b'\n', rest).map_or(rest.len(), |at| at + 1));
            if self.open != Some(channel) {
                if let Some(other) = self.open {
                    self.interrupted[other as usize] = true;
                    out.push(b'\n');
                }
                let continues = std::mem::take(&mut self.interrupted[channel as usize]);
                prefix[PREFIX_LENGTH - 2] = if continues { b'+' } else { b'|' };
                out.extend_from_slice(&prefix);
            }
            out.extend_from_slice(line);
            self.open = (!line.ends_with(b"\n")).then_some(channel);
        }
        self.file.write_all(&out)
    }

    /// Ends any partial line for good, because its command has ended.
    pub fn end_lines(&mut self) -> io::Result<()> {
        self.interrupted = Default::default();
        self.open.take().map_or(Ok(()), |_| self.file.write_all(b"\n"))
    }
}
