//! The secrets in variables, arguments and results. Nothing is evaluated to find them.

use refit_value::source::{describes_secret, is_secret_name};
use refit_value::{Map, Value};

use super::{looks, shapes};

/// Shorter numbers are ports, sizes and years, which the rest of the output is full of.
const SMALLEST_SECRET_NUMBER: u64 = 100_000;
/// Above this, the output of a `no_log` task is no credential, and only shapes are looked for in it.
const LONGEST_HIDDEN_OUTPUT: usize = 1 << 20;
/// How much of one value is searched for shapes. Whatever is shown is searched in full anyway.
const MOST_SEARCHED: usize = 2 << 20;
/// What every result has, and what would be masked in every other.
const RESULT_DETAILS: [&str; 6] = ["start", "end", "delta", "checksum", "md5sum", "msg"];

const NAMES_OF_VALUES: [&str; 6] = ["name", "key", "option", "setting", "variable", "parameter"];

/// The other keys of a dict that [`Search`] consults to judge the rest of its entries.
const TELLING_KEYS: [&str; 6] = ["version", "source", "kind", "changed", "rc", "stdout"];

/// The keys whose entries decide which of their neighbours are secret.
pub(super) fn deciding_keys() -> impl Iterator<Item = &'static str> {
    NAMES_OF_VALUES.into_iter().chain(TELLING_KEYS)
}

/// How much of a value is secret.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Secrecy {
    /// What a name or a shape gives away.
    Named,
    /// Also what looks like a credential.
    Likely,
    Whole,
}

/// In a variable or an argument: all that lies under a secret name, or has a secret's shape.
pub fn in_variable(name: &str, value: &Value) -> Vec<String> {
    Search::of(Secrecy::Whole, |search| search.entry(name, value, Secrecy::Named))
}

/// In what a host or a service returned. There, `secret` or `token` often names a structure of settings.
pub fn in_data(value: &Value) -> Vec<String> {
    Search::of(Secrecy::Likely, |search| search.value(value, Secrecy::Named))
}

pub fn in_registered(name: &str, result: &Map) -> Vec<String> {
    if is_secret_name(name) {
        Search::of(Secrecy::Whole, |search| search.fetched(result))
    } else {
        Search::of(Secrecy::Likely, |search| search.map(result, Secrecy::Named))
    }
}

/// In what a vault held. Its ordinary values are no secrets.
pub fn in_vault(name: &str, value: &Value) -> Vec<String> {
    Search::of(Secrecy::Whole, |search| search.entry(name, value, Secrecy::Likely))
}

/// In a value that is declared secret, such as a `no_log` parameter.
pub fn in_hidden(value: &Value) -> Vec<String> {
    Search::of(Secrecy::Whole, |search| search.value(value, Secrecy::Whole))
}

/// In what a `no_log` task set. A variable is secret whatever its name says.
pub fn in_hidden_variables(variables: &Value) -> Vec<String> {
    variables.as_map().into_iter().flat_map(|it| it.values()).flat_map(in_hidden).collect()
}

/// In what a `no_log` task registered: its output, and whatever else looks like a credential.
pub fn in_hidden_result(result: &Map) -> Vec<String> {
    Search::of(Secrecy::Likely, |search| {
        for (key, value) in result.named().filter(|(key, _)| !RESULT_DETAILS.contains(key)) {
            match (key, value) {
                ("stdout" | "stderr" | "content", Value::Str(text)) => search.hidden_output(text),
                ("stdout_lines" | "stderr_lines" | "ansible_facts", _) => {}
                ("cmd", Value::Str(line)) => {
                    line.split_whitespace().for_each(|word| search.text(word, Secrecy::Likely));
                }
                ("cmd", words) => search.value(words, Secrecy::Likely),
                _ if describes_secret(key) => search.value(value, Secrecy::Named),
                _ => search.entry(key, value, Secrecy::Likely),
            }
        }
        slurped(result).iter().for_each(|text| search.hidden_output(text));
    })
}

/// In the words of a command, before they are quoted.
pub fn in_words(words: &[String]) -> Vec<String> {
    Search::of(Secrecy::Whole, |search| search.words(words.iter().map(String::as_str)))
}

