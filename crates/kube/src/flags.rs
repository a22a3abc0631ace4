//! Finds a component's command-line flags in text: a unit file, an environment file, a patch.

use std::sync::LazyLock;

use regex::Regex;

/// `--name`, `--name=value` or `--name value`, in a command, a variable's value or a YAML list.
static FLAG: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:^|[\s"'=\[,])(--[\w-]+)(?:[= ]["']?([^\s"'-][^\s"']*))?"#)
        .expect("the pattern is valid")
});

/// Each flag's name, with its dashes, and its value, which is empty if it has none.
pub fn find_all(text: &str) -> impl Iterator<Item = (&str, &str)> {
    FLAG.captures_iter(text).map(|found| {
        let group = |number| found.get(number).map_or("", |it| it.as_str());
        (group(1), group(2))
    })
}

/// systemd's files have two kinds of comment.
pub fn is_comment(line: &str) -> bool {
    line.trim_start().starts_with(['#', ';'])
}
