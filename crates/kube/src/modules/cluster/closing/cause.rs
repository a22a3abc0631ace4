//! The first lines of a conclusion, which say why the run ended.

use std::collections::{BTreeMap, BTreeSet};

use refit_event::Sink;
use refit_event::conclusion::{Block, Conclusion, ConclusionKind, Section};
use refit_module::{RunEnd, TaskFailure};

use super::nodes::some_of;

/// How much of a failed command's output is quoted.
const LAST_LINES: usize = 3;
const MOST_OTHERS: usize = 5;

pub fn of(end: &RunEnd<'_>, sink: &dyn Sink) -> Conclusion {
    let failures: Vec<_> = end.failures.iter().filter(|it| !it.is_interrupted).collect();
    let (kind, (headline, blocks)) = match (failures.first(), end.error) {
        (Some(first), _) => (ConclusionKind::Failed, failed(first, &failures, sink)),
        (None, Some(error)) => {
            let (cause, blocks) = split(&sink.mask(&format!("{error:#}")));
            (ConclusionKind::Failed, (format!("Failed: {cause}"), blocks))
        }
        (None, None) => (ConclusionKind::Stopped, (stopped(end), Vec::new())),
    };
    let sections = Vec::from_iter((!blocks.is_empty()).then(|| Section::untitled(blocks)));
    Conclusion { kind, headline, sections }
}

/// The hosts that a task could not reach.
pub fn lost_hosts<'a>(end: &RunEnd<'a>) -> BTreeSet<&'a str> {
    end.failures.iter().filter(|it| it.is_unreachable).map(machine_of).collect()
}

fn machine_of(failure: &TaskFailure) -> &str {
    failure.delegate.as_deref().unwrap_or(&failure.host)
}

fn stopped(end: &RunEnd<'_>) -> String {
    match (end.failures.first(), end.postponement) {
        (Some(cut), _) => {
            format!("Stopped: the run was interrupted at \"{}\" on {}.", step(cut), cut.host)
        }
        (None, Some(reason)) if !end.is_interrupted => format!("Stopped: {reason}."),
        (None, _) => "Stopped: the run was interrupted.".to_owned(),
    }
}

/// The earliest failure names the host and the step, since the other hosts fail only because of
/// it. That host's last failure has the message, as a `rescue` adds what it has found.
fn failed(first: &TaskFailure, all: &[&TaskFailure], sink: &dyn Sink) -> (String, Vec<Block>) {
    let answered = all.iter().filter(|it| !it.is_unreachable);
    let last_of: BTreeMap<_, _> = answered.map(|it| (&it.host, *it)).collect();
    // Masked before it is cut into lines, since a secret may have several.
    let told = |failure: &TaskFailure| {
        let last = last_of.get(&failure.host).filter(|_| !failure.is_unreachable);
        split(&sink.mask(last.map_or(&failure.message, |last| &last.message)))
    };
    let (cause, mut blocks) = told(first);
    let headline = match () {
        () if first.is_unreachable => {
            format!("Lost the connection to {}: {cause}", machine_of(first))
        }
        () if first.is_for_all => format!("Failed: {cause}"),
        () => format!("Failed on {}: {cause}", first.host),
    };
    if blocks.is_empty() {
        blocks.extend(output(first, sink).filter(|text| !cause.contains(text)).map(Block::Quote));
    }
    blocks.push(Block::Paragraph(format!("Step: {}", step(first))));

    let mut others = BTreeMap::<_, Vec<&str>>::new();
    for other in all.iter().skip(1) {
        if other.task_number == first.task_number || other.is_unreachable {
            others.entry(told(other).0).or_default().push(&other.host);
        }
    }
    let mut lines: Vec<_> = (others.iter().take(MOST_OTHERS))
        .map(|(own, hosts)| {
            let own = if *own == cause { "the same" } else { own };
            format!("Also on {}: {own}", some_of(hosts))
        })
        .collect();
    let rest: Vec<_> = others.into_values().skip(MOST_OTHERS).flatten().collect();
    lines.extend((!rest.is_empty()).then(|| format!("Other failures on {}", some_of(&rest))));
    blocks.extend((!lines.is_empty()).then_some(Block::List(lines)));
    (headline, blocks)
}

/// The task's name without its role.
fn step(failure: &TaskFailure) -> &str {
    failure.task.split_once(" : ").map_or(&failure.task, |(_, name)| name)
}

/// The last lines that a failed command printed.
fn output(failure: &TaskFailure, sink: &dyn Sink) -> Option<String> {
    let stream = |name| failure.result.get(name)?.as_str().filter(|text| !text.trim().is_empty());
    let text = sink.mask(stream("stderr").or_else(|| stream("stdout"))?);
    let lines: Vec<_> = text.trim_end().lines().collect();
    Some(lines[lines.len().saturating_sub(LAST_LINES)..].join("\n"))
}

/// A message's first line, and the rest: its bullets, its indented quotes and its sentences.
fn split(message: &str) -> (String, Vec<Block>) {
    let mut lines = message.lines().filter(|line| !line.trim().is_empty());
    let first = lines.next().unwrap_or("the task gave no reason").to_owned();
    let mut blocks = Vec::new();
    for line in lines {
        match (line.strip_prefix("- "), line.strip_prefix("  "), blocks.last_mut()) {
            (Some(item), _, Some(Block::List(items))) => items.push(item.to_owned()),
            (Some(item), ..) => blocks.push(Block::List(vec![item.to_owned()])),
            (_, Some(words), Some(Block::Quote(text))) => text.extend(["\n", words]),
            (_, Some(words), _) => blocks.push(Block::Quote(words.to_owned())),
            (None, None, _) => blocks.push(Block::Paragraph(line.to_owned())),
        }
    }
    (first, blocks)
}
