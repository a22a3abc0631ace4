use std::fs;

use chrono::{DateTime, FixedOffset};
use fastrand::Rng;
use refit_engine::Exact;
use refit_value::source::Source;
use refit_value::{Map, Text, Time, Value};
use tempfile::TempDir;

use super::*;

fn key(letter: &str) -> Key {
    Key::new(&letter.repeat(SHORTEST_KEY), "a test").unwrap()
}

/// A journal of three records, and its length after each.
fn three_records() -> (TempDir, PathBuf, Vec<usize>) {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("journal");
    let journal = JournalFile::create(&path, &key("a")).unwrap();
    let mut ends = vec![fs::read(&path).unwrap().len()];
    for count in 0..3 {
        journal.keep_secret(&format!("in clear {count}")).unwrap();
        ends.push(fs::read(&path).unwrap().len());
    }
    (folder, path, ends)
}

fn random_value(rng: &mut Rng, depth: u8) -> Value {
    let time = DateTime::from_timestamp(rng.i64(0..1 << 32), rng.u32(..1_000_000_000)).unwrap();
    let zone = FixedOffset::east_opt(rng.i32(-40_000..40_000)).unwrap();
    match rng.u8(..if depth == 0 { 10 } else { 14 }) {
        0 => Value::Null,
        1 => rng.bool().into(),
        2 => rng.i64(..).into(),
        3 => f64::from_bits(rng.u64(..)).into(),
        4 => rng.char(..).to_string().into(),
        5 => Text::verbatim("[1]").into(),
        6 => Value::Time(Time::Date(time.date_naive())),
        7 => Value::Time(Time::Naive(time.naive_utc())),
        8 => Value::Time(Time::Zoned(time.with_timezone(&zone))),
        9 => Value::written("{{ x }}", Some(&Source::new("vars.yml", "").at(3, 7))),
        10 | 11 => (0..rng.u8(..4)).map(|_| random_value(rng, depth - 1)).collect(),
        _ => Value::from(
            (0..3).map(|_| (random_value(rng, 0), random_value(rng, depth - 1))).collect::<Map>(),
        ),
    }
}

#[test]
fn values_come_back_exactly() {
    let (_folder, path, _) = three_records();
    let mut rng = Rng::with_seed(1);
    let mut values: Vec<_> = (0..300).map(|_| random_value(&mut rng, 3)).collect();
    values.extend(Value::from_decimal("-123456789012345678901234567890"));
    values.push(Text::verbatim("[1]").into());
    let (journal, _) = JournalFile::reopen(&path, &[key("a")]).unwrap();
    for value in &values {
        let note = Note::Answers { play: String::new(), answers: Exact(value.clone()) };
        journal.append(vec![note]).unwrap();
    }
    journal.sync().unwrap();

    let value = |note| match note {
        Note::Answers { answers, .. } => answers.0,
        _ => panic!("another kind of note"),
    };
    let (_, contents) = JournalFile::reopen(&path, &[key("a")]).unwrap();
    let read: Vec<_> = contents.notes.into_iter().map(value).collect();
    // `==` would take 1, 1.0 and true for the same.
    assert_eq!(format!("{read:?}"), format!("{values:?}"));
    assert!(matches!(read.last(), Some(Value::Str(text)) if text.is_verbatim()));
}

#[test]
fn a_tail_torn_anywhere_loses_only_its_own_record() {
    let (_folder, path, ends) = three_records();
    let whole = fs::read(&path).unwrap();
    for (cut, zeros) in (ends[0]..whole.len()).flat_map(|cut| [(cut, 0), (cut, 200)]) {
        let torn = [&whole[..cut], &vec![0; zeros]].concat();
        fs::write(&path, &torn).unwrap();
        let intact = ends[1..].iter().filter(|end| torn.starts_with(&whole[..**end])).count();
        let (_, contents) = JournalFile::reopen(&path, &[key("a")]).unwrap();
        assert_eq!(contents.secrets.len(), intact, "at {cut}");
        assert_eq!(fs::read(&path).unwrap(), whole[..ends[intact]]);
    }
}

#[test]
fn damage_before_the_tail_is_refused() {
    let (_folder, path, ends) = three_records();
    let whole = fs::read(&path).unwrap();
    let flipped = (ends[0]..ends[2]).map(|at| {
        let mut bytes = whole.clone();
        bytes[at] ^= 0x10;
        bytes
    });
    for damaged in flipped.chain([[&whole[..ends[0]], &whole[ends[1]..]].concat()]) {
        fs::write(&path, damaged).unwrap();
        let outcome = JournalFile::reopen(&path, &[key("a")]);
        assert!(matches!(outcome, Err(JournalError::Damaged { .. })));
    }
}

/// A disk may write the sectors of one sync in any order.
#[test]
fn a_missing_sector_is_an_end_only_where_nothing_was_synced() {
    let (_folder, path, _) = three_records();
    let (journal, _) = JournalFile::reopen(&path, &[key("a")]).unwrap();
    let mut ends = Vec::new();
    for count in 0..40 {
        if count == 20 {
            journal.sync().unwrap();
        }
        journal.keep_secret(&format!("{count:>width$}", width = count * 37 % 700)).unwrap();
        ends.push(fs::read(&path).unwrap().len());
    }
    let (whole, synced) = (fs::read(&path).unwrap(), ends[19]);
    let sectors = (frame::SECTOR..ends[37]).step_by(frame::SECTOR);
    for start in sectors.chain([synced]) {
        let mut bytes = whole.clone();
        bytes[start..(start + 1).next_multiple_of(frame::SECTOR).min(whole.len())].fill(0);
        fs::write(&path, &bytes).unwrap();
        let read = JournalFile::reopen(&path, &[key("a")]).map(|(_, it)| it.secrets.len());
        let intact = 3 + ends.iter().filter(|end| bytes.starts_with(&whole[..**end])).count();
        assert_eq!(read.ok(), (start >= synced).then_some(intact), "at {start}");
    }
}

#[test]
fn it_is_unreadable_without_its_key() {
    let (_folder, path, _) = three_records();
    assert!(!String::from_utf8_lossy(&fs::read(&path).unwrap()).contains("in clear"));
    assert!(JournalFile::reopen(&path, &[key("b")]).is_err());
    assert!(matches!(Key::new("short", "a test"), Err(JournalError::ShortKey { .. })));
}
