//! One action of `apt-get`, and what a task reports of it.

use refit_event::Diff;
use refit_module::{Arguments, Context, Failure, Outcome, Ran};

use crate::package_manager::{Fault, PackageError, Runner, apt};

pub struct Transaction {
    /// The simulation, if there was nothing to do or in check mode.
    ran: Ran,
    has_work: bool,
}

impl Transaction {
    /// Simulates an action, and carries it out if it would do anything.
    pub fn run(
        runner: &Runner<'_>,
        program: Arguments,
        action: &[&str],
        operands: &[String],
    ) -> Result<Self, Failure> {
        let apt = program.words(action.iter().copied()).operands(operands);
        let words = action.iter().copied().chain(operands.iter().map(String::as_str));
        let what = words.collect::<Vec<_>>().join(" ");
        let failed = |error| match error {
            // Playbooks tell this from a failed installation by its having no `rc`.
            PackageError::Exited { fault: Some(Fault::NoSuchPackage(name)), .. } => {
                Failure::new(format!("No package matching '{name}' is available"))
            }
            // All of apt's errors go into the message, because the last seldom names the cause.
            _ => error.worded(|_, ran| format!("'apt-get {what}' failed: {}", ran.stderr.trim())),
        };
        let plan = apt::simulate(runner, apt.clone()).map_err(failed)?;
        if !apt::has_work(&plan) {
            return Ok(Self { ran: plan, has_work: false });
        }
        let ran = runner.cx.change(|| apt::transact(runner, apt).map_err(failed))?;
        Ok(Self { ran: ran.unwrap_or(plan), has_work: true })
    }

    /// Has apt's output even if there was nothing to do.
    pub fn outcome(&self, cx: &Context<'_>) -> Outcome {
        let mut outcome = Outcome::new(self.has_work).with_all(self.ran.untrimmed_values());
        if cx.diff && self.has_work {
            outcome.diffs.push(Diff { prepared: self.summary(), ..Diff::default() });
        }
        outcome
    }

    /// Has no output if the packages were as asked already.
    pub fn outcome_if_needed(&self, cx: &Context<'_>) -> Outcome {
        if self.has_work { self.outcome(cx) } else { Outcome::unchanged() }
    }

    /// An upgrade repeats apt's output as its `msg`.
    pub fn outcome_of_upgrade(&self, cx: &Context<'_>) -> Outcome {
        self.outcome(cx).with("msg", self.ran.stdout.as_str())
    }

    /// apt's lists of the packages that change, with the line that counts them.
    fn summary(&self) -> String {
        let is_progress = |line: &&str| line.ends_with("...");
        let is_count = |line: &&str| line.contains(" newly installed, ");
        let lines: Vec<_> = self.ran.stdout.lines().skip_while(is_progress).collect();
        let end = lines.iter().position(is_count).map_or(lines.len(), |index| index + 1);
        lines[..end].join("\n")
    }
}
