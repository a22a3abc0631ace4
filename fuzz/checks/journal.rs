use std::fs;

use refit::engine::{Journal, Recalled};
use refit::map;
use refit::record::journal::{JournalFile, Key};
use refit::value::{Map, Value};
use tempfile::TempDir;

/// A journal that is torn gives back every whole record. One that is overwritten or has bytes added
/// gives back a prefix of its records, or is refused.
///
/// The input is the kind of harm, two bytes for its place, and then one result a line.
pub fn journal(input: &[u8]) {
    let [harm, high, low, rest @ ..] = input else { return };
    let text = String::from_utf8_lossy(rest);
    let result = |line: &str| map! { "out" => Value::from_json(line).unwrap_or(line.into()) };
    let results: Vec<Map> = text.lines().take(8).map(result).collect();

    let folder = TempDir::new().unwrap();
    let path = folder.path().join("journal");
    let key = Key::new(&"k".repeat(32), "a check").unwrap();
    let journal = JournalFile::create(&path, &key).unwrap();
    let mut ends = vec![fs::read(&path).unwrap().len()];
    for (step, result) in results.iter().enumerate() {
        journal.record(&step.to_string(), result).unwrap();
        ends.push(fs::read(&path).unwrap().len());
    }
    journal.close().unwrap();
    drop(journal);

    let whole = fs::read(&path).unwrap();
    let at = usize::from(u16::from_be_bytes([*high, *low])) % (whole.len() + 1);
    let (before, after) = whole.split_at(at);
    let (harmed, is_torn) = match harm % 4 {
        0 => (before.to_vec(), true),
        1 => ([before, &vec![0; usize::from(*harm)]].concat(), true),
        2 => ([before, rest].concat(), false),
        _ => ([before, &[*harm], after.get(1..).unwrap_or_default()].concat(), false),
    };
    fs::write(&path, &harmed).unwrap();
    let Ok(journal) = JournalFile::reopen(&path, &key) else {
        return assert!(!is_torn || at < ends[0], "a journal torn at byte {at} is refused");
    };
    let intact = ends[1..].iter().filter(|end| harmed.starts_with(&whole[..**end])).count();
    for (step, result) in results.into_iter().enumerate() {
        let expected = if step < intact { Recalled::Finished(result) } else { Recalled::Nothing };
        assert_eq!(journal.recall(&step.to_string()), expected, "step {step}");
    }
}
