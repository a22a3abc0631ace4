//! Kubernetes' rules for names and labels, and its `$(NAME)` references.

use std::sync::LazyLock;

use regex::{Captures, Regex};

pub const VALUE_RULE: &str =
    "up to 63 letters, digits and - _ . that begin and end with a letter or digit";

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is fixed")
}

static NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$"));
static VALUE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^([a-zA-Z0-9]([a-zA-Z0-9_.-]{0,61}[a-zA-Z0-9])?)?$"));
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$\$|\$\(([^)]*)\)"));

pub fn is_name(text: &str) -> bool {
    NAME.is_match(text)
}

pub fn is_value(text: &str) -> bool {
    VALUE.is_match(text)
}

pub fn is_key(text: &str) -> bool {
    let (prefix, name) = text.split_once('/').unwrap_or(("none", text));
    is_name(prefix) && !name.is_empty() && is_value(name)
}

/// Replaces each `$(NAME)` that is known, and `$$` with `$`.
pub fn expand(text: &str, mut value_of: impl FnMut(&str) -> Option<String>) -> String {
    let replace = |found: &Captures<'_>| match found.get(1) {
        Some(name) => value_of(name.as_str()).unwrap_or_else(|| found[0].to_owned()),
        None => "$".to_owned(),
    };
    REFERENCE.replace_all(text, replace).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expands_as_the_kubelet_does() {
        let expanded =
            expand("$(A) $$(A) $(date) $A $$$(A) $(", |name| (name == "A").then(|| "1".to_owned()));
        assert_eq!(expanded, "1 $(A) $(date) $A $1 $(");
    }
}
