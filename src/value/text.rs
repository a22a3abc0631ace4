use std::borrow::Borrow;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

/// A shared string.
#[derive(Clone, Default)]
pub struct Text {
    text: Arc<str>,
    kind: Kind,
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
        Self { text: text.into(), kind: Kind::Verbatim }
    }

    /// The content of a `!vault` string. It is verbatim too.
    pub fn decrypted(text: impl Into<Arc<str>>) -> Self {
        Self { text: text.into(), kind: Kind::Decrypted }
    }

    pub fn is_decrypted(&self) -> bool {
        self.kind == Kind::Decrypted
    }

    pub fn is_verbatim(&self) -> bool {
        self.kind != Kind::Plain
    }

    pub fn as_str(&self) -> &str {
        &self.text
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
        Self { text: text.into(), kind: Kind::Plain }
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
        &self.text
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
        self.text == other.text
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
