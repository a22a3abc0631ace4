use std::sync::atomic::Ordering;

use refit_event::Event;
use refit_module::{Context, Module, ModuleResult, Outcome, Params};

use super::session::Session;
use crate::diagnostics;

/// Keeps in the run folder the node's kubelet and runtime journals and static pod logs, and, once a
/// run, the cluster's nodes, events, pending pods and budgets. Returns their `names`.
#[derive(Params)]
pub struct Diagnostics {}

refit_module::register!(Diagnostics);

impl Module for Diagnostics {
    const NAMES: &[&str] = &["refit.k8s.diagnostics"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        let host = cx.step.delegate.as_ref().unwrap_or(&cx.step.host);
        let mut documents = diagnostics::of_machine(session.cluster.host(host)?.machine);
        if !session.shared.has_cluster_diagnostics.swap(true, Ordering::Relaxed) {
            documents.extend(diagnostics::of_cluster(session.api()));
        }
        for (name, text) in &documents {
            cx.sink().emit(Event::Attachment { step: cx.step, name, bytes: text.as_bytes() });
        }
        let names: Vec<_> = documents.iter().map(|(name, _)| *name).collect();
        Ok(Outcome::unchanged().with("names", names))
    }
}
