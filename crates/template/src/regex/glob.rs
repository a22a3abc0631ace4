use super::{Flags, Pattern, RegexError, compile, escape};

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
