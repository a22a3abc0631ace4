//! What a node has noted of its last job, and what that means.

use crate::KubeError;

#[derive(Debug)]
pub struct Record {
    pub id: String,
    /// The boot in which it started.
    pub boot: String,
    pub left: Left,
    has_restarted: bool,
    exit: Option<Exit>,
}

#[derive(Clone, Copy, Debug)]
struct Exit {
    code: u8,
    in_shutdown: bool,
}

/// What is still going on of a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Left {
    Itself,
    /// A process in the background, or a timer for a shutdown.
    Sequel,
    Nothing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Succeeded,
    /// It succeeded, or was cut short by the restart.
    Restarted,
    Exited(u8),
    Killed,
    NotStarted,
}

impl Record {
    /// From what `look` prints.
    pub fn read(answer: &str) -> Result<Option<Self>, KubeError> {
        let words: Vec<_> = answer.split_whitespace().collect();
        let (now, left, id, boot, exit) = match words[..] {
            [_] => return Ok(None),
            [now, left, id, boot, ref exit @ ..] => (now, left, id, boot, exit),
            _ => return Err(KubeError::unreadable("the Plan's record on the node", answer)),
        };
        let exit = match exit {
            [code, system] => {
                code.parse().ok().map(|code| Exit { code, in_shutdown: *system == "stopping" })
            }
            _ => None,
        };
        let left = match left {
            "itself" => Left::Itself,
            "sequel" => Left::Sequel,
            _ => Left::Nothing,
        };
        Ok(Some(Self { id: id.into(), boot: boot.into(), left, has_restarted: now != boot, exit }))
    }

    /// Whether nothing that may yet happen would change the verdict.
    pub fn is_final(&self) -> bool {
        self.has_restarted || matches!(self.verdict(), Verdict::Exited(_))
    }

    pub fn ended_in_shutdown(&self) -> bool {
        self.exit.is_some_and(|exit| exit.in_shutdown)
    }

    pub fn verdict(&self) -> Verdict {
        match self.exit {
            // In a shutdown, a script fails for reasons that say nothing about its work.
            Some(Exit { code: code @ 1.., in_shutdown: false }) => Verdict::Exited(code),
            _ if self.has_restarted => Verdict::Restarted,
            Some(_) => Verdict::Succeeded,
            None => Verdict::Killed,
        }
    }
}

impl Left {
    pub fn describe(self) -> Option<&'static str> {
        match self {
            Self::Itself => Some("waiting for the step, which is still running"),
            Self::Sequel => Some("waiting for what the step left running: it may restart the node"),
            Self::Nothing => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_restart_excuses_only_the_failure_that_it_caused() {
        for (answer, expected) in [
            ("a\nnothing job a\n0 running", Verdict::Succeeded),
            ("a\nnothing job a\n3 running", Verdict::Exited(3)),
            ("a\nnothing job a", Verdict::Killed),
            ("b\nnothing job a", Verdict::Restarted),
            ("b\nitself job a\n0 running", Verdict::Restarted),
            ("b\nnothing job a\n143 stopping", Verdict::Restarted),
            ("b\nnothing job a\n3 running", Verdict::Exited(3)),
        ] {
            assert_eq!(Record::read(answer).unwrap().unwrap().verdict(), expected, "{answer}");
        }
    }
}
