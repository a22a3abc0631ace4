use refit_agent::protocol::{FromAgent, ToAgent, frame};
use serde::Serialize;
use serde::de::DeserializeOwned;

const LIMIT: u32 = 1 << 16;

/// The input is tried as a stream and as the body of a frame, in both directions.
pub fn wire(input: &[u8]) {
    let framed = [&u32::try_from(input.len()).unwrap().to_le_bytes(), input].concat();
    for stream in [input, &framed] {
        round_trip::<FromAgent>(stream);
        round_trip::<ToAgent>(stream);
    }
}

/// A frame takes exactly its own bytes, encodes to itself, and is refused if it is cut short.
fn round_trip<T: Serialize + DeserializeOwned>(stream: &[u8]) {
    let mut rest = stream;
    let Ok(first) = frame::read::<T>(&mut rest, LIMIT) else { return };
    assert_eq!(stream.len() - rest.len(), first.size + 4);
    let encoded = frame::encode(first.channel, &first.message, LIMIT).unwrap();
    let second = frame::read::<T>(&mut &encoded[..], LIMIT).unwrap();
    assert_eq!(second.channel, first.channel);
    assert_eq!(frame::encode(second.channel, &second.message, LIMIT).unwrap(), encoded);
    assert!(frame::read::<T>(&mut &encoded[..encoded.len() - 1], LIMIT).is_err());
}
