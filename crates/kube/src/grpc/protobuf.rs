//! Protocol Buffers, as far as numbers, strings and nested messages.

use super::GrpcError;

const VARINT: usize = 0;
const LENGTH_DELIMITED: usize = 2;

pub fn field(number: usize, content: &[u8]) -> Vec<u8> {
    let head = varints([(number << 3 | LENGTH_DELIMITED) as u64, content.len() as u64]);
    [&head[..], content].concat()
}

/// A field that is an integer, a truth value or an enumeration.
pub fn number(number: usize, value: u64) -> Vec<u8> {
    varints([(number << 3 | VARINT) as u64, value])
}

fn varints(values: [u64; 2]) -> Vec<u8> {
    let mut encoded = Vec::new();
    for mut value in values {
        while value >= 0x80 {
            encoded.push(value.to_le_bytes()[0] | 0x80);
            value >>= 7;
        }
        encoded.push(value.to_le_bytes()[0]);
    }
    encoded
}

/// Every string or message with this field number.
pub fn fields(message: &[u8], number: usize) -> Result<Vec<&[u8]>, GrpcError> {
    with_key(message, number << 3 | LENGTH_DELIMITED)
}

/// The integer, truth value or enumeration with this field number. One that is absent is zero.
pub fn integer(message: &[u8], number: usize) -> Result<u64, GrpcError> {
    Ok(with_key(message, number << 3 | VARINT)?.last().map_or(0, |bytes| varint(bytes)))
}

fn with_key(mut message: &[u8], wanted: usize) -> Result<Vec<&[u8]>, GrpcError> {
    let mut found = Vec::new();
    while !message.is_empty() {
        let (key, content) =
            take_field(&mut message).ok_or(GrpcError::Protocol("a malformed message"))?;
        if key == wanted {
            found.push(content);
        }
    }
    Ok(found)
}

fn take_field<'a>(input: &mut &'a [u8]) -> Option<(usize, &'a [u8])> {
    let key = take_varint(input)?;
    let length = match key & 7 {
        VARINT => varint_length(input)?,
        1 => 8,
        LENGTH_DELIMITED => take_varint(input)?,
        5 => 4,
        _ => return None,
    };
    Some((key, input.split_off(..length)?))
}

fn take_varint(input: &mut &[u8]) -> Option<usize> {
    let length = varint_length(input)?;
    varint(input.split_off(..length)?).try_into().ok()
}

fn varint_length(input: &[u8]) -> Option<usize> {
    Some(input.iter().position(|byte| byte & 0x80 == 0)? + 1)
}

fn varint(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |value, byte| value << 7 | u64::from(byte & 0x7f))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_a_long_field_among_others() {
        let long = [7; 300];
        let message = [vec![0x08, 0x96, 0x01], field(3, b"other"), field(2, &long)].concat();
        assert_eq!(field(2, &long)[..3], [0x12, 0xac, 0x02]);
        assert_eq!(fields(&message, 2).unwrap(), [&long]);
        assert_eq!(integer(&message, 1).unwrap(), 150);
        assert!(fields(&message[..100], 2).is_err());
    }
}