struct Search {
    found: Vec<String>,
    /// For the entries of a map that has a secret name.
    in_named_map: Secrecy,
    bytes_left: usize,
}

impl Search {
    fn of(in_named_map: Secrecy, work: impl FnOnce(&mut Self)) -> Vec<String> {
        let mut search = Self { found: Vec::new(), in_named_map, bytes_left: MOST_SEARCHED };
        work(&mut search);
        search.found
    }

    fn entry(&mut self, name: &str, value: &Value, secrecy: Secrecy) {
        let is_named = match value {
            Value::Null | Value::Bool(_) => return,
            Value::Str(text) => is_secret_name(name) || looks::is_secret_under(name, text),
            _ => is_secret_name(name),
        };
        match value {
            Value::Map(map) if is_named && is_result(map) => self.fetched(map),
            _ if is_named => self.value(value, Secrecy::Whole),
            _ if secrecy == Secrecy::Whole && describes_secret(name) => {
                let is_random = value.as_str().is_some_and(looks::is_random);
                self.value(value, if is_random { Secrecy::Likely } else { Secrecy::Named });
            }
            _ => self.value(value, secrecy),
        }
    }

    fn value(&mut self, value: &Value, secrecy: Secrecy) {
        match value {
            Value::Str(text) => self.text(text, secrecy),
            Value::Int(number) if number.unsigned_abs() >= SMALLEST_SECRET_NUMBER => {
                self.found.extend((secrecy > Secrecy::Named).then(|| number.to_string()));
            }
            Value::Big(number) => {
                self.found.extend((secrecy > Secrecy::Named).then(|| number.to_string()));
            }
            Value::Int(_) | Value::Float(_) if secrecy == Secrecy::Whole => {
                self.found.push(value.to_string());
            }
            Value::List(items) => {
                self.words(items.iter().map_while(|item| match item {
                    Value::Str(word) => Some(word.as_str()),
                    _ => None,
                }));
                if let [Value::Str(name), Value::Str(value)] = &items[..]
                    && !name.contains(' ')
                    && is_secret_name(name)
                    && !looks::is_ordinary(value)
                {
                    self.text(value, Secrecy::Likely);
                }
                items.iter().for_each(|item| self.value(item, secrecy));
            }
            Value::Map(map) => self.map(map, secrecy),
            _ => {}
        }
    }

    fn map(&mut self, map: &Map, mut secrecy: Secrecy) {
        if secrecy == Secrecy::Whole {
            // The facts of the package `passwd`, or of the service `systemd-ask-password`.
            let is_record = map.contains_key("name")
                && (map.contains_key("version") || map.contains_key("source"));
            secrecy = if is_record { Secrecy::Named } else { self.in_named_map };
        }
        let text = |key: &str| map.get(key).and_then(Value::as_str);
        for (key, value) in map.iter() {
            match key.as_str().unwrap_or_default() {
                "stdout_lines" | "stderr_lines" if secrecy == Secrecy::Named => {}
                "data" | "stringData" if text("kind") == Some("Secret") => self.secret_data(value),
                // A container's variable, an item of `dict2items`, or one for `ini_file`.
                "value" => {
                    let mut names = NAMES_OF_VALUES.into_iter().filter_map(text);
                    self.entry(
                        names.find(|it| is_secret_name(it)).unwrap_or_default(),
                        value,
                        secrecy,
                    );
                }
                key => self.entry(key, value, secrecy),
            }
        }
    }

    fn text(&mut self, text: &str, secrecy: Secrecy) {
        let is_secret = match secrecy {
            Secrecy::Named => false,
            Secrecy::Likely => looks::is_credential(text),
            Secrecy::Whole => !looks::is_public(text),
        };
        if is_secret {
            self.found.extend(shapes::readings(text));
        }
        let Some(left) = self.bytes_left.checked_sub(text.len()) else { return };
        self.bytes_left = left;
        // A pattern or an example may have a secret's shape, and a word of it must not be masked everywhere.
        let by_shape = shapes::find(text.as_bytes()).into_iter().flat_map(|found| found.secrets);
        self.found.extend(by_shape.filter(|it| secrecy > Secrecy::Named || !looks::is_weak(it)));
    }

