//! Finds why something failed, or why a wait does not end.
//!
//! Each source of evidence gives [`Clue`]s: `machine` over SSH, and an [`Inquiry`] through the API.
//! They are asked only about what is known to be in trouble, and nothing here fails: evidence that
//! cannot be had is no clue. [`account`] turns clues into a message whose first line is the cause.

mod disk;
mod inquiry;
mod machine;
mod pacing;
mod pod;
mod services;
pub mod static_pods;
mod words;

pub use inquiry::Inquiry;
pub use machine::{behind_etcd_member, of_etcd_member, of_machine, of_reboot};
pub use pacing::Paced;
pub use pod::registrys_answer;
pub use words::{last_words, quote};

/// How many nodes, workloads or pods are looked into at a time. More seldom add a new reason.
pub const MOST_EXAMINED: usize = 3;

/// Each kind can bring about those after it, so the first that is found leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Reboot,
    LostLink,
    FullDisk,
    Runtime,
    Kubelet,
    Etcd,
    ControlPlane,
    NodeCondition,
    Pod,
    /// A warning that Kubernetes has recorded, which may be over by now.
    Event,
    Budget,
    /// True, but not shown to be the reason. It never leads.
    Circumstance,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Clue {
    pub kind: Kind,
    /// One line that stands alone.
    pub text: String,
    pub remedy: Option<String>,
}

impl Clue {
    pub fn new(kind: Kind, text: impl AsRef<str>) -> Self {
        let text = text.as_ref().lines().map(str::trim).collect::<Vec<_>>().join(" ");
        Self { kind, text, remedy: None }
    }

    pub fn with_remedy(self, remedy: impl Into<String>) -> Self {
        Self { remedy: Some(remedy.into()), ..self }
    }

    /// The same clue as the reason for `effect`.
    pub fn behind(self, effect: &str) -> Self {
        Self { text: format!("{effect}: {}", self.text), ..self }
    }
}

/// The clue that explains most. Of two of a kind, it is the earlier.
pub fn best(clues: &[Clue]) -> Option<&Clue> {
    clues.iter().filter(|clue| clue.kind != Kind::Circumstance).min_by_key(|clue| clue.kind)
}

/// The cause, what `failed`, the other clues, and the remedy. With no cause it begins with what failed.
pub fn account(failed: &str, clues: &[Clue]) -> String {
    let cause = best(clues);
    let mut lines = Vec::from_iter(cause.map(|clue| clue.text.clone()));
    lines.push(failed.to_owned());
    let mut others: Vec<_> = clues.iter().collect();
    others.sort_by_key(|clue| clue.kind);
    let mut shown = 0;
    for other in others {
        if shown < MOST_EXAMINED && lines.iter().all(|line| !line.contains(&other.text)) {
            lines.push(format!("Also: {}", other.text));
            shown += 1;
        }
    }
    let remedy = cause.and_then(|clue| clue.remedy.as_ref());
    lines.extend(remedy.map(|remedy| format!("To fix: {remedy}.")));
    lines.join("\n")
}

/// The failure of a task that knows nothing of clusters, with what its machine shows afterwards.
/// That may have nothing to do with it, so it leads only if the failure itself speaks of it, or
/// if the machine went down.
pub fn in_hindsight(failed: &str, mut clues: Vec<Clue>) -> String {
    clues.retain(|clue| !failed.contains(&clue.text));
    for clue in clues.iter_mut().filter(|clue| clue.kind != Kind::Reboot) {
        if clue.kind != Kind::FullDisk || !disk::is_blamed_in(failed) {
            clue.kind = Kind::Circumstance;
        }
    }
    account(failed, &clues)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_deepest_cause_leads_and_a_circumstance_never_does() {
        let pressure = Clue::new(Kind::Circumstance, "Node w1 has MemoryPressure");
        let clues = [
            pressure.clone(),
            Clue::new(Kind::Kubelet, "the kubelet exits"),
            Clue::new(Kind::FullDisk, "/var is full").with_remedy("free space"),
        ];
        assert_eq!(
            account("gave up", &clues),
            "/var is full\ngave up\nAlso: the kubelet exits\nAlso: Node w1 has MemoryPressure\n\
             To fix: free space."
        );
        assert_eq!(account("gave up", &[pressure]), "gave up\nAlso: Node w1 has MemoryPressure");
    }

    #[test]
    fn a_full_disk_is_blamed_only_for_a_lack_of_space() {
        let disk = || vec![Clue::new(Kind::FullDisk, "/var is full")];
        assert_eq!(in_hindsight("404 Not Found", disk()), "404 Not Found\nAlso: /var is full");
        let failed = "write: No space left on device";
        assert_eq!(in_hindsight(failed, disk()), format!("/var is full\n{failed}"));
    }
}
