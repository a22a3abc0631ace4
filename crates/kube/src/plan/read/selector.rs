//! Label selectors and tolerations.

use super::field::{Field, Read};
use crate::plan::labels;
use crate::plan::spec::{Selector, Toleration};
use crate::selector::LabelSelector;

const KEY_RULE: &str = "a label's key, such as example.com/role";

pub fn read(field: &Field<'_>) -> Read<Selector> {
    field.allow("matchLabels matchExpressions")?;
    let mut parts = Vec::new();
    for (key, field) in labels(field, "matchLabels")? {
        parts.push(format!("{key}={}", value(&field)?));
    }
    parts.extend(field.each("matchExpressions", requirement)?);
    let text = parts.join(",");
    let labels = match text.as_str() {
        "" => LabelSelector::default(),
        text => text.parse().map_err(|error| field.error(format!("cannot be used: {error}")))?,
    };
    Ok(Selector { text, labels, position: field.position.clone() })
}

/// The entries of a map whose keys are those of labels.
pub fn labels<'a>(parent: &Field<'a>, name: &str) -> Read<Vec<(String, Field<'a>)>> {
    let entries = parent.or_default(name, Field::entries)?;
    match entries.iter().find(|(key, _)| !labels::is_key(key)) {
        Some((_, field)) => Err(field.error(format!("is not {KEY_RULE}"))),
        None => Ok(entries),
    }
}

fn value(field: &Field<'_>) -> Read<String> {
    field.checked(labels::is_value, labels::VALUE_RULE)
}

fn requirement(field: &Field<'_>) -> Read<String> {
    field.allow("key operator values")?;
    let key = field.require("key")?.checked(labels::is_key, KEY_RULE)?;
    let operator = field.require("operator")?.one_of(&["In", "NotIn", "Exists", "DoesNotExist"])?;
    let values = field.each("values", value)?;
    match (operator.as_str(), values.is_empty()) {
        ("Exists", true) => Ok(key),
        ("DoesNotExist", true) => Ok(format!("!{key}")),
        ("In" | "NotIn", false) => {
            Ok(format!("{key} {} ({})", operator.to_lowercase(), values.join(",")))
        }
        (_, true) => Err(field.error(format!("needs `values` with {operator}"))),
        (_, false) => Err(field.error(format!("takes no `values` with {operator}"))),
    }
}

pub fn toleration(field: &Field<'_>) -> Read<Toleration> {
    field.allow("key operator value effect tolerationSeconds")?;
    if let Some(seconds) = field.get("tolerationSeconds") {
        seconds.warn("has no effect: there is no pod to evict");
    }
    let word = |name, words: &[&str]| {
        let given = field.get(name).filter(|it| it.text().ok().is_none_or(|text| !text.is_empty()));
        given.map_or(Ok(String::new()), |it| it.one_of(words))
    };
    let key = field.or_default("key", Field::text)?;
    let takes_any = word("operator", &["Equal", "Exists"])? == "Exists";
    if key.is_empty() && !takes_any {
        return Err(field.error("needs a `key`, or `operator: Exists` to tolerate every taint"));
    }
    Ok(Toleration {
        key,
        value: Some(field.or_default("value", Field::text)?).filter(|_| !takes_any),
        effect: word("effect", &["NoSchedule", "PreferNoSchedule", "NoExecute"])?,
    })
}
