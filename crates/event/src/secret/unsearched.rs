//! The part of a value that is left to search for secrets, if an earlier one was searched in the same
//! way. A list that grows item by item would otherwise be searched whole each time.

use refit_value::{Map, Value, identical_ends};

use super::values::deciding_keys;

/// An item may be secret because of the one before it. One more keeps the part from looking like a
/// pair of a name and a value.
const NEIGHBOURS: usize = 2;

/// What is new in `value`, with all that it takes to judge that.
pub fn part(value: &Value, searched: &Value) -> Option<Value> {
    match (value, searched) {
        _ if value.is_identical(searched) => None,
        (Value::List(items), Value::List(searched)) => Some(of_list(items, searched)),
        (Value::Map(map), Value::Map(searched)) => Some(of_map(map, searched).into()),
        _ => Some(value.clone()),
    }
}

fn of_list(items: &[Value], searched: &[Value]) -> Value {
    let (front, back) = identical_ends(items, searched);
    // Removing an item may make the rest of the list the words of a command.
    let back = if front + back == searched.len() { back } else { 0 };
    let start = front.min(items.len().saturating_sub(1)).saturating_sub(NEIGHBOURS);
    items[start..items.len() - back.saturating_sub(NEIGHBOURS)].iter().collect()
}

fn of_map(map: &Map, searched: &Map) -> Map {
    let mut left = Map::new();
    for key in deciding_keys() {
        match (map.get(key), searched.get(key)) {
            (None, None) => {}
            (Some(now), Some(then)) if now.is_identical(then) => left.set(key, now),
            _ => return map.clone(),
        }
    }
    for (index, (key, value)) in map.iter().enumerate() {
        let in_place = searched.get_index(index).filter(|(other, _)| other.is_identical(key));
        let new = match in_place.map(|(_, earlier)| earlier).or_else(|| searched.get(key)) {
            Some(earlier) => part(value, earlier),
            None => Some(value.clone()),
        };
        if let Some(new) = new {
            left.set(key, new);
        }
    }
    left
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::secret::values::in_variable;

    fn json(text: &str) -> Value {
        Value::from_json(text).unwrap()
    }

    #[test]
    fn only_the_end_of_a_grown_list_is_left() {
        let left = part(&json(r#"{"a":[1,2,3,4,5],"b":1}"#), &json(r#"{"a":[1,2,3,4],"b":1}"#));
        assert_eq!(left, Some(json(r#"{"a":[3,4,5]}"#)));
    }

    #[test]
    fn a_secret_is_found_whatever_has_made_it_one() {
        for (searched, value) in [
            (r#"["a","b","c","--password"]"#, r#"["a","b","c","--password","hunter22"]"#),
            (r#"["hunter22","a","b","c"]"#, r#"["--password","hunter22","a","b","c"]"#),
            (
                r#"[1,"a","b","c","--password","hunter22"]"#,
                r#"["a","b","c","--password","hunter22"]"#,
            ),
            (r#"["password","hunter22","a"]"#, r#"["password","hunter22"]"#),
            (r#"{"name":"DB_PASSWORD"}"#, r#"{"name":"DB_PASSWORD","value":"hunter22"}"#),
            (r#"{"value":"hunter22"}"#, r#"{"value":"hunter22","name":"DB_PASSWORD"}"#),
            (r#"{"password":["a","b","c"]}"#, r#"{"password":["a","b","c","hunter22"]}"#),
        ] {
            let secret = "hunter22".to_owned();
            assert!(!in_variable("it", &json(searched)).contains(&secret), "{searched}");
            let left = part(&json(value), &json(searched)).unwrap();
            assert!(in_variable("it", &left).contains(&secret), "{value}");
        }
    }
}
