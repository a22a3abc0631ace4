//! Rules about what an object holds.

use super::Weighed;
use crate::preflight::Finding;
use crate::preflight::object::{Object, Origin, Tree};
use crate::preflight::rules::{Found, ObjectTest};

/// A longer value is a file or a record, which may hold anything.
const LONGEST_QUOTE: usize = 200;

pub fn inspect(weighed: Weighed<'_>, test: &ObjectTest, object: &Object<'_>) -> Vec<Finding> {
    let is_of_kind = test.kinds.is_empty() || test.kinds.iter().any(|kind| kind.fits(object));
    let is_spared = test.only_if_drained && object.origin == Origin::Cluster { is_drained: false };
    if !is_of_kind || is_spared {
        return Vec::new();
    }
    let found = if test.fields.is_empty() {
        vec![Found::whole(object)]
    } else {
        test.fields.iter().flat_map(|path| path.find(object, object.tree)).collect()
    };
    (found.iter())
        .filter(|found| test.unless.iter().all(|path| path.find(object, found.holder).is_empty()))
        .filter_map(|found| judge(weighed, test, object, found))
        .collect()
}

fn judge(
    weighed: Weighed<'_>,
    test: &ObjectTest,
    object: &Object<'_>,
    found: &Found<'_>,
) -> Option<Finding> {
    let mut finding = weighed.finding(String::new(), String::new());
    let mut evidence = match (found.trail.as_str(), test.unless.as_slice()) {
        ("", []) => "it is of that kind".to_owned(),
        ("", absent) => {
            let absent: Vec<_> = absent.iter().map(|path| path.written.as_str()).collect();
            format!("it has no {}", absent.join(" or "))
        }
        (trail, _) => format!("it has {trail}"),
    };
    if let Some(pattern) = &test.matches {
        let value = found.node.scalar_text()?;
        let captures = pattern.captures(&value)?;
        if test.except.as_ref().is_some_and(|exception| exception.is_match(&value)) {
            return None;
        }
        if object.kind != "Secret" && value.len() <= LONGEST_QUOTE {
            evidence = format!("{} has `{value}`", found.trail);
            for words in [&mut finding.message, &mut finding.fix] {
                let template = std::mem::take(words);
                captures.expand(&template, words);
            }
        }
    }
    Some(finding.about(object.title(), evidence).at(found.position))
}
