//! A frame is a little-endian 32-bit length, then a channel number and a message in postcard's encoding.

use std::io::{self, Read};
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicUsize, Ordering};

use rustix::pipe::{fcntl_getpipe_size, fcntl_setpipe_size};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The largest frame that refit takes from a node.
pub const FROM_AGENT_LIMIT: u32 = 64 << 20;
pub const TO_AGENT_LIMIT: u32 = 1 << 30;

pub struct Frame<T> {
    pub channel: u32,
    pub message: T,
    pub size: usize,
}

pub fn encode(channel: u32, message: &impl Serialize, limit: u32) -> io::Result<Vec<u8>> {
    let mut frame = postcard::to_io(&(channel, message), vec![0; 4]).map_err(io::Error::other)?;
    let size = frame.len() - 4;
    let length = u32::try_from(size)
        .ok()
        .filter(|length| *length <= limit)
        .ok_or_else(|| too_large(size, limit))?;
    frame[..4].copy_from_slice(&length.to_le_bytes());
    Ok(frame)
}

/// Anything but a well-formed frame is [`io::ErrorKind::InvalidData`].
pub fn read<T: DeserializeOwned>(reader: &mut impl Read, limit: u32) -> io::Result<Frame<T>> {
    let mut length = [0; 4];
    reader.read_exact(&mut length)?;
    let length = u32::from_le_bytes(length);
    let size = length as usize;
    if length > limit {
        return Err(too_large(size, limit));
    }
    let mut body = vec![0; size];
    reader.read_exact(&mut body)?;
    match postcard::take_from_bytes(&body) {
        Ok(((channel, message), [])) => Ok(Frame { channel, message, size }),
        _ => Err(io::Error::new(io::ErrorKind::InvalidData, "a malformed message")),
    }
}

/// Lets a pipe hold a whole piece of a large file, so that its two ends need not take turns.
pub fn widen_for(size: usize, pipe: impl AsFd) {
    const WIDE: usize = 1 << 20;
    // An account that has over 64 MiB of pipes gets only tiny ones from then on.
    const MOST_WIDENED: usize = 8;
    static WIDENED: AtomicUsize = AtomicUsize::new(0);
    if size >= WIDE
        && fcntl_getpipe_size(&pipe).is_ok_and(|capacity| capacity < WIDE)
        && WIDENED.fetch_add(1, Ordering::Relaxed) < MOST_WIDENED
    {
        _ = fcntl_setpipe_size(pipe, WIDE);
    }
}

fn too_large(size: usize, limit: u32) -> io::Error {
    io::Error::new(
        io::ErrorKind::InvalidData,
        format!("a message of {size} bytes, where the limit is {limit}"),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::{FromAgent, Stream};

    #[test]
    fn a_damaged_frame_is_an_error_or_another_message() {
        let whole = encode(7, &FromAgent::Output(Stream::Stderr, b"text".to_vec()), 100).unwrap();
        let frame = read::<FromAgent>(&mut &whole[..], 100).unwrap();
        assert!(
            matches!((frame.channel, frame.message), (7, FromAgent::Output(Stream::Stderr, text)) if text == b"text")
        );
        for index in 0..whole.len() {
            assert!(read::<FromAgent>(&mut &whole[..index], 100).is_err());
            for byte in 0..=255 {
                let mut damaged = whole.clone();
                damaged[index] = byte;
                assert!(
                    read::<FromAgent>(&mut &damaged[..], 100)
                        .map_or(true, |frame| frame.size < whole.len())
                );
            }
        }
    }

    #[test]
    fn an_endless_frame_is_refused_by_its_length() {
        let error = read::<FromAgent>(&mut io::repeat(0xff), FROM_AGENT_LIMIT).err().unwrap();
        assert_eq!(error.kind(), io::ErrorKind::InvalidData);
    }
}
