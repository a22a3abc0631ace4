//! What a rollback of workers undoes in the record of an unfinished upgrade.

use super::{Gate, Step, UpgradeRecord};
use crate::Version;

impl UpgradeRecord {
    /// So that kubeadm runs on the node again. Tells whether the node stays unfinished, because its
    /// `after_node` hook has yet to undo what its `before_node` hook did.
    pub fn forget_progress_of(&mut self, node: &str) -> bool {
        self.marks.remove(node);
        let Some(mut progress) = self.unfinished.remove(node) else { return false };
        let awaits_hook = progress.may_have_damaged(false);
        if awaits_hook {
            progress.steps = [Step::BeforeNode].into();
            self.unfinished.insert(node.to_owned(), progress);
        }
        awaits_hook
    }

    /// No worker runs more than `newest`, so later hops need a first worker again, and its gate.
    pub fn forget_workers_beyond(&mut self, newest: Version) {
        for (_, steps) in self.steps.iter_mut().filter(|(hop, _)| **hop > newest) {
            steps
                .retain(|it| !matches!(it, Step::FirstWorker | Step::Gate(Gate::AfterFirstWorker)));
        }
        self.held_at.take_if(|held| held.gate == Gate::AfterFirstWorker && held.hop > newest);
    }
}

#[cfg(test)]
mod tests {
    use super::super::{HopGate, NodeProgress};
    use super::*;

    #[test]
    fn the_gate_holds_again_and_a_hook_is_still_owed() {
        let [old, hop] = ["1.32.3", "1.33.4"].map(|it| it.parse::<Version>().unwrap());
        let (mut record, gate) = (UpgradeRecord::new(hop), Gate::AfterFirstWorker);
        record.steps.insert(hop, [Step::BeforeHop, Step::FirstWorker, Step::Gate(gate)].into());
        let steps = [Step::BeforeNode, Step::Kubeadm].into();
        record.unfinished.insert("w1".into(), NodeProgress { hop, steps, watchers: 0 });

        assert!(record.forget_progress_of("w1"));
        assert_eq!(record.unfinished["w1"].steps, [Step::BeforeNode].into());
        record.forget_workers_beyond(hop);
        assert!(record.has_passed(HopGate { gate, hop }));
        record.forget_workers_beyond(old);
        assert_eq!(record.steps[&hop], [Step::BeforeHop].into());
    }
}
