use refit_value::Value;
use refit_value::source::{Diagnostic, Source};
use refit_value::yaml::{dump, load, load_all_data};

use super::{assert_points_into, with_crlf};

/// What is read survives being written and read again, and what is read as data is no template.
pub fn yaml(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    for document in load_all_data(&text).unwrap_or_default() {
        assert!(!holds(&document, |value| matches!(value, Value::Template(_))), "{document:?}");
    }
    let read = value_of(&text);
    if let Some(windows) = with_crlf(&text) {
        assert_eq!(read.as_ref().ok(), value_of(&windows).as_ref().ok());
    }
    let value = match read {
        Ok(value) => value,
        Err(refusal) => {
            assert!(refusal.position.is_some(), "{refusal:#}");
            return assert_points_into(&refusal, &text);
        }
    };
    let written = dump(&value);
    let again = value_of(&written).unwrap_or_else(|refusal| panic!("{refusal:#}"));
    assert_eq!(again, value, "{written}");
    assert_eq!(again.needs_rendering(), value.needs_rendering(), "{written}");
}

fn value_of(text: &str) -> Result<Value, Diagnostic> {
    load(&Source::new("input.yml", text), &mut Vec::new()).map(|node| node.to_value())
}

fn holds(value: &Value, is_sought: fn(&Value) -> bool) -> bool {
    match value {
        Value::List(items) => items.iter().any(|item| holds(item, is_sought)),
        Value::Map(map) => map.iter().any(|(key, item)| is_sought(key) || holds(item, is_sought)),
        scalar => is_sought(scalar),
    }
}
