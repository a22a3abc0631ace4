//! Turns events into text.

use std::borrow::Cow;
use std::ffi::{CStr, c_void};
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ptr::{null, null_mut};

use libyaml_rs as sys;

/// The options of PyYAML's `yaml.dump`.
pub struct Style {
    pub indent: i32,
    /// Lines are folded at this column, or never if it is negative.
    pub width: i32,
    /// `None` means flow style for the collections that hold only scalars.
    pub flow: Option<bool>,
    /// The indicator of the style for all scalars, such as `"` or `|`.
    pub scalars: Option<char>,
    pub sort_keys: bool,
    pub allow_unicode: bool,
    pub canonical: bool,
    pub explicit_start: bool,
    pub explicit_end: bool,
}

impl Style {
    /// Sorted keys, and no folded lines.
    pub const BLOCK: Self = Self {
        indent: 2,
        width: -1,
        flow: Some(false),
        scalars: None,
        sort_keys: true,
        allow_unicode: true,
        canonical: false,
        explicit_start: false,
        explicit_end: false,
    };
}

pub enum Event<'a> {
    StreamStart,
    DocumentStart { explicit: bool },
    Scalar(Scalar<'a>),
    SequenceStart { flow: bool },
    SequenceEnd,
    MappingStart { flow: bool },
    MappingEnd,
    DocumentEnd { explicit: bool },
    StreamEnd,
}

pub struct Scalar<'a> {
    pub text: Cow<'a, str>,
    /// Written if neither `plain` nor `quoted` is set, and in the canonical style.
    pub tag: &'static CStr,
    /// Whether the text is read back as the right type without quotes.
    pub plain: bool,
    /// Whether it is read back as the right type with quotes.
    pub quoted: bool,
    /// The preferred style, such as `"` or `|`. libyaml takes another if this cannot hold the text.
    pub indicator: Option<char>,
}

pub struct Emitter<'buffer> {
    raw: *mut sys::yaml_emitter_t,
    buffer: PhantomData<&'buffer mut Vec<u8>>,
}

unsafe fn append(buffer: *mut c_void, bytes: *mut u8, length: u64) -> i32 {
    let length = length.try_into().unwrap_or_default();
    // SAFETY: `buffer` is the vector given to `Emitter::new`, and libyaml passes its own bytes.
    unsafe { (*buffer.cast::<Vec<u8>>()).extend(std::slice::from_raw_parts(bytes, length)) };
    1
}

impl<'buffer> Emitter<'buffer> {
    pub fn new(buffer: &'buffer mut Vec<u8>, style: &Style) -> Self {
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
        Self { raw, buffer: PhantomData }
    }

    /// `None` if libyaml refuses the event, as it does a scalar of 2 GiB.
    pub fn emit(&mut self, event: Event<'_>) -> Option<()> {
        let mut slot = MaybeUninit::uninit();
        let raw = slot.as_mut_ptr();
        // SAFETY: each call copies what it is given, and fills in the event if it succeeds. The
        // emitter is initialised, and takes over the event.
        let emitted = unsafe {
            let filled = match event {
                Event::StreamStart => {
                    sys::yaml_stream_start_event_initialize(raw, sys::YAML_UTF8_ENCODING)
                }
                Event::DocumentStart { explicit } => sys::yaml_document_start_event_initialize(
                    raw,
                    null_mut(),
                    null_mut(),
                    null_mut(),
                    !explicit,
                ),
                Event::Scalar(Scalar { text, tag, plain, quoted, indicator }) => {
                    let length = text.len().try_into().ok()?;
                    sys::yaml_scalar_event_initialize(
                        raw,
                        null(),
                        tag.as_ptr().cast(),
                        text.as_ptr(),
                        length,
                        plain,
                        quoted,
                        scalar_style(indicator),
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
                Event::DocumentEnd { explicit } => {
                    sys::yaml_document_end_event_initialize(raw, !explicit)
                }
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

fn scalar_style(indicator: Option<char>) -> sys::yaml_scalar_style_t {
    match indicator {
        Some('\'') => sys::YAML_SINGLE_QUOTED_SCALAR_STYLE,
        Some('"') => sys::YAML_DOUBLE_QUOTED_SCALAR_STYLE,
        Some('|') => sys::YAML_LITERAL_SCALAR_STYLE,
        Some('>') => sys::YAML_FOLDED_SCALAR_STYLE,
        _ => sys::YAML_PLAIN_SCALAR_STYLE,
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
