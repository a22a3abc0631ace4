//! Collects the reports of a loop's items, new or saved.
//!
//! A loop that builds up a variable has every stage of it in its results. Unless something reads
//! those, a stage that a later item has replaced is kept only as its difference from that item's.

use std::collections::HashMap;

use refit_module::Effect;
use refit_value::{Text, Value};

use super::format::Change;
use crate::report::StepReport;

pub struct LoopReports {
    reports: Vec<StepReport>,
    /// The results of a loop that succeeds are registered or shown.
    are_read: bool,
    /// The item that last gave each variable a large value.
    setters: HashMap<Variable, usize>,
    replaced: Vec<Replaced>,
}

#[derive(PartialEq, Eq, Hash)]
struct Variable {
    name: String,
    /// Whose it is, with `delegate_facts`.
    delegate: Option<Text>,
    is_cacheable: bool,
}

/// The item `earlier` has null for the variable. `change` gives its value from that of `later`.
struct Replaced {
    name: String,
    earlier: usize,
    later: usize,
    change: Change,
}

impl LoopReports {
    pub fn new(are_read: bool) -> Self {
        Self { reports: Vec::new(), are_read, setters: HashMap::new(), replaced: Vec::new() }
    }

    pub fn push(&mut self, report: StepReport) {
        let later = self.reports.len();
        let delegate = report.delegate_with_facts().cloned();
        let is_cacheable =
            matches!(report.effect, Some(Effect::SetVariables { cacheable: true, .. }));
        for (name, value) in report.large_variables().filter(|_| !self.are_read) {
            let variable = Variable { name: name.into(), delegate: delegate.clone(), is_cacheable };
            if let Some(earlier) = self.setters.insert(variable, later)
                && let Some(old) = self.reports[earlier].replace_variable(name, Value::Null)
            {
                let change = Change::between(value, &old);
                self.replaced.push(Replaced { name: name.into(), earlier, later, change });
            }
        }
        self.reports.push(report);
    }

    /// If an item went wrong, the results are whole again, because a `rescue` can read them.
    pub fn finish(mut self) -> Vec<StepReport> {
        if self.reports.iter().any(StepReport::went_wrong) {
            for Replaced { name, earlier, later, change } in self.replaced.iter().rev() {
                let found = self.reports[*later].large_variables().find(|(other, _)| other == name);
                let Some(mut value) = found.map(|(_, value)| value.clone()) else { continue };
                change.apply(&mut value);
                self.reports[*earlier].replace_variable(name, value);
            }
        }
        self.reports
    }
}
