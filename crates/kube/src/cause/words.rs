//! The line of a program's output that says why it ended.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::program::is_log_line;

/// A longer line is data, not words. It is left out whole, since half a secret would not be masked.
const LONGEST_LINE: usize = 2000;
/// How many lines from the end each may be. Programs log errors all day and go on.
const REACH_OF_FATAL: usize = 30;
const REACH_OF_ERROR: usize = 5;
const MOST_QUOTED: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Info,
    Plain,
    Error,
    Fatal,
}

/// The gravest of the last lines, without its time and source. It reads plain text, klog and JSON,
/// also in a container's log file. A log that ends in routine messages has no last words.
pub fn last_words(log: &str) -> Option<String> {
    let lines = statements(log);
    let from_the_end = lines.iter().rev().take(REACH_OF_FATAL).map(|line| read(line)).enumerate();
    let (_, (_, words)) = from_the_end
        .filter(|(age, (level, _))| match level {
            Level::Info => false,
            Level::Plain | Level::Error => *age < REACH_OF_ERROR,
            Level::Fatal => true,
        })
        .min_by_key(|(_, (level, _))| std::cmp::Reverse(*level))?;
    Some(words)
}

/// The last lines of some output, indented as a message quotes them.
pub fn quote(output: &str) -> Vec<String> {
    let lines = output.lines().rev().filter(|it| !it.trim().is_empty() && it.len() <= LONGEST_LINE);
    let mut lines: Vec<_> = lines.take(MOST_QUOTED).map(|line| format!("  {line}")).collect();
    lines.reverse();
    lines
}

/// The lines that say something: no stack trace, and no usage text. Both are indented, but for
/// their headings and the names of Go's functions.
fn statements(log: &str) -> Vec<String> {
    static CONTAINER_PREFIX: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^\S+ std(out|err) [FP] ?"));
    static HEADING: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"^(Usage\b.*:|.*[Ff]lags.*:|Available Commands:|Use .* --help.*|goroutine \d+ .*:|\[signal .*|exit status \d+)$",
        )
    });
    static GO_SOURCE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\s+\S+\.(go|s):\d+"));
    let mut lines = log.lines().map(|line| CONTAINER_PREFIX.replace(line, "")).peekable();
    let is_indented = |line: &str| line.starts_with([' ', '\t']);
    let mut found = Vec::new();
    while let Some(line) = lines.next() {
        let is_function = lines.peek().is_some_and(|next| GO_SOURCE.is_match(next));
        if is_function || line.trim().is_empty() || is_indented(&line) || HEADING.is_match(&line) {
            continue;
        }
        let mut line = line.trim_end().to_owned();
        // klog puts a value of several lines between `<` and `>`.
        if let Some(start) = line.strip_suffix("=<") {
            let value = std::iter::from_fn(|| lines.next_if(|next| next.starts_with('\t')));
            let value: Vec<_> = value.map(|part| part.trim().to_owned()).collect();
            line = format!("{start}={}", Value::from(value.join(" ")));
        }
        found.extend((line.len() <= LONGEST_LINE).then_some(line));
    }
    found
}

fn read(line: &str) -> (Level, String) {
    static FATAL: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)^(panic|fatal|fatal error|error):"));
    static ERROR: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?i)error|fatal|exception|fail|cannot|can't|could not|unable|denied|invalid")
    });
    if is_log_line(line) {
        read_klog(line)
    } else if let Some(read) = read_json(line) {
        read
    } else if FATAL.is_match(line) {
        (Level::Fatal, line.to_owned())
    } else {
        (if ERROR.is_match(line) { Level::Error } else { Level::Plain }, line.to_owned())
    }
}

/// `E0101 10:00:00.1  12 run.go:72] "command failed" err="..."`
fn read_klog(line: &str) -> (Level, String) {
    let level = match line.chars().next() {
        Some('F') => Level::Fatal,
        Some('E') => Level::Error,
        _ => Level::Info,
    };
    let text = line.split_once("] ").map_or(line, |(_, text)| text);
    let error = text.split_once(" err=").and_then(|(_, rest)| unquoted(rest));
    match (unquoted(text), error) {
        (Some(message), Some(error)) => with_error(level, &message, &error),
        _ => (level, text.to_owned()),
    }
}

/// As etcd logs, and Kubernetes with `--logging-format=json`, whose errors have no level.
fn read_json(line: &str) -> Option<(Level, String)> {
    let entry: Value = serde_json::from_str(line).ok()?;
    let text = |keys: [&str; 2]| keys.into_iter().find_map(|key| entry[key].as_str());
    let (message, error) = (text(["msg", "message"])?, text(["err", "error"]));
    let level = match text(["level", "severity"]).map(str::to_lowercase).as_deref() {
        Some("fatal" | "panic" | "critical") => Level::Fatal,
        Some("error") => Level::Error,
        None if error.is_some() => Level::Error,
        _ => Level::Info,
    };
    Some(error.map_or((level, message.to_owned()), |error| with_error(level, message, error)))
}

fn with_error(level: Level, message: &str, error: &str) -> (Level, String) {
    // Every Kubernetes component ends with this message.
    if message == "command failed" {
        (Level::Fatal, error.to_owned())
    } else {
        (level, format!("{message}: {error}"))
    }
}

/// The string that the text begins with. Go quotes nearly as JSON does.
fn unquoted(text: &str) -> Option<String> {
    serde_json::Deserializer::from_str(text).into_iter::<String>().next()?.ok()
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is fixed")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_logs_of_real_components() {
        let words = |log| last_words(log).unwrap();
        assert_eq!(
            words(include_str!("samples/kube-apiserver.txt")),
            "loading audit policy file: failed to read file path \"/etc/kubernetes/audit.yaml\": \
             open /etc/kubernetes/audit.yaml: no such file or directory"
        );
        assert_eq!(
            words(include_str!("samples/kube-scheduler.txt")),
            "Error: unknown flag: --no-such-flag"
        );
        assert_eq!(
            words(include_str!("samples/etcd.txt")),
            "discovery failed: listen tcp 10.77.0.11:2380: bind: address already in use"
        );
    }

    #[test]
    fn a_stack_trace_is_not_the_last_words() {
        let go = "I0101 10:00:00.1  1 main.go:1] starting\npanic: no such map\n\ngoroutine 1 [running]:\n\
                  main.run(0x0)\n\t/src/main.go:12 +0x1d\nmain.main()\n\t/src/main.go:5 +0x17\n";
        assert_eq!(last_words(go).unwrap(), "panic: no such map");
        let python =
            "Traceback (most recent call last):\n  File \"a.py\", line 1\nKeyError: 'db'\n";
        assert_eq!(last_words(python).unwrap(), "KeyError: 'db'");
    }

    #[test]
    fn an_error_that_the_program_outlived_is_not_its_last_words() {
        let routine = "I0101 10:00:01.1  1 a.go:1] serving\n".repeat(REACH_OF_ERROR);
        assert_eq!(last_words(&format!("E0101 10:00:00.1  1 a.go:1] retrying\n{routine}")), None);
        assert_eq!(last_words("cannot open /db\nshutting down\n").unwrap(), "cannot open /db");
    }

    #[test]
    fn reads_a_value_of_several_lines() {
        let log =
            "E0101 10:00:00.1  1 run.go:72] \"command failed\" err=<\n\tbad file:\n\tline 3\n >\n";
        assert_eq!(last_words(log).unwrap(), "bad file: line 3");
    }
}
