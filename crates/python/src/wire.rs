//! How values travel. `bridge/refit_wire.py` is the other end.
//!
//! A message is a line with the sizes of its byte strings, those bytes, and a line of JSON. What
//! JSON cannot say is written as `{"__refit__": [KIND, CONTENT]}`.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::Arc;

use refit_value::{Class, Map, Text, Time, Value, Written, bytes, has_template_syntax, map};

const MARK: &str = "__refit__";
/// The first byte, in UTF-8, of the characters that stand for bytes inside text.
const ESCAPE_START: u8 = 0xF4;

/// A value that Python receives as `bytes`.
pub fn from_bytes(content: &[u8]) -> Value {
    Text::from(escaped(content)).of_class(Class::Bytes).into()
}

/// The content of Python's `bytes`, or of text.
pub fn to_bytes(value: &Value) -> Vec<u8> {
    unescaped(value.as_str().unwrap_or_default())
}

/// Lets a plugin evaluate, as an expression, the plain text inside that the user wrote.
pub fn with_trust(value: &Value) -> Value {
    match value {
        Value::Str(text)
            if text.is_trusted() && text.class() == Class::Str && !has_template_syntax(text) =>
        {
            Value::Template(written(text))
        }
        Value::List(items) => {
            items.iter().map(with_trust).collect::<Value>().with_spelling(value.spelling())
        }
        Value::Map(map) => {
            let entries: Map = map.iter().map(|(key, item)| (key, with_trust(item))).collect();
            Value::from(entries).with_spelling(value.spelling())
        }
        other => other.clone(),
    }
}

pub fn write(mut to: impl Write, message: Map) -> io::Result<()> {
    let mut blobs = Vec::new();
    let json = serde_json::to_string(&encode(&message.into(), &mut blobs))?;
    let sizes: Vec<_> = blobs.iter().map(|blob| blob.len().to_string()).collect();
    let mut frame = (sizes.join(" ") + "\n").into_bytes();
    frame.extend(blobs.concat());
    frame.extend(unescaped(&json));
    frame.push(b'\n');
    to.write_all(&frame)
}

/// The two ends take turns, so nothing that follows the message is lost to the buffer.
pub fn read(from: impl Read) -> io::Result<Map> {
    let mut from = BufReader::new(from);
    let mut sizes = String::new();
    from.read_line(&mut sizes)?;
    let mut blobs = Vec::new();
    for size in sizes.split_whitespace() {
        let mut blob = Vec::new();
        from.by_ref().take(size.parse().map_err(io::Error::other)?).read_to_end(&mut blob)?;
        blobs.push(blob);
    }
    let mut json = Vec::new();
    from.read_until(b'\n', &mut json)?;
    if !json.ends_with(b"\n") {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    match decode(&Value::from_json(&bytes::to_text(&json))?, &blobs) {
        Value::Map(message) => Ok(Arc::unwrap_or_clone(message)),
        _ => Err(io::ErrorKind::InvalidData.into()),
    }
}

fn encode(value: &Value, blobs: &mut Vec<Vec<u8>>) -> Value {
    let marked = |kind: &str, content: Value| map! { MARK => vec![kind.into(), content] }.into();
    match value {
        Value::Str(text) if text.class() == Class::Bytes => {
            blobs.push(unescaped(text));
            marked("bytes", (blobs.len() - 1).into())
        }
        Value::Str(text) if text.contains('{') || text.starts_with("#jinja2:") => {
            marked("data", text.into())
        }
        Value::Template(source) => marked("written", source.text.clone().into()),
        Value::Vault(source) => marked("vault", source.text.clone().into()),
        Value::Time(time) => marked(value.type_name(), time.iso('T').into()),
        Value::Float(number) if !number.is_finite() => marked("float", number.to_string().into()),
        Value::List(items) => items.iter().map(|item| encode(item, blobs)).collect(),
        Value::Map(map) if map.keys().all(|key| key.as_str().is_some_and(|name| name != MARK)) => {
            map.iter().map(|(key, item)| (key, encode(item, blobs))).collect::<Map>().into()
        }
        Value::Map(map) => {
            let pairs = map.iter().map(|(key, item)| vec![encode(key, blobs), encode(item, blobs)]);
            marked("pairs", pairs.collect())
        }
        other => other.clone(),
    }
}

fn decode(value: &Value, blobs: &[Vec<u8>]) -> Value {
    match (value, value.get(MARK).and_then(Value::as_list)) {
        (_, Some([Value::Str(kind), content])) => {
            decode_marked(kind, content, blobs).unwrap_or_else(|| content.clone())
        }
        (Value::List(items), _) => items.iter().map(|item| decode(item, blobs)).collect(),
        (Value::Map(map), _) => {
            map.iter().map(|(key, item)| (key, decode(item, blobs))).collect::<Map>().into()
        }
        (other, _) => other.clone(),
    }
}

fn decode_marked(kind: &str, content: &Value, blobs: &[Vec<u8>]) -> Option<Value> {
    let entry = |pair: &Value| match pair.as_list()? {
        [key, item] => Some((decode(key, blobs), decode(item, blobs))),
        _ => None,
    };
    Some(match (kind, content) {
        ("pairs", Value::List(pairs)) => pairs.iter().filter_map(entry).collect::<Map>().into(),
        ("bytes", Value::Int(index)) => from_bytes(blobs.get(usize::try_from(*index).ok()?)?),
        ("written", Value::Str(text)) => Value::written(text.clone(), None),
        ("vault", Value::Str(text)) => Value::Vault(written(text)),
        ("float", Value::Str(text)) => Value::Float(text.parse().ok()?),
        ("time", Value::Str(text)) => {
            let time = text.parse().map(Time::Zoned).or_else(|_| text.parse().map(Time::Naive));
            Value::Time(time.or_else(|_| text.parse().map(Time::Date)).ok()?)
        }
        _ => return None,
    })
}

fn written(text: &Text) -> Arc<Written> {
    Arc::new(Written { text: text.clone(), position: None })
}

/// Binary data may happen to spell a character that stands for a byte. Cutting it keeps it exact.
fn escaped(content: &[u8]) -> String {
    if !content.contains(&ESCAPE_START) {
        return bytes::to_text(content);
    }
    content.split_inclusive(|byte| *byte == ESCAPE_START).map(bytes::to_text).collect()
}

fn unescaped(text: &str) -> Vec<u8> {
    if text.as_bytes().contains(&ESCAPE_START) { bytes::from_text(text) } else { text.into() }
}
