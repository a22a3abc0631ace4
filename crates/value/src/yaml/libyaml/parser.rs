//! Turns text into events.

use std::ffi::CStr;
use std::marker::PhantomData;
use std::mem::MaybeUninit;

use libyaml_rs as sys;

pub struct Event {
    pub token: Token,
    pub anchor: Option<String>,
    pub tag: Option<String>,
    pub mark: Mark,
}

pub enum Token {
    Scalar {
        text: String,
        plain: bool,
    },
    Alias(String),
    ListStart,
    MapStart,
    /// The end of a list or a map.
    End,
    /// The start of the stream, or either edge of a document.
    Boundary,
    StreamEnd,
}

/// Both count from 1.
#[derive(Clone, Copy)]
pub struct Mark {
    pub line: usize,
    pub column: usize,
}

pub struct Error {
    pub problem: String,
    pub mark: Mark,
    /// What was being read, and where that began.
    pub context: Option<(String, Mark)>,
    /// The byte at fault, when the text holds a character that YAML forbids.
    pub offset: Option<usize>,
}

pub struct Parser<'text> {
    /// Points to itself, so it lives on the heap and is only reached through this pointer.
    raw: *mut sys::yaml_parser_t,
    text: PhantomData<&'text str>,
}

impl<'text> Parser<'text> {
    pub fn new(text: &'text str) -> Self {
        let raw = Box::into_raw(Box::<sys::yaml_parser_t>::new_uninit()).cast();
        // SAFETY: `raw` is a live allocation of the right type, and `text` outlives the parser.
        // Initialising cannot fail: the library aborts if memory runs out.
        unsafe {
            let _ = sys::yaml_parser_initialize(raw);
            sys::yaml_parser_set_input_string(raw, text.as_ptr(), text.len() as u64);
        }
        Self { raw, text: PhantomData }
    }

    pub fn next_event(&mut self) -> Result<Event, Error> {
        let mut raw = MaybeUninit::uninit();
        // SAFETY: the parser is initialised, and a successful call fills in the event, which is
        // copied before it is freed.
        unsafe {
            if !sys::yaml_parser_parse(self.raw, raw.as_mut_ptr()).ok {
                return Err(copy_error(&*self.raw));
            }
            let event = copy_event(raw.assume_init_ref());
            sys::yaml_event_delete(raw.as_mut_ptr());
            Ok(event)
        }
    }
}

impl Drop for Parser<'_> {
    fn drop(&mut self) {
        // SAFETY: `raw` came from `Box::into_raw`, is initialised, and is not used again.
        unsafe {
            sys::yaml_parser_delete(self.raw);
            drop(Box::from_raw(self.raw));
        }
    }
}

/// # Safety
/// `event` must be as the parser filled it in, so that its type names the live field of the union.
unsafe fn copy_event(event: &sys::yaml_event_t) -> Event {
    let none = std::ptr::null_mut();
    // SAFETY: each arm reads the field that belongs to the event's type.
    unsafe {
        let data = &event.data;
        let (token, anchor, tag) = match event.type_ {
            sys::YAML_SCALAR_EVENT => {
                let scalar = &data.scalar;
                let length = usize::try_from(scalar.length).unwrap_or_default();
                let bytes = std::slice::from_raw_parts(scalar.value, length);
                let text = String::from_utf8_lossy(bytes).into_owned();
                let plain = scalar.style == sys::YAML_PLAIN_SCALAR_STYLE;
                (Token::Scalar { text, plain }, scalar.anchor, scalar.tag)
            }
            sys::YAML_ALIAS_EVENT => {
                (Token::Alias(copy_text(data.alias.anchor).unwrap_or_default()), none, none)
            }
            sys::YAML_SEQUENCE_START_EVENT => {
                (Token::ListStart, data.sequence_start.anchor, data.sequence_start.tag)
            }
            sys::YAML_MAPPING_START_EVENT => {
                (Token::MapStart, data.mapping_start.anchor, data.mapping_start.tag)
            }
            sys::YAML_SEQUENCE_END_EVENT | sys::YAML_MAPPING_END_EVENT => (Token::End, none, none),
            sys::YAML_STREAM_END_EVENT | sys::YAML_NO_EVENT => (Token::StreamEnd, none, none),
            _ => (Token::Boundary, none, none),
        };
        Event {
            token,
            anchor: copy_text(anchor),
            tag: copy_text(tag),
            mark: mark(event.start_mark),
        }
    }
}

fn copy_error(parser: &sys::yaml_parser_t) -> Error {
    // SAFETY: libyaml leaves both null, or points them at constant C strings.
    let (problem, context) =
        unsafe { (copy_text(parser.problem.cast()), copy_text(parser.context.cast())) };
    Error {
        problem: problem.unwrap_or_default(),
        mark: mark(parser.problem_mark),
        context: context.map(|context| (context, mark(parser.context_mark))),
        offset: usize::try_from(parser.problem_offset)
            .ok()
            .filter(|_| parser.error == sys::YAML_READER_ERROR),
    }
}

/// # Safety
/// `text` must be null or a C string.
unsafe fn copy_text(text: *const u8) -> Option<String> {
    // SAFETY: the caller's promise.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text.cast()) }.to_string_lossy().into_owned())
}

fn mark(mark: sys::yaml_mark_t) -> Mark {
    let from_one = |count| usize::try_from(count).map_or(usize::MAX, |count: usize| count + 1);
    Mark { line: from_one(mark.line), column: from_one(mark.column) }
}
