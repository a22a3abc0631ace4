//! Results as the `ansible` command prints them.

use std::io::{self, Write};
use std::path::Path;

use refit_event::Status;
use refit_value::Value;

use super::outcome::{self, visible};
use super::page::{Page, tone};
use super::words::json;
use crate::event::Outcome;
use crate::options::Options;
use crate::state::{create_private_folders, overwrite_private_file};

/// Their output is shown as it is, not as JSON.
const COMMANDS: [&str; 3] = ["command", "shell", "raw"];

pub fn result(page: &mut Page, outcome: &Outcome, module: &str, one_line: bool, options: &Options) {
    let Outcome { at, result, .. } = outcome;
    let (style, word, mark) = match outcome.status {
        Status::Skipped => return page.line(tone::SKIPPED, &format!("{} | SKIPPED", at.host)),
        Status::Ok => (tone::OK, "SUCCESS", ""),
        Status::Changed => (tone::CHANGED, "CHANGED", ""),
        Status::Failed | Status::TimedOut => (tone::FAILED, "FAILED", "!"),
        Status::Unreachable => (tone::UNREACHABLE, "UNREACHABLE", "!"),
    };
    if let Some(diff) = &outcome.diff {
        outcome::diff(page, diff);
    }
    let field = |name: &str| result.get(name).map(Value::to_string).unwrap_or_default();
    let is_command = module.rsplit('.').next().is_some_and(|name| COMMANDS.contains(&name));
    let text = match result.get("rc").filter(|_| is_command) {
        Some(rc) if !one_line => {
            let parts = ["stdout", "stderr", "msg"].map(field);
            let parts: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).collect();
            format!(" | rc={rc} >>\n{}", parts.join("\n"))
        }
        Some(rc) if !outcome.went_wrong() => {
            let stderr = Some(field("stderr")).filter(|text| !text.is_empty());
            let stderr = stderr.map(|text| format!(" (stderr) {text}")).unwrap_or_default();
            format!(" | rc={rc} | (stdout) {}{stderr}", field("stdout")).replace('\n', "\\n")
        }
        _ if one_line && outcome.status == Status::Unreachable => {
            format!("{mark}: {}", field("msg").replace('\n', "\\n"))
        }
        _ => {
            let result = visible(outcome.shown.as_ref().unwrap_or(result), options.verbosity);
            let text = if one_line {
                json(&result, true).lines().map(str::trim_start).collect()
            } else {
                options.results.text(result, true)
            };
            format!("{mark} => {text}")
        }
    };
    page.line(style, &format!("{} | {word}{text}", at.host));
}

/// Writes the result into a file that is named after its host.
pub fn save(tree: &Path, outcome: &Outcome) -> io::Result<()> {
    create_private_folders(tree)?;
    let mut file = overwrite_private_file(&tree.join(outcome.at.host.replace('/', "_")))?;
    file.write_all(json(&visible(&outcome.result, 0), false).as_bytes())
}
