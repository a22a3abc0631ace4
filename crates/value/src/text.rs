use std::borrow::Borrow;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

/// A shared string.
#[derive(Clone, Default)]
pub struct Text {
    content: Arc<str>,
    kind: Kind,
    is_trusted: bool,
    class: Class,
}

/// The Python type that text has while a template runs.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Class {
    #[default]
    Str,
    /// Safe in HTML, so not to be escaped again.
    Markup,
    /// What [`super::bytes::to_text`] gives.
    Bytes,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Kind {
    #[default]
    Plain,
    Verbatim,
    Decrypted,
}

impl Text {
    /// Text that stays text even if it looks like a list or dict, as `to_json` and `string` give.
    pub fn verbatim(text: impl Into<Arc<str>>) -> Self {
        Self { content: text.into(), kind: Kind::Verbatim, is_trusted: false, class: Class::Str }
    }

    /// The content of a `!vault` string. It is verbatim too.
    pub fn decrypted(text: impl Into<Arc<str>>) -> Self {
        Self { content: text.into(), kind: Kind::Decrypted, is_trusted: true, class: Class::Str }
    }

    /// Whether all of it is the user's own writing, so that it may be read as an expression.
    pub fn is_trusted(&self) -> bool {
        self.is_trusted
    }

    pub fn trusted_if(self, is_trusted: bool) -> Self {
        Self { is_trusted, ..self }
    }

    /// A name from the inventory. A host may have supplied it, so only a plain one is trusted.
    pub fn trusted_if_plain_name(self) -> Self {
        let is_plain =
            self.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte));
        self.trusted_if(is_plain)
    }

    pub fn class(&self) -> Class {
        self.class
    }

    pub fn of_class(self, class: Class) -> Self {
        Self { class, ..self }
    }

    pub fn is_decrypted(&self) -> bool {
        self.kind == Kind::Decrypted
    }

    pub fn is_verbatim(&self) -> bool {
        self.kind != Kind::Plain
    }

    pub fn as_str(&self) -> &str {
        &self.content
    }

    /// Other text with the same marks.
    pub fn with_content(&self, content: &str) -> Self {
        Self { content: content.into(), ..*self }
    }

    pub(super) fn is_identical(&self, other: &Self) -> bool {
        let marks = |text: &Self| (text.kind, text.is_trusted, text.class);
        marks(self) == marks(other)
            && (Arc::ptr_eq(&self.content, &other.content) || self.content == other.content)
    }
}

/// Whether Jinja would find anything to evaluate in `text`.
pub fn has_template_syntax(text: &str) -> bool {
    let bytes = text.as_bytes();
    text.starts_with("#jinja2:")
        || memchr::memchr_iter(b'{', bytes)
            .any(|at| matches!(bytes.get(at + 1), Some(b'{' | b'%' | b'#')))
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self { content: text.into(), kind: Kind::Plain, is_trusted: false, class: Class::Str }
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.content
    }
}

impl AsRef<str> for Text {
    fn as_ref(&self) -> &str {
        self
    }
}

impl Borrow<str> for Text {
    fn borrow(&self) -> &str {
        self
    }
}

impl PartialEq for Text {
    fn eq(&self, other: &Self) -> bool {
        self.content == other.content
    }
}

impl Eq for Text {}

impl Hash for Text {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.as_str().hash(state);
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self)
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}
