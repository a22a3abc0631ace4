use refit_engine::Ending;

/// An exit code as a word. `docs/pipelines.md` lists both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Ok,
    Failed,
    Unreachable,
    Refused,
    Interrupted,
    Drifted,
    Locked,
    OutsideWindow,
    PastDeadline,
    Held,
}

impl Verdict {
    pub(crate) const ALL: [Self; 10] = [
        Self::Ok,
        Self::Failed,
        Self::Unreachable,
        Self::Refused,
        Self::Interrupted,
        Self::Drifted,
        Self::Locked,
        Self::OutsideWindow,
        Self::PastDeadline,
        Self::Held,
    ];

    /// Ansible exits with 4 both for a host that is unreachable and for a syntax error.
    pub(crate) fn of(exit_code: u8, has_started: bool, has_recap: bool) -> Self {
        match exit_code {
            0 => Self::Ok,
            Ending::DRIFTED => Self::Drifted,
            Ending::LOCKED => Self::Locked,
            Ending::OUTSIDE_WINDOW => Self::OutsideWindow,
            Ending::PAST_DEADLINE => Self::PastDeadline,
            Ending::HELD => Self::Held,
            Ending::INTERRUPTED => Self::Interrupted,
            _ if !has_started => Self::Refused,
            Ending::HOSTS_UNREACHABLE if has_recap => Self::Unreachable,
            _ => Self::Failed,
        }
    }

    pub(crate) fn word(self) -> &'static str {
        self.words().0
    }

    pub(crate) fn phrase(self) -> &'static str {
        self.words().1
    }

    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Ok => ("ok", "succeeded"),
            Self::Failed => ("failed", "failed"),
            Self::Unreachable => ("unreachable", "ended with unreachable hosts"),
            Self::Refused => ("refused", "was refused"),
            Self::Interrupted => ("interrupted", "was interrupted"),
            Self::Drifted => ("drifted", "found drift"),
            Self::Locked => ("locked", "was locked out by another run"),
            Self::OutsideWindow => ("outside_window", "stopped outside its window"),
            Self::PastDeadline => ("past_deadline", "stopped at its deadline"),
            Self::Held => ("held", "was held at a gate"),
        }
    }
}
