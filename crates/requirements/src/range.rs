//! Versions of roles and collections, and Galaxy's ranges such as `>=1.2.0,<2.0.0`.
//!
//! `semver` orders the versions. Its `VersionReq` is not used, because it has Cargo's meanings: there
//! `1.2.0` allows 1.9.0, `<=1.2` allows 1.2.5, and `!=` does not exist. For ansible-galaxy a bare
//! version is exact, and a missing number is 0.

use semver::{BuildMetadata, Prerelease, Version};

/// Accepts any text, because a role's versions are git tags, such as `v1.2` or `2020.01.05.1`.
/// A part that is not a number counts as 0.
pub fn version(text: &str) -> Version {
    let text = text.trim().trim_start_matches('v').split('+').next().unwrap_or_default();
    let (release, pre) = text.split_once('-').unwrap_or((text, ""));
    let mut numbers = release.split('.').map(|part| part.parse::<u64>().unwrap_or(0));
    let [major, minor, patch] = [(); 3].map(|()| numbers.next().unwrap_or(0));
    // `Version` breaks ties by its build metadata, so that can hold a fourth number.
    let further: Vec<_> = numbers.map(|number| number.to_string()).collect();
    Version {
        major,
        minor,
        patch,
        pre: Prerelease::new(pre).or_else(|_| Prerelease::new("0")).unwrap_or_default(),
        build: BuildMetadata::new(&further.join(".")).unwrap_or_default(),
    }
}

pub fn allows(range: &str, candidate: &str) -> bool {
    let candidate = version(candidate);
    range.split(',').map(str::trim).all(|clause| {
        let bound = clause.trim_start_matches(['<', '>', '=', '!']);
        let order = candidate.cmp(&version(bound));
        match clause.strip_suffix(bound).unwrap_or_default() {
            _ if bound == "*" || clause.is_empty() => true,
            ">=" => order.is_ge(),
            "<=" => order.is_le(),
            ">" => order.is_gt(),
            "<" => order.is_lt(),
            "!=" => order.is_ne(),
            _ => order.is_eq(),
        }
    })
}

/// A pre-release is taken only if the range names one, or with `pre`.
pub fn newest<'a>(range: &str, pre: bool, versions: &'a [String]) -> Option<&'a String> {
    let fits = |text: &&String| {
        allows(range, text) && (pre || version(text).pre.is_empty() || range.contains('-'))
    };
    versions.iter().filter(fits).max_by_key(|text| version(text))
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
            assert_eq!(
                super::newest(range, false, &versions).map(String::as_str),
                expected,
                "{range}"
            );
        }
    }

    /// The answers are those of ansible-core 2.19.
    #[test]
    fn ranges_mean_what_they_mean_to_ansible_galaxy() {
        for (version, range, is_allowed) in [
            ("1.2.0", "=1.2.0", true),
            ("1.2.0", "!=1.2", false),
            ("1.2.5", ">1.2", true),
            ("1.2.5", "<=1.2", false),
            ("2.0.0-rc1", "<2.0.0", true),
            ("1.2.0+a", "==1.2.0+b", true),
            ("1.2.0+a", ">1.2.0", false),
            ("1.2.0", "!=*", true),
            ("1.2.0", ">=01.0.0", true),
        ] {
            assert_eq!(super::allows(range, version), is_allowed, "{version} {range}");
        }
    }

    #[test]
    fn tags_that_are_not_semantic_versions_are_ordered_by_their_numbers() {
        for (older, newer) in
            [("v1.9", "v1.10"), ("1.2.3.9", "1.2.3.10"), ("2020.1.4", "2020.01.05")]
        {
            assert!(super::version(older) < super::version(newer), "{older}");
        }
    }
}
