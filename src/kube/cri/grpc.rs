//! One unary gRPC call on a fresh HTTP/2 connection.
//!
//! The gRPC crates need an asynchronous socket, and ours is a blocking tunnel through the node.

use std::collections::HashMap;
use std::io::{Read, Write};

use super::CriError;

const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
/// The answer may be this long, so flow control needs no further thought.
const WINDOW: u32 = 4 << 20;
const UNIMPLEMENTED: u32 = 12;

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

pub fn call(
    mut socket: impl Read + Write,
    method: &str,
    request: &[u8],
) -> Result<Vec<u8>, CriError> {
    socket.write_all(&opening(method, request)?)?;
    socket.flush()?;
    let mut decoder = loona_hpack::Decoder::new();
    let (mut body, mut block, mut headers) = (Vec::new(), Vec::new(), HashMap::new());
    while !headers.contains_key("grpc-status") {
        let (kind, flags, payload) = read_frame(&mut socket)?;
        match kind {
            DATA | HEADERS if flags & PADDED_OR_PRIORITY != 0 => {
                return Err(CriError::Protocol("a padded or prioritised frame"));
            }
            DATA => body.extend(payload),
            HEADERS | CONTINUATION => {
                block.extend(payload);
                if flags & END_HEADERS != 0 {
                    let fields = decoder.decode(&std::mem::take(&mut block));
                    let fields = fields.map_err(|_| CriError::Protocol("malformed headers"))?;
                    headers.extend(fields.iter().map(|(name, value)| (text(name), text(value))));
                }
            }
            SETTINGS if flags & ACK == 0 => socket.write_all(&frame(SETTINGS, ACK, 0, &[])?)?,
            PING if flags & ACK == 0 => socket.write_all(&frame(PING, ACK, 0, &payload)?)?,
            RST_STREAM => return Err(CriError::Protocol("the call was reset")),
            _ => {}
        }
    }
    match headers.get("grpc-status").and_then(|code| code.parse().ok()) {
        // Five bytes say whether the message is compressed, and how long it is.
        Some(0) => body.get(5..).map(<[u8]>::to_vec).ok_or(CriError::Protocol("no message")),
        Some(UNIMPLEMENTED) => Err(CriError::NotServed),
        Some(code) => Err(CriError::Refused {
            code,
            message: headers.remove("grpc-message").unwrap_or_default(),
        }),
        None => Err(CriError::Protocol("a malformed status")),
    }
}

fn text(bytes: &[u8]) -> String {
    percent_encoding::percent_decode(bytes).decode_utf8_lossy().into_owned()
}

fn opening(method: &str, request: &[u8]) -> Result<Vec<u8>, CriError> {
    const INITIAL_WINDOW_SIZE: [u8; 2] = [0, 4];
    let headers = [
        (":method", "POST"),
        (":scheme", "http"),
        (":path", method),
        (":authority", "localhost"),
        ("content-type", "application/grpc"),
        ("te", "trailers"),
    ];
    let headers = loona_hpack::Encoder::new()
        .encode(headers.map(|(name, value)| (name.as_bytes(), value.as_bytes())));
    let message = [&[0, 0, 0][..], &length(request)?, request].concat();
    Ok([
        PREFACE.to_vec(),
        frame(SETTINGS, 0, 0, &[&INITIAL_WINDOW_SIZE[..], &WINDOW.to_be_bytes()].concat())?,
        frame(WINDOW_UPDATE, 0, 0, &WINDOW.to_be_bytes())?,
        frame(HEADERS, END_HEADERS, 1, &headers)?,
        frame(DATA, END_STREAM, 1, &message)?,
    ]
    .concat())
}

fn length(bytes: &[u8]) -> Result<[u8; 2], CriError> {
    u16::try_from(bytes.len())
        .map(u16::to_be_bytes)
        .map_err(|_| CriError::Protocol("an oversized frame"))
}

fn frame(kind: u8, flags: u8, stream: u8, payload: &[u8]) -> Result<Vec<u8>, CriError> {
    Ok([&[0][..], &length(payload)?, &[kind, flags, 0, 0, 0, stream], payload].concat())
}

fn read_frame(socket: &mut impl Read) -> Result<(u8, u8, Vec<u8>), CriError> {
    let mut head = [0; 9];
    socket.read_exact(&mut head)?;
    let [0, high, low, kind, flags, ..] = head else {
        return Err(CriError::Protocol("an oversized frame"));
    };
    let mut payload = vec![0; u16::from_be_bytes([high, low]).into()];
    socket.read_exact(&mut payload)?;
    Ok((kind, flags, payload))
}
