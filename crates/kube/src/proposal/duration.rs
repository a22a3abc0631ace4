//! How long an upgrade will take, and what that estimate rests on.

use std::time::Duration;

use refit_event::conclusion::Section;

use super::{counted, paragraph, table};
use crate::upgrade::Upgrade;
use crate::upgrade::estimate::{BACKUP, KUBEADM, KUBELET, POD_START, Round, about};

/// For each hop: downloading the binaries, and mirroring and pulling the images.
const DOWNLOADS: Duration = Duration::from_mins(1);
const REHEARSAL: Duration = Duration::from_secs(30);

pub struct Parts {
    pub total: Duration,
    /// Each part of the run, with its time and what that rests on.
    rows: Vec<(&'static str, Duration, String)>,
}

impl Parts {
    pub fn of(upgrade: &Upgrade, is_rehearsed: bool) -> Self {
        let rounds = upgrade.estimate.rounds(&upgrade.plan);
        let (control_planes, workers): (Vec<&Round<'_>>, Vec<_>) =
            rounds.iter().partition(|round| round.is_control_plane);
        let work = |rounds: &[&Round<'_>]| rounds.iter().map(|round| round.work).sum::<Duration>();
        let turns = |rounds: &[&Round<'_>], each: Duration| {
            format!("{} of {} s", counted(rounds.len(), "turn"), each.as_secs())
        };
        let to_prepare = if upgrade.is_prepared { &[] } else { upgrade.plan.as_slice() };
        let per_hop = |each: Duration| to_prepare.iter().map(|_| each).sum::<Duration>();
        let rehearsal = if is_rehearsed { per_hop(REHEARSAL) } else { Duration::ZERO };
        let slowest = rounds.iter().map(|round| round.drain).max().unwrap_or_default();
        let drains = format!(
            "each turn's longest grace period, at most {}, and {} for new pods",
            about(slowest.saturating_sub(POD_START)),
            about(POD_START)
        );
        let mut parts = vec![
            ("Downloads", per_hop(DOWNLOADS), format!("{} a hop", about(DOWNLOADS))),
            ("Rehearsal", rehearsal, format!("{} a hop", about(REHEARSAL))),
            (
                "Backups",
                upgrade.estimate.backups(&upgrade.plan),
                format!("{} a control plane and hop", about(BACKUP)),
            ),
            (
                "Control planes",
                work(&control_planes),
                format!("{}, as is usual for kubeadm", turns(&control_planes, KUBEADM + KUBELET)),
            ),
            ("Workers", work(&workers), turns(&workers, KUBELET)),
            ("Drains", rounds.iter().map(|round| round.drain).sum(), drains),
            (
                "Waiting",
                rounds.iter().map(|round| round.fixed).sum(),
                "control_plane_settle and first_worker_soak".to_owned(),
            ),
        ];
        parts.retain(|(_, time, _)| !time.is_zero());
        Self { total: per_hop(DOWNLOADS) + rehearsal + upgrade.time_left(), rows: parts }
    }

    pub fn section(&self) -> Section {
        let rows = self
            .rows
            .iter()
            .map(|(part, time, why)| [(*part).to_owned(), about(*time), why.clone()]);
        let caveat = "Pods that end before their grace period is over make it shorter. Hooks and \
                      gates add their own time. So do slow downloads, a large etcd, and budgets \
                      that let one slow pod go at a time. The run corrects the estimate as nodes \
                      are done.";
        Section::new(
            format!("Duration: about {}", about(self.total)),
            vec![table(["Part", "Time", "Rests on"], rows), paragraph(caveat)],
        )
    }
}
