//! The table that `scripts/removals` makes from the real programs.

use refit_value::source::{Diagnostic, Source};

use super::{Rule, Test, load};

/// Leaves out the flags and kinds of the rules kept by hand, which know the version or the fix better.
pub fn beside(kept: &[Rule]) -> Result<Vec<Rule>, Diagnostic> {
    let mut rules = load::rules(&Source::new("generated.yml", include_str!("generated.yml")))?;
    rules.retain_mut(|rule| kept.iter().all(|kept| give_way(&mut rule.test, &kept.test)));
    Ok(rules)
}

/// Tells whether anything is left of the test.
fn give_way(test: &mut Test, kept: &Test) -> bool {
    match (test, kept) {
        (Test::Api(test), Test::Api(kept)) if test.version == kept.version => {
            test.kinds.retain(|kind| !kept.kinds.is_empty() && !kept.kinds.contains(kind));
            !test.kinds.is_empty()
        }
        (Test::Flag(test), Test::Flag(kept))
            if test.component == kept.component && kept.values.is_empty() =>
        {
            test.flags.retain(|flag| !kept.flags.contains(flag));
            !test.flags.is_empty()
        }
        _ => true,
    }
}
