//! The lines of a log that say why a program failed.

use serde_json::Value;

use crate::program::is_log_line;

const MOST_LINES: usize = 4;
const LONGEST_LINE: usize = 600;
/// How cobra, Go's runtime and its flag package begin a last word. Usage or a stack may follow.
const FATAL: [&str; 6] = [
    "Error: ",
    "error: ",
    "panic: ",
    "fatal error: ",
    "flag provided but not defined",
    "invalid value ",
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Weight {
    Chatter,
    Error,
    Fatal,
}

/// The last few of the gravest lines, without their times and places in the source.
pub fn last_words(log: &str) -> String {
    let mut entries: Vec<(Weight, String)> = Vec::new();
    for line in log.lines().filter(|line| !line.trim().is_empty()) {
        match entries.last_mut() {
            // klog writes a value of several lines as `err=<`, the lines indented, and ` >`.
            Some((_, text)) if text.contains("=<") && line.starts_with(['\t', ' ']) => {
                text.push(' ');
                text.push_str(line.trim());
            }
            _ => entries.push(weigh(line.trim())),
        }
    }
    let gravest = entries.iter().map(|entry| entry.0).max();
    let mut lines: Vec<String> = Vec::new();
    for (_, text) in entries.iter().rev().filter(|entry| Some(entry.0) == gravest) {
        let text: String = text.chars().take(LONGEST_LINE).collect();
        if lines.len() < MOST_LINES && !lines.contains(&text) {
            lines.insert(0, text);
        }
    }
    if lines.is_empty() { "it printed nothing".to_owned() } else { lines.join("\n") }
}

fn weigh(line: &str) -> (Weight, String) {
    let (level, text) = if let Ok(entry @ Value::Object(_)) = serde_json::from_str(line) {
        let said = ["msg", "error", "err"].into_iter().filter_map(|name| entry[name].as_str());
        let unnamed = if entry["err"].is_null() { "" } else { "error" };
        let level = entry["level"].as_str().unwrap_or(unnamed);
        (level.chars().next(), said.collect::<Vec<_>>().join(": "))
    } else if let Some((_, text)) = line.split_once("] ").filter(|_| is_log_line(line)) {
        (line.chars().next(), text.to_owned())
    } else {
        let is_fatal = FATAL.iter().any(|start| line.starts_with(start));
        (is_fatal.then_some('f'), line.to_owned())
    };
    if let Some(error) = text.strip_prefix("\"command failed\" err=") {
        let quoted = serde_json::from_str(error).unwrap_or_else(|_| error.to_owned());
        return (Weight::Fatal, quoted);
    }
    let weight = match level.map(|letter| letter.to_ascii_lowercase()) {
        Some('f' | 'p') => Weight::Fatal,
        Some('e') => Weight::Error,
        _ => Weight::Chatter,
    };
    (weight, text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cause_is_found_among_chatter_and_usage() {
        let klog = "I0101 10:00:00.1  1 options.go:2] starting\n\
                    E0101 10:00:00.2  1 run.go:72] \"command failed\" err=\"bad \\\"level\\\"\"\n";
        assert_eq!(last_words(klog), "bad \"level\"");
        let usage = "flag provided but not defined: -x\nUsage:\n\n  etcd [flags]\n";
        assert_eq!(last_words(usage), "flag provided but not defined: -x");
        let json = "{\"level\":\"fatal\",\"msg\":\"failed\",\"error\":\"no key\"}\n\
                    {\"level\":\"info\",\"msg\":\"closed\"}";
        assert_eq!(last_words(json), "failed: no key");
        assert_eq!(last_words("broken\n"), "broken");
    }
}
