//! One gRPC call on a fresh HTTP/2 connection.
//!
//! The gRPC crates need an asynchronous socket, and ours is a blocking tunnel through the node.

pub mod protobuf;

use std::collections::HashMap;
use std::io::{self, Read, Write};

const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
/// How much the server may send ahead.
const WINDOW: usize = 4 << 20;
/// Five bytes say whether a message is compressed, and how long it is.
const MESSAGE_HEAD: usize = 5;

const DATA: u8 = 0;
const HEADERS: u8 = 1;
const RST_STREAM: u8 = 3;
const SETTINGS: u8 = 4;
const PING: u8 = 6;
const WINDOW_UPDATE: u8 = 8;
const CONTINUATION: u8 = 9;

const END_STREAM: u8 = 1;
const ACK: u8 = 1;
const END_HEADERS: u8 = 4;
const PADDED_OR_PRIORITY: u8 = 0x28;

#[derive(Debug, thiserror::Error)]
pub enum GrpcError {
    #[error("{message}")]
    Refused { code: Code, message: String },
    #[error("the answer makes no sense: {0}")]
    Protocol(&'static str),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// The gRPC status codes that callers tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    NotFound,
    PermissionDenied,
    Unimplemented,
    Other,
}

/// Calls a method that answers with one message.
pub fn call(socket: impl Read + Write, method: &str, request: &[u8]) -> Result<Vec<u8>, GrpcError> {
    call_with(socket, method, &[], request)
}

/// [`call`], with further headers.
pub fn call_with(
    socket: impl Read + Write,
    method: &str,
    metadata: &[(&str, &str)],
    request: &[u8],
) -> Result<Vec<u8>, GrpcError> {
    let mut answer = None;
    stream(socket, method, metadata, request, |message| {
        answer = Some(message.to_vec());
        Ok(())
    })?;
    answer.ok_or(GrpcError::Protocol("no message"))
}

/// Gives each message of the answer to `receive`.
pub fn stream(
    mut socket: impl Read + Write,
    method: &str,
    metadata: &[(&str, &str)],
    request: &[u8],
    mut receive: impl FnMut(&[u8]) -> Result<(), GrpcError>,
) -> Result<(), GrpcError> {
    socket.write_all(&opening(method, metadata, request)?)?;
    socket.flush()?;
    let mut decoder = loona_hpack::Decoder::new();
    let (mut body, mut block, mut headers) = (Vec::new(), Vec::new(), HashMap::new());
    let mut unconfirmed = 0;
    while !headers.contains_key("grpc-status") {
        let (kind, flags, payload) = read_frame(&mut socket)?;
        match kind {
            DATA | HEADERS if flags & PADDED_OR_PRIORITY != 0 => {
                return Err(GrpcError::Protocol("a padded or prioritised frame"));
            }
            DATA if flags & END_STREAM != 0 => return Err(GrpcError::Protocol("it is not gRPC")),
            DATA => {
                unconfirmed += payload.len();
                body.extend(payload);
                while let Some(message) = first_message(&body) {
                    let taken = MESSAGE_HEAD + message.len();
                    receive(message)?;
                    body.drain(..taken);
                }
                if unconfirmed >= WINDOW / 2 {
                    let room = amount(std::mem::take(&mut unconfirmed))?;
                    for stream in [0, 1] {
                        socket.write_all(&frame(WINDOW_UPDATE, 0, stream, &room)?)?;
                    }
                }
            }
            HEADERS | CONTINUATION => {
                block.extend(payload);
                if flags & END_HEADERS != 0 {
                    let fields = decoder.decode(&std::mem::take(&mut block));
                    let fields = fields.map_err(|_| GrpcError::Protocol("malformed headers"))?;
                    headers.extend(fields.iter().map(|(name, value)| (text(name), text(value))));
                }
            }
            SETTINGS if flags & ACK == 0 => socket.write_all(&frame(SETTINGS, ACK, 0, &[])?)?,
            PING if flags & ACK == 0 => socket.write_all(&frame(PING, ACK, 0, &payload)?)?,
            RST_STREAM => return Err(GrpcError::Protocol("the call was reset")),
            _ => {}
        }
    }
    let code = match headers.get("grpc-status").and_then(|code| code.parse::<u32>().ok()) {
        Some(0) => return Ok(()),
        Some(5) => Code::NotFound,
        Some(7) => Code::PermissionDenied,
        Some(12) => Code::Unimplemented,
        Some(_) => Code::Other,
        None => return Err(GrpcError::Protocol("a malformed status")),
    };
    Err(GrpcError::Refused { code, message: headers.remove("grpc-message").unwrap_or_default() })
}

/// The first message in `body`, once all of it has arrived.
fn first_message(body: &[u8]) -> Option<&[u8]> {
    let ([_, length @ ..], rest) = body.split_first_chunk::<MESSAGE_HEAD>()?;
    rest.get(..usize::try_from(u32::from_be_bytes(*length)).ok()?)
}

fn amount(bytes: usize) -> Result<[u8; 4], GrpcError> {
    u32::try_from(bytes)
        .map(u32::to_be_bytes)
        .map_err(|_| GrpcError::Protocol("an oversized window"))
}

fn text(bytes: &[u8]) -> String {
    percent_encoding::percent_decode(bytes).decode_utf8_lossy().into_owned()
}

fn opening(method: &str, metadata: &[(&str, &str)], request: &[u8]) -> Result<Vec<u8>, GrpcError> {
    const INITIAL_WINDOW_SIZE: [u8; 2] = [0, 4];
    let headers = [
        (":method", "POST"),
        (":scheme", "http"),
        (":path", method),
        (":authority", "localhost"),
        ("content-type", "application/grpc"),
        ("te", "trailers"),
    ];
    let headers = loona_hpack::Encoder::new().encode(
        headers.iter().chain(metadata).map(|(name, value)| (name.as_bytes(), value.as_bytes())),
    );
    let message = [&[0, 0, 0][..], &length(request)?, request].concat();
    Ok([
        PREFACE.to_vec(),
        frame(SETTINGS, 0, 0, &[&INITIAL_WINDOW_SIZE[..], &amount(WINDOW)?].concat())?,
        frame(WINDOW_UPDATE, 0, 0, &amount(WINDOW)?)?,
        frame(HEADERS, END_HEADERS, 1, &headers)?,
        frame(DATA, END_STREAM, 1, &message)?,
    ]
    .concat())
}

fn length(bytes: &[u8]) -> Result<[u8; 2], GrpcError> {
    u16::try_from(bytes.len())
        .map(u16::to_be_bytes)
        .map_err(|_| GrpcError::Protocol("an oversized frame"))
}

fn frame(kind: u8, flags: u8, stream: u8, payload: &[u8]) -> Result<Vec<u8>, GrpcError> {
    Ok([&[0][..], &length(payload)?, &[kind, flags, 0, 0, 0, stream], payload].concat())
}

fn read_frame(socket: &mut impl Read) -> Result<(u8, u8, Vec<u8>), GrpcError> {
    let mut head = [0; 9];
    socket.read_exact(&mut head)?;
    let [0, high, low, kind, flags, ..] = head else {
        return Err(GrpcError::Protocol("an oversized frame"));
    };
    let mut payload = vec![0; u16::from_be_bytes([high, low]).into()];
    socket.read_exact(&mut payload)?;
    Ok((kind, flags, payload))
}
