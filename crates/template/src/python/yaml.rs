//! `yaml.dump`. PyYAML writes through libyaml, so driving the same emitter gives the same text.
#![expect(unsafe_code, reason = "libyaml-rs keeps the interface of the C library")]

use std::ffi::{CStr, c_void};
use std::mem::MaybeUninit;
use std::ptr::{null, null_mut};

use libyaml_rs as sys;
use refit_value::yaml::is_plain_text;
use refit_value::{Value, float_repr};

pub struct YamlStyle {
    pub indent: i32,
    pub width: i32,
    /// Nothing means flow style for the collections that hold only scalars.
    pub flow: Option<bool>,
    /// The indicator of the style for all scalars, such as `"` or `|`.
    pub scalars: Option<char>,
    pub sort_keys: bool,
    pub allow_unicode: bool,
    pub canonical: bool,
    pub explicit_start: bool,
    pub explicit_end: bool,
}

enum Event<'a> {
    StreamStart,
    DocumentStart,
    /// `plain` and `quoted` say whether the text has the right type when it is written that way.
    Scalar {
        text: &'a str,
        tag: &'static CStr,
        plain: bool,
        quoted: bool,
    },
    SequenceStart {
        flow: bool,
    },
    SequenceEnd,
    MappingStart {
        flow: bool,
    },
    MappingEnd,
    DocumentEnd,
    StreamEnd,
}

/// Nothing if the emitter refuses the value.
pub fn dump(value: &Value, style: &YamlStyle) -> Option<String> {
    let mut bytes = Vec::new();
    let mut emitter = Emitter::new(&mut bytes, style);
    emitter.emit(Event::StreamStart)?;
    emitter.emit(Event::DocumentStart)?;
    emitter.value(value)?;
    emitter.emit(Event::DocumentEnd)?;
    emitter.emit(Event::StreamEnd)?;
    drop(emitter);
    String::from_utf8(bytes).ok()
}

/// Borrows the buffer that it writes to, for as long as it borrows the style.
struct Emitter<'a> {
    raw: *mut sys::yaml_emitter_t,
    style: &'a YamlStyle,
}

unsafe fn append(buffer: *mut c_void, bytes: *mut u8, length: u64) -> i32 {
    let length = length.try_into().unwrap_or_default();
    // SAFETY: `buffer` is the vector given to `Emitter::new`, and libyaml passes its own bytes.
    unsafe { (*buffer.cast::<Vec<u8>>()).extend(std::slice::from_raw_parts(bytes, length)) };
    1
}

impl<'a> Emitter<'a> {
    fn new(buffer: &'a mut Vec<u8>, style: &'a YamlStyle) -> Self {
        let raw = Box::into_raw(Box::<sys::yaml_emitter_t>::new_uninit()).cast();
        // SAFETY: `raw` is a live allocation of the right type, and `buffer` outlives the emitter.
        unsafe {
            let _ = sys::yaml_emitter_initialize(raw);
            sys::yaml_emitter_set_output(raw, append, std::ptr::from_mut(buffer).cast());
            sys::yaml_emitter_set_unicode(raw, style.allow_unicode);
            sys::yaml_emitter_set_canonical(raw, style.canonical);
            sys::yaml_emitter_set_indent(raw, style.indent);
            sys::yaml_emitter_set_width(raw, style.width);
        }
        Self { raw, style }
    }

    fn value(&mut self, value: &Value) -> Option<()> {
        let is_scalar = |value: &Value| !matches!(value, Value::List(_) | Value::Map(_));
        let flow =
            |only_scalars| self.style.flow.unwrap_or(only_scalars && self.style.scalars.is_none());
        let text = match value {
            Value::List(items) => {
                self.emit(Event::SequenceStart { flow: flow(items.iter().all(is_scalar)) })?;
                items.iter().try_for_each(|item| self.value(item))?;
                return self.emit(Event::SequenceEnd);
            }
            Value::Map(map) => {
                self.emit(Event::MappingStart { flow: flow(map.values().all(is_scalar)) })?;
                let mut entries: Vec<_> = map.iter().collect();
                if self.style.sort_keys {
                    sort(&mut entries);
                }
                entries.iter().try_for_each(|(key, value)| {
                    self.value(key).and_then(|()| self.value(value))
                })?;
                return self.emit(Event::MappingEnd);
            }
            Value::Str(text) => {
                return self.emit(Event::Scalar {
                    text,
                    tag: tag_of(value),
                    plain: is_plain_text(text),
                    quoted: true,
                });
            }
            Value::Float(number) if !number.is_finite() => {
                float_repr(*number).replace("inf", ".inf").replace("nan", ".nan")
            }
            Value::Float(number) => Some(float_repr(*number))
                .map(|text| if text.contains('.') { text } else { text.replace('e', ".0e") })?,
            other => other.json_key(),
        };
        self.emit(Event::Scalar { text: &text, tag: tag_of(value), plain: true, quoted: false })
    }

