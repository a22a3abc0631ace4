//! How a run ended, and its exit codes.

use refit_event::Tally;
use refit_value::source::{Diagnostic, Problem};
use refit_value::{Map, Text};

pub struct Ending {
    /// Absent when an error ended the run.
    pub recap: Option<Vec<(Text, Tally)>>,
    /// The hosts that failed or could not be reached.
    pub lost: Vec<Text>,
    pub stats: Map,
    pub exit_code: u8,
}

impl Ending {
    pub(crate) const HOSTS_FAILED: u8 = 2;
    pub const HOSTS_UNREACHABLE: u8 = 4;
    pub const DRIFTED: u8 = 10;
    pub const LOCKED: u8 = 11;
    pub const OUTSIDE_WINDOW: u8 = 12;
    pub const PAST_DEADLINE: u8 = 13;
    /// The run succeeded, but a report file or a notification about it failed.
    pub const UNTOLD: u8 = 14;
    /// A gate waits for a person's approval.
    pub const HELD: u8 = 15;
    pub const INTERRUPTED: u8 = 99;

    /// The end of a run that never started.
    pub fn unstarted(exit_code: u8) -> Self {
        Self { recap: None, lost: Vec::new(), stats: Map::new(), exit_code }
    }

    /// Whether a signal, the maintenance window, the deadline or a gate stopped the run with work left.
    pub fn is_cut_short(exit_code: u8) -> bool {
        matches!(
            exit_code,
            Self::INTERRUPTED | Self::OUTSIDE_WINDOW | Self::PAST_DEADLINE | Self::HELD
        )
    }

    /// Whether the run has nothing left to do.
    pub fn is_complete(exit_code: u8) -> bool {
        matches!(exit_code, 0 | Self::DRIFTED | Self::UNTOLD)
    }

    /// Ansible's exit code for an error that ends the run.
    pub fn exit_code_for(error: &Diagnostic) -> u8 {
        match error.problem {
            Problem::Syntax | Problem::Unsupported | Problem::MissingModule => 4,
            Problem::Invalid | Problem::Missing | Problem::Warning => 1,
            Problem::Usage => 5,
        }
    }
}
