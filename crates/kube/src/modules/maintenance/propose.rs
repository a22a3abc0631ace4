use refit_event::Event;
use refit_event::conclusion::{Block, Conclusion, ConclusionKind, Section};
use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params};
use refit_value::Map;

use crate::modules::cluster::{ClusterState, board};
use crate::modules::preflight::Gathered;
use crate::proposal::findings::Findings;
use crate::proposal::paragraph;

/// Says what the run will do. In check mode it ends the run with that plan, and fails if an earlier
/// task has found a blocker.
#[derive(Params)]
pub struct Propose {
    /// The work in a few words, such as `Upgrade containerd to 2.1.4`.
    title: String,
    /// What is left to do, in order.
    steps: Vec<String>,
    /// Further texts by their titles, such as a difference. They are shown line for line.
    details: Option<Map>,
}

refit_module::register!(Propose);

impl Module for Propose {
    const NAMES: &[&str] = &["refit.k8s.propose"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        board::show_title(cx, self.title.clone());
        if !cx.check {
            cx.sink().emit(Event::Note { verbosity: 0, host: None, message: &self.summary() });
            return Ok(Outcome::unchanged());
        }
        let (state, gathered) = (cx.run_state::<ClusterState>(), cx.run_state::<Gathered>());
        let mut found = gathered.findings.lock().clone();
        found.sort();
        let (refusals, remarks) = (gathered.refusals.lock().clone(), state.remarks());
        let findings = Findings::new(&found, &refusals, &remarks);
        let conclusion = self.plan(cx, &findings);
        let result = if findings.is_blocked() {
            Err(Failure::new(conclusion.headline.clone()).with("blocked", true))
        } else {
            Ok(Outcome::unchanged().with("blocked", false))
        };
        state.conclude(conclusion);
        result
    }
}

impl Propose {
    fn details(&self) -> impl Iterator<Item = (String, String)> {
        let all = self.details.iter().flat_map(|details| details.iter());
        all.map(|(title, text)| (title.to_string(), text.to_string().trim_end().to_owned()))
            .filter(|(_, text)| !text.is_empty())
    }

    fn summary(&self) -> String {
        let head = if self.steps.is_empty() {
            format!("{}: nothing to do.", self.title)
        } else {
            format!("Plan: {}\n  {}", self.title, self.steps.join("\n  "))
        };
        let details = self
            .details()
            .map(|(title, text)| format!("\n{title}:\n  {}", text.replace('\n', "\n  ")));
        [head].into_iter().chain(details).collect()
    }

    fn plan(&self, cx: &Context<'_>, findings: &Findings<'_>) -> Conclusion {
        let (verdict, next) = if findings.is_blocked() {
            ("not ready", Some(("Deal with the blockers, and check again:", cx.invocation())))
        } else if self.steps.is_empty() {
            ("nothing to do", None)
        } else {
            ("ready", Some(("This carries out the plan:", cx.invocation().for_real())))
        };
        let steps = (!self.steps.is_empty()).then(|| Block::Quote(self.steps.join("\n")));
        let mut sections = Vec::from_iter(findings.blockers());
        sections.extend(steps.map(|steps| Section::new("Order", vec![steps])));
        sections
            .extend(self.details().map(|(title, it)| Section::new(title, vec![Block::Quote(it)])));
        sections.extend(findings.warnings().into_iter().chain(findings.waived()));
        sections.extend(next.map(|(advice, command)| {
            Section::new(
                "Next",
                vec![paragraph(advice), Block::Command(command.line(&**cx.sink()))],
            )
        }));
        let headline = format!("{}: {verdict}, with {}", self.title, findings.tally());
        Conclusion { kind: ConclusionKind::Plan, headline, sections }
    }
}
