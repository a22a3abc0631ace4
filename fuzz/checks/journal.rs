use std::fs;

use refit_record::journal::{JournalFile, Key};
use tempfile::TempDir;

/// A journal that is torn gives back every whole record. One that is overwritten or has bytes added
/// gives back a prefix of its records, or is refused.
///
/// The input is the kind of harm, two bytes for its place, and then one secret a line.
pub fn journal(input: &[u8]) {
    let [harm, high, low, rest @ ..] = input else { return };
    let text = String::from_utf8_lossy(rest);
    // The journal keeps each secret once.
    let secrets: Vec<_> = text.lines().zip(0..8).map(|(line, at)| format!("{at}{line}")).collect();

    let folder = TempDir::new().unwrap();
    let path = folder.path().join("journal");
    let key = Key::new(&"k".repeat(32), "a check").unwrap();
    let journal = JournalFile::create(&path, &key).unwrap();
    let mut ends = vec![fs::read(&path).unwrap().len()];
    for secret in &secrets {
        journal.keep_secret(secret).unwrap();
        ends.push(fs::read(&path).unwrap().len());
    }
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
    let Ok((_, contents)) = JournalFile::reopen(&path, &[key]) else {
        return assert!(!is_torn || at < ends[0], "a journal torn at byte {at} is refused");
    };
    let intact = ends[1..].iter().filter(|end| harmed.starts_with(&whole[..**end])).count();
    assert_eq!(contents.secrets, secrets[..intact]);
}
