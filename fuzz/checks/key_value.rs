use refit_playbook::{FREE_FORM, parse_key_values};
use refit_value::{Map, Value};

/// A command line without options comes back whole, and so does any value that was escaped.
pub fn key_value(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let as_command = parse_key_values(&text, true, None);
    assert!(as_command.is_ok() || parse_key_values(&text, false, None).is_err());
    // Ansible joins continued lines, drops an indent of one space, and unescapes a lone `=`.
    let is_rewritten = text.split([' ', '\n']).any(|word| word == "\\" || word.starts_with('='))
        || text.split('\n').any(|line| line.starts_with(' ') && !line.starts_with("  "))
        || ["\\=", "\\x5", "\\u", "\\U"].iter().any(|escape| text.contains(escape));
    if let Ok(arguments) = as_command
        && arguments.keys().all(|key| key.as_str() == Some(FREE_FORM))
        && !is_rewritten
        && !text.trim().is_empty()
    {
        assert_eq!(arguments.get(FREE_FORM).and_then(Value::as_str), Some(&*text));
    }

    let values = text.split(',').enumerate();
    let pairs: Map = values.map(|(index, value)| (format!("key{index}"), value)).collect();
    let spell = |(key, value): (&str, &Value)| format!("{key}=\"{}\"", escaped(&value.to_string()));
    let line = pairs.named().map(spell).collect::<Vec<_>>().join(" ");
    assert_eq!(parse_key_values(&line, false, None).unwrap(), pairs, "{line}");
}

fn escaped(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' | '{' => format!("\\x{:02x}", u32::from(c)),
        _ => c.to_string(),
    };
    text.chars().map(escape).collect()
}
