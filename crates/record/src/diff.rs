//! A change as a masked, unified diff.

use std::time::Duration;

use refit_event::Diff;
use refit_value::{Map, map};
use similar::TextDiff;

use super::mask::{MASK, Masker};

/// After this, a diff is still right but may be longer than it need be.
const EFFORT: Duration = Duration::from_secs(2);
/// How many added lines of a change are compared with each removed one.
const MOST_SUCCESSORS: usize = 100;

pub fn unified(diff: &Diff, masker: &Masker) -> String {
    let prepared = masker.text(&diff.prepared);
    prepared.lines().fold(compared(diff, masker), |text, line| text + line + "\n")
}

/// Masks first, because a diff cuts a secret of several lines apart.
fn compared(diff: &Diff, masker: &Masker) -> String {
    let header = |side: &str| match diff.subject.as_str() {
        "" => side.to_owned(),
        subject => format!("{side}: {subject}"),
    };
    let Some((before, after)) = masked_sides(diff, masker) else {
        return format!(
            "--- {}\n+++ {}\nOnly secrets differ.\n",
            header("before"),
            header("after")
        );
    };
    TextDiff::configure()
        .timeout(EFFORT)
        .diff_lines(before.as_str(), after.as_str())
        .unified_diff()
        .header(&header("before"), &header("after"))
        .to_string()
}

/// As an entry of a result's `diff`.
pub fn for_callback(diff: &Diff, masker: &Masker) -> Map {
    let sides = masked_sides(diff, masker).filter(|_| diff.prepared.is_empty());
    let Some((before, after)) = sides else {
        return map! { "prepared" => masker.text(&unified(diff, masker)) };
    };
    if diff.subject.is_empty() {
        return map! { "before" => before, "after" => after };
    }
    Diff { subject: masker.text(&diff.subject), before, after, ..Diff::default() }.value()
}

/// Nothing if only secrets differ.
fn masked_sides(diff: &Diff, masker: &Masker) -> Option<(String, String)> {
    let after = masker.text(&diff.after);
    let before = without_replaced_secrets(masker.text(&diff.before), &after);
    (before != after || diff.before == diff.after).then_some((before, after))
}

/// What stood where a secret now stands was one too, though the run never knew it.
fn without_replaced_secrets(before: String, after: &str) -> String {
    if !after.contains(MASK) {
        return before;
    }
    let [old, new] = [&before, after].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let mut masked = String::new();
    for change in TextDiff::configure().timeout(EFFORT).diff_slices(&old, &new).ops() {
        let successors = new[change.new_range()].iter().filter(|line| line.contains(MASK));
        let is_kept = change.tag() == similar::DiffTag::Equal;
        let successors: Vec<_> =
            successors.take(if is_kept { 0 } else { MOST_SUCCESSORS }).collect();
        for line in &old[change.old_range()] {
            let successor =
                successors.iter().find(|successor| has_value_in_place_of(line, successor));
            masked += successor.map_or(*line, |successor| successor);
        }
    }
    masked
}

/// Whether the lines are the same word for word, but for what is masked.
fn has_value_in_place_of(line: &str, successor: &str) -> bool {
    let [old, new] = [line, successor].map(|line| line.trim_end().split(' '));
    let fits = |(old, new): (&str, &str)| match (new.split_once(MASK), new.rsplit_once(MASK)) {
        (Some((start, _)), Some((_, end))) => {
            old.len() > start.len() + end.len() && old.starts_with(start) && old.ends_with(end)
        }
        _ => old == new,
    };
    old.clone().count() == new.clone().count() && old.zip(new).all(fits)
}
