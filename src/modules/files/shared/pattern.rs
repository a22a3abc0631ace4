//! Regular expressions as parameters.

use crate::modules::{Failure, FromParam, ParamKind};
use crate::template::regex::{Flags, Pattern, RegexError, compile, escape};
use crate::value::Value;

impl FromParam for Pattern {
    const KIND: ParamKind = ParamKind::Other("a valid regular expression");

    fn from_param(value: &Value) -> Option<Self> {
        compile(&value.to_string(), Flags::NONE).ok()
    }
}

impl From<RegexError> for Failure {
    fn from(error: RegexError) -> Self {
        Self::new(error.to_string())
    }
}

/// A shell pattern, as a regular expression for a whole name.
pub fn compile_glob(glob: &str) -> Result<Pattern, RegexError> {
    let (mut pattern, mut rest) = (String::from("^"), glob);
    while let Some(first) = rest.chars().next() {
        rest = &rest[first.len_utf8()..];
        match (first, rest.split_once(']')) {
            ('*', _) => pattern.push_str(".*"),
            ('?', _) => pattern.push('.'),
            ('[', Some((class, after))) if !matches!(class, "" | "!") => {
                let (opening, members) =
                    class.strip_prefix('!').map_or(("[", class), |m| ("[^", m));
                pattern.extend([opening, &members.replace('\\', r"\\").replace('^', r"\^"), "]"]);
                rest = after;
            }
            _ => pattern.push_str(&escape(&first.to_string())),
        }
    }
    compile(&(pattern + r"\Z"), Flags { dot_all: true, ..Flags::NONE })
}
