//! Versions of collections, and ranges such as `>=1.2.0,<2.0.0`.

use std::cmp::Ordering;

/// A part of a pre-release's name. A number comes before any word.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Identifier {
    Number(u64),
    Word(String),
}

/// Orders as semantic versions do, and tolerates `v1.2`.
pub fn key(version: &str) -> (Vec<u64>, bool, Vec<Identifier>) {
    let version = version.trim().trim_start_matches('v').split('+').next().unwrap_or_default();
    let (release, candidate) = version.split_once('-').unwrap_or((version, ""));
    let mut numbers: Vec<_> = release.split('.').map(|it| it.parse().unwrap_or(0)).collect();
    numbers.resize(numbers.len().max(3), 0);
    let identifier = |part: &str| {
        part.parse().map_or_else(|_| Identifier::Word(part.into()), Identifier::Number)
    };
    (numbers, candidate.is_empty(), candidate.split('.').map(identifier).collect())
}

pub fn allows(range: &str, version: &str) -> bool {
    range.split(',').map(str::trim).all(|clause| {
        let bound = clause.trim_start_matches(['<', '>', '=', '!']);
        let order = key(version).cmp(&key(bound));
        match clause.strip_suffix(bound).unwrap_or_default() {
            _ if bound == "*" || clause.is_empty() => true,
            ">=" => order.is_ge(),
            "<=" => order.is_le(),
            ">" => order.is_gt(),
            "<" => order.is_lt(),
            "!=" => order.is_ne(),
            _ => order == Ordering::Equal,
        }
    })
}

/// A pre-release is taken only if the range names one.
pub fn newest<'a>(range: &str, versions: &'a [String]) -> Option<&'a String> {
    let fits =
        |version: &&String| allows(range, version) && (key(version).1 || range.contains('-'));
    versions.iter().filter(fits).max_by_key(|version| key(version))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_newest_release_in_the_range_wins() {
        let versions = ["1.2.0", "1.10.0", "2.0.0", "3.0.0-rc1", "2.1.0-rc.10", "2.1.0-rc.9"]
            .map(String::from);
        for (range, expected) in [
            ("*", Some("2.0.0")),
            (">=1.0.0, <2.0.0", Some("1.10.0")),
            ("<2,!=1.10.0", Some("1.2.0")),
            ("==3.0.0-rc1", Some("3.0.0-rc1")),
            ("1.2", Some("1.2.0")),
            (">2.0.0", None),
            (">=2.1.0-rc.2,<2.1.0", Some("2.1.0-rc.10")),
        ] {
            assert_eq!(super::newest(range, &versions).map(String::as_str), expected, "{range}");
        }
    }
}
