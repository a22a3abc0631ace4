//! JUnit XML: a suite for each play, and a case for each task on each host.

use std::collections::HashMap;
use std::time::Duration;

use indexmap::IndexMap;
use quick_junit::{NonSuccessKind, Report, SerializeError, TestCase, TestCaseStatus, TestSuite};
use refit_event::Status;

use super::{Case, Digest, Verdict, shortened};

const LONGEST_TITLE: usize = 500;
const LONGEST_TEXT: usize = 16 << 10;

impl Digest {
    pub fn junit(&self) -> Result<String, SerializeError> {
        let mut suites = IndexMap::new();
        let mut seen = HashMap::new();
        for case in self.cases.values() {
            // CI servers show only one of the cases that share a name.
            let count = seen.entry((&case.play, &case.task, &case.host)).or_insert(0);
            *count += 1;
            let suite =
                suites.entry(&case.play).or_insert_with(|| TestSuite::new(title(&case.play)));
            suite.add_test_case(self.test_case(case, *count));
            *suite.time.get_or_insert_default() += Duration::from_millis(case.elapsed_ms);
        }
        let mut report = Report::new(title(&self.subject()));
        report.set_timestamp(self.started).set_time(Duration::from_millis(self.elapsed_ms()));
        report.add_test_suites(suites.into_values().chain(self.own_suite()));
        report.to_string()
    }

    fn test_case(&self, case: &Case, count: u32) -> TestCase {
        let details = [Some(case.message.clone()), Some(case.detail.clone()), case.source()];
        let details = details.into_iter().chain([case.log.clone()]).flatten();
        let details = details.filter(|it| !it.is_empty()).collect::<Vec<_>>().join("\n");
        let status = match case.status {
            None => trouble(NonSuccessKind::Error, "unfinished", "the task did not end", ""),
            Some(Status::Unreachable) if case.is_failure => {
                trouble(NonSuccessKind::Error, "unreachable", &case.message, &details)
            }
            _ if case.is_failure => {
                trouble(NonSuccessKind::Failure, "failed", &case.message, &details)
            }
            Some(Status::Changed) if self.verdict() == Verdict::Drifted => {
                trouble(NonSuccessKind::Failure, "drifted", "changed", &details)
            }
            Some(Status::Skipped) => {
                let mut skipped = TestCaseStatus::skipped();
                skipped.set_message(title(&case.message));
                skipped
            }
            _ => TestCaseStatus::success(),
        };
        let has_more_to_say = matches!(status, TestCaseStatus::Success { .. })
            && !(case.message.is_empty() && case.detail.is_empty());
        let again = if count > 1 { format!(" ({count})") } else { String::new() };
        let mut test =
            TestCase::new(format!("[{}] {}{again}", title(&case.host), title(&case.task)), status);
        test.set_classname(title(&case.play)).set_time(Duration::from_millis(case.elapsed_ms));
        if has_more_to_say {
            test.set_system_out(text(&details));
        }
        test
    }

    /// A run that went wrong outside any task must not look like a pass.
    fn own_suite(&self) -> Option<TestSuite> {
        let verdict = self.verdict();
        let is_told = match verdict {
            Verdict::Ok | Verdict::Drifted => true,
            Verdict::Failed | Verdict::Unreachable => {
                self.errors.is_empty() && self.failures().next().is_some()
            }
            _ => false,
        };
        if is_told {
            return None;
        }
        let reasons: Vec<_> = self.errors.iter().chain(&self.stopped).cloned().collect();
        let message = reasons.first().map_or(verdict.phrase(), String::as_str);
        let status = trouble(NonSuccessKind::Error, verdict.word(), message, &reasons.join("\n"));
        let mut test = TestCase::new(title(&self.subject()), status);
        test.set_classname("refit");
        let mut suite = TestSuite::new("refit");
        suite.add_test_case(test);
        Some(suite)
    }
}

fn trouble(kind: NonSuccessKind, word: &str, message: &str, details: &str) -> TestCaseStatus {
    let mut status = TestCaseStatus::non_success(kind);
    status.set_type(word).set_message(title(message)).set_description(text(details));
    status
}

fn title(text: &str) -> String {
    legal(shortened(text.lines().next().unwrap_or_default(), LONGEST_TITLE))
}

fn text(text: &str) -> String {
    legal(shortened(text, LONGEST_TEXT))
}

/// XML has no way to write these two characters.
fn legal(text: String) -> String {
    text.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