    fn emit(&mut self, event: Event<'_>) -> Option<()> {
        let YamlStyle { explicit_start, explicit_end, .. } = *self.style;
        let scalar_style = match self.style.scalars {
            Some('\'') => sys::YAML_SINGLE_QUOTED_SCALAR_STYLE,
            Some('"') => sys::YAML_DOUBLE_QUOTED_SCALAR_STYLE,
            Some('|') => sys::YAML_LITERAL_SCALAR_STYLE,
            Some('>') => sys::YAML_FOLDED_SCALAR_STYLE,
            _ => sys::YAML_PLAIN_SCALAR_STYLE,
        };
        let mut slot = MaybeUninit::uninit();
        let raw = slot.as_mut_ptr();
        // SAFETY: each call copies what it is given, and fills in the event if it succeeds. The
        // emitter is initialised, and takes over the event.
        let emitted = unsafe {
            let filled = match event {
                Event::StreamStart => {
                    sys::yaml_stream_start_event_initialize(raw, sys::YAML_UTF8_ENCODING)
                }
                Event::DocumentStart => sys::yaml_document_start_event_initialize(
                    raw,
                    null_mut(),
                    null_mut(),
                    null_mut(),
                    !explicit_start,
                ),
                Event::Scalar { text, tag, plain, quoted } => {
                    let length = text.len().try_into().ok()?;
                    sys::yaml_scalar_event_initialize(
                        raw,
                        null(),
                        tag.as_ptr().cast(),
                        text.as_ptr(),
                        length,
                        plain,
                        quoted,
                        scalar_style,
                    )
                }
                Event::SequenceStart { flow } => {
                    let style = if flow {
                        sys::YAML_FLOW_SEQUENCE_STYLE
                    } else {
                        sys::YAML_BLOCK_SEQUENCE_STYLE
                    };
                    sys::yaml_sequence_start_event_initialize(
                        raw,
                        null(),
                        LIST_TAG.as_ptr().cast(),
                        true,
                        style,
                    )
                }
                Event::SequenceEnd => sys::yaml_sequence_end_event_initialize(raw),
                Event::MappingStart { flow } => {
                    let style = if flow {
                        sys::YAML_FLOW_MAPPING_STYLE
                    } else {
                        sys::YAML_BLOCK_MAPPING_STYLE
                    };
                    sys::yaml_mapping_start_event_initialize(
                        raw,
                        null(),
                        MAP_TAG.as_ptr().cast(),
                        true,
                        style,
                    )
                }
                Event::MappingEnd => sys::yaml_mapping_end_event_initialize(raw),
                Event::DocumentEnd => sys::yaml_document_end_event_initialize(raw, !explicit_end),
                Event::StreamEnd => sys::yaml_stream_end_event_initialize(raw),
            };
            filled.ok && sys::yaml_emitter_emit(self.raw, raw).ok
        };
        emitted.then_some(())
    }
}

/// Only the canonical style shows tags.
const LIST_TAG: &CStr = c"tag:yaml.org,2002:seq";
const MAP_TAG: &CStr = c"tag:yaml.org,2002:map";

fn tag_of(scalar: &Value) -> &'static CStr {
    match scalar {
        Value::Null => c"tag:yaml.org,2002:null",
        Value::Bool(_) => c"tag:yaml.org,2002:bool",
        Value::Int(_) | Value::Big(_) => c"tag:yaml.org,2002:int",
        Value::Float(_) => c"tag:yaml.org,2002:float",
        Value::Time(_) => c"tag:yaml.org,2002:timestamp",
        _ => c"tag:yaml.org,2002:str",
    }
}

/// Keys of mixed types cannot be compared, and keep their order.
fn sort(entries: &mut [(&Value, &Value)]) {
    if entries.iter().all(|(key, _)| key.as_str().is_some()) {
        entries.sort_by_key(|(key, _)| key.as_str());
    } else if entries
        .iter()
        .all(|(key, _)| matches!(key, Value::Int(_) | Value::Big(_) | Value::Bool(_)))
    {
        entries
            .sort_by_cached_key(|(key, _)| key.as_integer().or_else(|| Some(key.to_int()?.into())));
    }
}

impl Drop for Emitter<'_> {
    fn drop(&mut self) {
        // SAFETY: `raw` came from `Box::into_raw`, is initialised, and is not used again.
        unsafe {
            sys::yaml_emitter_delete(self.raw);
            drop(Box::from_raw(self.raw));
        }
    }
}
