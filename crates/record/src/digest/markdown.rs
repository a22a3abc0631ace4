//! A summary for the page of a CI job. What hosts printed stays text.

use indexmap::IndexMap;
use refit_event::conclusion::{Block, Conclusion};

use super::{Case, Digest, Verdict, shortened};
use crate::event::HostTally;
use crate::words::harmless;

/// With these, the summary stays below the 1 MiB that GitHub accepts. A conclusion is never cut,
/// since people sign it.
const MOST_FAILURES: usize = 10;
const MOST_ROWS: usize = 50;
const MOST_NAMES: usize = 5;
const LONGEST_LINE: usize = 200;
const LONGEST_BLOCK: usize = 4000;

impl Digest {
    pub fn markdown(&self) -> String {
        let mark = match self.verdict() {
            Verdict::Ok => "✅",
            Verdict::Failed | Verdict::Unreachable | Verdict::Refused => "❌",
            _ => "⚠️",
        };
        let mut parts = vec![format!("## {mark} {} {}", inline(&self.subject()), self.ending())];
        if let Some(told) = &self.conclusion {
            parts.extend(conclusion(told));
            parts.extend(section("The run", self.overview()));
        } else {
            parts.push(self.overview());
            parts.extend(self.stopped.iter().map(|why| format!("Stopped: {}.", inline(why))));
            if !self.not_attempted.is_empty() {
                parts.push(format!("Not attempted: {}.", names(&self.not_attempted)));
            }
        }
        parts.extend(at_most(MOST_FAILURES, self.errors.iter().map(|error| block(error))));

        let failures = grouped(self.failures(), |case| (&case.task, &case.message));
        let failures = failures.map(|(case, hosts)| {
            let place = case.source().map(|it| format!(" at {}", inline(&it))).unwrap_or_default();
            let told = block(&format!("{}\n{}", case.message, case.detail));
            format!("**{}** on {hosts}{place}\n\n{told}", inline(&case.task))
        });
        parts.extend(section("Failures", at_most(MOST_FAILURES, failures).join("\n\n")));

        let changes = grouped(self.changes(), |case| (&case.play, &case.task));
        let changes = changes.map(|(case, hosts)| format!("- {}: {hosts}", inline(&case.task)));
        let title = if self.check { "Would change" } else { "Changes" };
        parts.extend(section(title, at_most(MOST_ROWS, changes).join("\n")));

        let warnings = self.warnings.iter().map(|warning| format!("- {}", inline(warning)));
        parts.extend(section("Warnings", at_most(MOST_FAILURES, warnings).join("\n")));
        parts.extend(section("Hosts", self.recap.as_deref().map(table).unwrap_or_default()));
        parts.join("\n\n") + "\n"
    }

    fn overview(&self) -> String {
        let counts = self.hosts().named().into_iter().filter(|(_, count)| *count > 0);
        let counts: Vec<_> =
            counts.map(|(state, count)| format!("{count} {}", state.replace('_', " "))).collect();
        let hosts = (!counts.is_empty()).then(|| format!("Hosts: {}.", counts.join(", ")));
        let run = self.run.as_ref().map(|run| format!("Run `{run}`."));
        let sentences = [hosts, Some(format!("Exit code {}.", self.exit_code)), run];
        sentences.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }
}

fn conclusion(conclusion: &Conclusion) -> Vec<String> {
    let mut parts = vec![format!("**{}**", whole(&conclusion.headline))];
    for section in &conclusion.sections {
        parts.extend(section.title.iter().map(|title| format!("### {}", whole(title))));
        parts.extend(section.blocks.iter().map(|it| match it {
            Block::Paragraph(text) => whole(text),
            Block::List(items) => {
                items.iter().map(|item| format!("- {}", whole(item))).collect::<Vec<_>>().join("\n")
            }
            Block::Table { headings, rows } => {
                let row = |cells: &Vec<String>| {
                    let cells: Vec<_> = cells.iter().map(|cell| whole(cell)).collect();
                    format!("| {} |", cells.join(" | "))
                };
                let top = [row(headings), format!("{}|", "|---".repeat(headings.len()))];
                top.into_iter().chain(rows.iter().map(row)).collect::<Vec<_>>().join("\n")
            }
            Block::Quote(text) => fenced("text", &harmless(text.trim_end())),
            Block::Command(line) => fenced("sh", &harmless(line)),
        }));
    }
    parts
}

/// The first case of each kind, with the names of all its hosts.
fn grouped<'a>(
    cases: impl Iterator<Item = &'a Case>,
    kind: fn(&'a Case) -> (&'a String, &'a String),
) -> impl Iterator<Item = (&'a Case, String)> {
    let mut groups = IndexMap::new();
    for case in cases {
        groups.entry(kind(case)).or_insert((case, Vec::new())).1.push(case.host.clone());
    }
    groups.into_values().map(|(case, hosts)| (case, names(&hosts)))
}

/// The hosts that need attention come first.
fn table(recap: &[HostTally]) -> String {
    if recap.is_empty() {
        return String::new();
    }
    let mut hosts: Vec<_> = recap.iter().collect();
    hosts.sort_by_key(|it| (it.tally.failed + it.tally.unreachable == 0, it.tally.changed == 0));
    let rows = hosts.into_iter().map(|HostTally { host, tally: it }| {
        let counts =
            [it.ok, it.changed, it.unreachable, it.failed, it.skipped, it.rescued, it.ignored];
        format!("| {} | {} |", inline(host), counts.map(|count| count.to_string()).join(" | "))
    });
    format!(
        "| Host | ok | changed | unreachable | failed | skipped | rescued | ignored |\n|---{}|\n{}",
        "|--:".repeat(7),
        at_most(MOST_ROWS, rows).join("\n")
    )
}

fn section(title: &str, body: String) -> Option<String> {
    (!body.is_empty()).then(|| format!("### {title}\n\n{body}"))
}

fn at_most(most: usize, mut items: impl Iterator<Item = String>) -> Vec<String> {
    let mut shown: Vec<_> = items.by_ref().take(most).collect();
    let left = items.count();
    shown.extend((left > 0).then(|| format!("\nAnd {left} more.")));
    shown
}

fn names(hosts: &[String]) -> String {
    let shown: Vec<_> = hosts.iter().take(MOST_NAMES).map(|host| inline(host)).collect();
    match hosts.len() - shown.len() {
        0 => shown.join(", "),
        left => format!("{} and {left} more", shown.join(", ")),
    }
}

fn inline(text: &str) -> String {
    escaped(&shortened(text.trim(), LONGEST_LINE).replace('\n', " "))
}

/// Text of any length that may begin a line, and stays on it, as a table's cell must.
fn whole(text: &str) -> String {
    let lines: Vec<_> = harmless(text.trim()).lines().map(|line| escaped(line.trim())).collect();
    let mut line = lines.join("<br>");
    // What would begin a list or a rule.
    let digits = line.bytes().take_while(u8::is_ascii_digit).count();
    let rest = &line[digits..];
    let is_numbered = digits > 0 && (rest.starts_with(". ") || rest.starts_with(") "));
    if is_numbered || line.starts_with(['-', '+']) {
        line.insert(digits, '\\');
    }
    line
}

fn escaped(line: &str) -> String {
    let escape = |c: char| r"\`*_[]<>|~&#$".contains(c).then_some('\\').into_iter().chain([c]);
    line.chars().flat_map(escape).collect()
}

fn block(text: &str) -> String {
    fenced("text", &shortened(text, LONGEST_BLOCK))
}

/// The fence is longer than any inside.
fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{text}\n{fence}")
}