    /// `--password VALUE`, where the value is all of the next word.
    fn words<'a>(&mut self, words: impl Iterator<Item = &'a str>) {
        let mut follows_flag = false;
        for word in words {
            let parts = word.starts_with("--").then(|| word.split_once('=')).flatten();
            let (flag, joined) = parts.map_or((word, None), |(flag, value)| (flag, Some(value)));
            let is_flag = flag.starts_with("--") && !flag.contains(' ') && is_secret_name(flag);
            let value = if is_flag { joined } else { follows_flag.then_some(word) };
            if let Some(value) =
                value.filter(|it| !it.starts_with('-') && !looks::is_placeholder(it))
            {
                self.text(value, Secrecy::Whole);
            }
            follows_flag = is_flag && joined.is_none();
        }
    }

    fn secret_data(&mut self, data: &Value) {
        for (key, value) in data.as_map().into_iter().flat_map(Map::named) {
            match value.as_str().and_then(looks::decoded_text) {
                Some(text) => self.entry(key, &text.into(), Secrecy::Likely),
                None => self.entry(key, value, Secrecy::Likely),
            }
        }
    }

    /// Only what the task fetched is secret; its command, times and message help to debug it.
    fn fetched(&mut self, result: &Map) {
        for (key, value) in result.named() {
            match (key, value) {
                ("results", Value::List(items)) => {
                    items.iter().filter_map(Value::as_map).for_each(|item| self.fetched(item));
                }
                ("stdout" | "content" | "json", _) => self.value(value, Secrecy::Whole),
                _ => self.entry(key, value, Secrecy::Named),
            }
        }
    }

    fn hidden_output(&mut self, text: &str) {
        if text.len() > LONGEST_HIDDEN_OUTPUT {
            return self.text(text, Secrecy::Named);
        }
        let is_status = |line: &str| looks::is_prose(line) && looks::is_ordinary(line);
        if !is_status(text) {
            self.text(text, Secrecy::Whole);
        }
        // A later task may use one line, or one field of JSON.
        match Value::from_json(text) {
            Ok(fields) => self.value(&fields, Secrecy::Likely),
            Err(_) => self.found.extend(
                text.lines().filter(|it| looks::is_weak(it) && !is_status(it)).map(str::to_owned),
            ),
        }
    }
}

fn is_result(map: &Map) -> bool {
    matches!(map.get("changed"), Some(Value::Bool(_)))
        || (map.contains_key("rc") && map.contains_key("stdout"))
}

fn slurped(result: &Map) -> Option<String> {
    result.get("encoding").filter(|encoding| encoding.as_str() == Some("base64"))?;
    looks::decoded_text(result.get("content")?.as_str()?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use refit_value::map;

    fn found(name: &str, value: impl Into<Value>) -> Vec<String> {
        in_variable(name, &value.into())
    }

    #[test]
    fn nested_keys_are_found_and_templates_left_alone() {
        let users = vec![
            map! { "name" => "ann", "password" => "hunter22" },
            map! { "password" => Value::written("{{ other }}", None), "pin_pass" => 123_456 },
            map! { "name" => "DB_PASSWORD", "value" => "from-env" },
        ];
        assert_eq!(found("users", users), ["hunter22", "123456", "from-env"]);
        let login = map! { "username" => "admin", "key" => "opensesame" };
        assert_eq!(found("credentials", login), ["opensesame"]);
    }

    #[test]
    fn a_registered_result_gives_only_what_it_fetched() {
        let command = map! { "changed" => true, "cmd" => "make-token", "stdout" => "abc.def" };
        let slurp = map! { "changed" => false, "content" => "c2VzYW1l", "encoding" => "base64" };
        let looped = map! { "changed" => true, "msg" => "done", "results" => vec![command, slurp] };
        assert_eq!(found("join_token", looped), ["abc.def", "c2VzYW1l", "sesame"]);
    }
}
