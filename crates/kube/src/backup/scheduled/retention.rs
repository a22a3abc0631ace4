//! Which of a shelf's backups may go.

use std::cell::LazyCell;

use super::Shelf;
use crate::KubeError;
use crate::backup::Contents;

/// What is known of a backup without reading its files.
#[derive(Clone, Copy)]
pub struct Merits {
    pub is_usable: bool,
    pub is_proved: bool,
    pub is_whole: bool,
}

impl From<&Contents> for Merits {
    fn from(it: &Contents) -> Self {
        Self { is_usable: it.is_usable(), is_proved: it.is_proved(), is_whole: it.is_whole() }
    }
}

/// The names of those that may go. A plan counts the backup that is `coming` as the newest.
pub fn superseded(
    shelf: Shelf<'_>,
    keep: usize,
    coming: Option<Merits>,
) -> Result<Vec<String>, KubeError> {
    let backups = shelf.backups()?;
    let all: Vec<_> = coming.iter().map(|_| None).chain(backups.iter().map(Some)).collect();
    let merits: Vec<_> =
        coming.into_iter().chain(backups.iter().map(|it| Merits::from(&it.contents))).collect();
    let is_intact: Vec<_> =
        all.iter().map(|it| LazyCell::new(|| it.is_none_or(|it| shelf.is_intact(it)))).collect();
    let doomed = beyond(&merits, keep, |index| *is_intact[index]);
    Ok(doomed.into_iter().filter_map(|index| Some(all[index]?.name.clone())).collect())
}

/// `backups` has the newest first. A worse backup never takes the place of the last better one:
/// of each kind, all are kept down to the first whose files are still intact.
fn beyond(backups: &[Merits], keep: usize, is_intact: impl Fn(usize) -> bool) -> Vec<usize> {
    const KINDS: [fn(Merits) -> bool; 4] = [
        |it| it.is_usable,
        |it| it.is_usable && it.is_whole,
        |it| it.is_proved,
        |it| it.is_proved && it.is_whole,
    ];
    let of_kind = |is: fn(Merits) -> bool| (0..backups.len()).filter(move |&it| is(backups[it]));
    let counted: Vec<_> = of_kind(KINDS[0]).take(keep).collect();
    let mut doomed: Vec<_> = (keep..backups.len()).filter(|it| !counted.contains(it)).collect();
    for kind in KINDS {
        for index in of_kind(kind) {
            doomed.retain(|it| *it != index);
            if doomed.is_empty() || is_intact(index) {
                break;
            }
        }
    }
    doomed
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each letter is a backup, the newest first: proved, unproved, failed, proved but lacking a
    /// control plane, or proved and damaged since. Gives what is left.
    fn left(backups: &str, keep: usize) -> String {
        let merits = |it: char| Merits {
            is_usable: it != 'f',
            is_proved: "pld".contains(it),
            is_whole: it != 'l',
        };
        let all: Vec<_> = backups.chars().map(merits).collect();
        let doomed = beyond(&all, keep, |index| backups.as_bytes()[index] != b'd');
        backups.char_indices().map(|(at, it)| if doomed.contains(&at) { '-' } else { it }).collect()
    }

    #[test]
    fn the_last_sound_backup_outlasts_worse_ones() {
        assert_eq!(left("pppp", 2), "pp--");
        assert_eq!(left("pfup", 1), "p---");
        assert_eq!(left("fffppp", 2), "ff-pp-");
        assert_eq!(left("uuupp", 2), "uu-p-");
        assert_eq!(left("lllpp", 1), "l--p-");
        assert_eq!(left("ddpp", 1), "ddp-");
        assert_eq!(left("fff", 1), "f--");
    }
}
