//! JSON has only text for keys, so a dict with others travels as a list of pairs.

use refit_value::map;
use refit_value::{Map, Value};

const PAIRS: &str = "__refit_pairs__";

pub fn encode(value: &Value) -> Value {
    match value {
        Value::List(items) => items.iter().map(encode).collect(),
        Value::Map(map) => {
            let entries = map.iter().map(|(key, item)| (key.clone(), encode(item)));
            if map.keys().all(|key| key.as_str().is_some_and(|name| name != PAIRS)) {
                return entries.collect::<Map>().into();
            }
            map! { PAIRS => entries.map(|(key, item)| vec![key, item]).collect::<Value>() }.into()
        }
        other => other.clone(),
    }
}

pub fn decode(value: &Value) -> Value {
    let entry = |pair: &Value| match pair.as_list()? {
        [key, item] => Some((key.clone(), decode(item))),
        _ => None,
    };
    match (value, value.get(PAIRS)) {
        (_, Some(pairs)) => pairs.one_or_many().iter().filter_map(entry).collect::<Map>().into(),
        (Value::List(items), _) => items.iter().map(decode).collect(),
        (Value::Map(map), _) => {
            map.iter().map(|(key, item)| (key, decode(item))).collect::<Map>().into()
        }
        (other, _) => other.clone(),
    }
}
