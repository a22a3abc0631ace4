//! Label selectors, and the user's ways to pick objects.

use std::str::FromStr;
use std::sync::LazyLock;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use regex::Regex;
use serde::Deserialize;

use super::objects::{Labels, Meta};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LabelSelector {
    pub match_labels: Labels,
    match_expressions: Vec<Requirement>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
pub struct Requirement {
    key: String,
    operator: Operator,
    #[serde(default)]
    values: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
    // Of node affinity only.
    Gt,
    Lt,
}

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a label selector")]
pub struct SelectorError(String);

impl From<Labels> for LabelSelector {
    fn from(match_labels: Labels) -> Self {
        Self { match_labels, match_expressions: Vec::new() }
    }
}

impl LabelSelector {
    pub fn matches(&self, labels: &Labels) -> bool {
        self.match_labels.iter().all(|(key, value)| labels.get(key) == Some(value))
            && self.match_expressions.iter().all(|requirement| requirement.matches(labels))
    }

    /// The labels that every match has, each with its possible values.
    pub fn equalities(&self) -> impl Iterator<Item = (&str, &[String])> {
        (self.match_labels.iter().map(|(key, value)| (key.as_str(), std::slice::from_ref(value))))
            .chain(self.match_expressions.iter().filter_map(Requirement::equality))
    }
}

/// The part of a URL that asks for the objects with these labels.
pub fn query(labels: &Labels) -> String {
    let pairs: Vec<_> = labels.iter().map(|(key, value)| format!("{key}={value}")).collect();
    format!("labelSelector={}", utf8_percent_encode(&pairs.join(","), NON_ALPHANUMERIC))
}

impl Requirement {
    pub fn matches(&self, labels: &Labels) -> bool {
        self.accepts(labels.get(&self.key))
    }

    pub fn equality(&self) -> Option<(&str, &[String])> {
        (self.operator == Operator::In).then_some((&self.key, &self.values))
    }

    pub fn accepts(&self, value: Option<&String>) -> bool {
        let number = |text: Option<&String>| text?.parse::<i64>().ok();
        let numbers = || number(value).zip(number(self.values.first()));
        let listed = value.is_some_and(|value| self.values.contains(value));
        match self.operator {
            Operator::In => listed,
            Operator::NotIn => !listed,
            Operator::Exists => value.is_some(),
            Operator::DoesNotExist => value.is_none(),
            Operator::Gt => numbers().is_some_and(|(own, bound)| own > bound),
            Operator::Lt => numbers().is_some_and(|(own, bound)| own < bound),
        }
    }
}

/// One requirement, and the comma or the end after it.
static REQUIREMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?x)^\s* (?: !\s*(?<absent>[\w./-]+) | (?<key>[\w./-]+)
            (?: \s*(?<sign>==?|!=)\s*(?<value>[\w.-]*)
              | \s+(?<word>in|notin)\s*\((?<values>[\w.,\s-]*)\) )? ) \s*(?:,|$)",
    )
    .expect("the pattern is valid")
});

/// Reads kubectl's syntax: `a=b,c!=d,e in (f,g),h,!i`.
impl FromStr for LabelSelector {
    type Err = SelectorError;

    fn from_str(text: &str) -> Result<Self, SelectorError> {
        let mut selector = Self::default();
        let mut rest = text;
        while !rest.is_empty() || selector.match_expressions.is_empty() {
            let found = REQUIREMENT.captures(rest).ok_or_else(|| SelectorError(text.into()))?;
            let either = |a, b| found.name(a).or(found.name(b)).map_or("", |part| part.as_str());
            let operator = match either("sign", "word") {
                "" if found.name("absent").is_some() => Operator::DoesNotExist,
                "" => Operator::Exists,
                "!=" | "notin" => Operator::NotIn,
                _ => Operator::In,
            };
            let values = either("value", "values").split(',').map(|v| v.trim().into()).collect();
            let key = either("absent", "key").into();
            selector.match_expressions.push(Requirement { key, operator, values });
            rest = &rest[found.get_match().end()..];
        }
        Ok(selector)
    }
}

/// Picks the objects that have all of what is given.
#[derive(Clone, Debug, Default)]
pub struct Choice {
    pub kind: Option<String>,
    pub namespace: Option<String>,
    pub name: Option<String>,
    pub labels: Option<LabelSelector>,
}

/// Picks the objects that any of its choices picks.
#[derive(Clone, Debug, Default)]
pub struct Selection(pub Vec<Choice>);

impl Selection {
    pub fn everything() -> Self {
        Self(vec![Choice::default()])
    }

    pub fn and(&self, more: &Self) -> Self {
        Self([&self.0[..], &more.0].concat())
    }

    /// Whether it picks by this name alone, which can be told without the object.
    pub fn names(&self, name: &str) -> bool {
        self.0.iter().any(|choice| choice.labels.is_none() && choice.name.as_deref() == Some(name))
    }

    pub fn includes(&self, kind: &str, object: &Meta) -> bool {
        self.0.iter().any(|choice| {
            choice.kind.as_ref().is_none_or(|wanted| wanted.eq_ignore_ascii_case(kind))
                && choice.namespace.as_ref().is_none_or(|wanted| *wanted == object.namespace)
                && choice.name.as_ref().is_none_or(|wanted| *wanted == object.name)
                && choice.labels.as_ref().is_none_or(|wanted| wanted.matches(&object.labels))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_kubectl_syntax() {
        let labels = Labels::from([("app".into(), "web".into()), ("a.io/b".into(), String::new())]);
        for (text, expected) in [
            ("app=web", true),
            ("app == web, a.io/b", true),
            ("app in (db, web),!tier", true),
            ("tier!=front,a.io/b=", true),
            ("app notin (web)", false),
            ("app=web,tier", false),
        ] {
            assert_eq!(text.parse::<LabelSelector>().unwrap().matches(&labels), expected, "{text}");
        }
        for text in ["", "app web", "app in web", "=web"] {
            assert!(text.parse::<LabelSelector>().is_err(), "{text}");
        }
    }
}
