//! The state of the job that a Plan started last on a node, as `node.sh` keeps it there.

use crate::KubeError;

#[derive(Debug)]
pub struct LastJob {
    pub id: String,
    /// The node's boot id when the job started.
    pub boot: String,
    pub running: Running,
    has_restarted: bool,
    exit: Option<Exit>,
}

#[derive(Clone, Copy, Debug)]
struct Exit {
    code: u8,
    in_shutdown: bool,
}

/// Which part of a job is still running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Running {
    /// The step's own process.
    Step,
    /// Something that the step left behind: a background process, or a scheduled shutdown.
    Background,
    Nothing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Succeeded,
    /// The node restarted, either after the step succeeded or while it ran.
    Restarted,
    Exited(u8),
    Killed,
    NotStarted,
}

impl LastJob {
    /// Parses the output of `look` in `node.sh`. `None` if the node has started no job.
    pub fn read(answer: &str) -> Result<Option<Self>, KubeError> {
        let words: Vec<_> = answer.split_whitespace().collect();
        let (now, running, id, boot, exit) = match words[..] {
            [_] => return Ok(None),
            [now, running, id, boot, ref exit @ ..] => (now, running, id, boot, exit),
            _ => return Err(KubeError::unreadable("the Plan's record on the node", answer)),
        };
        let exit = match exit {
            [code, system] => {
                code.parse().ok().map(|code| Exit { code, in_shutdown: *system == "stopping" })
            }
            _ => None,
        };
        let running = match running {
            "itself" => Running::Step,
            "sequel" => Running::Background,
            _ => Running::Nothing,
        };
        Ok(Some(Self {
            id: id.into(),
            boot: boot.into(),
            running,
            has_restarted: now != boot,
            exit,
        }))
    }

    /// Whether the verdict can no longer change.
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

impl Running {
    pub fn describe(self) -> Option<&'static str> {
        match self {
            Self::Step => Some("waiting for the step, which is still running"),
            Self::Background => {
                Some("waiting for what the step left running: it may restart the node")
            }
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
            assert_eq!(LastJob::read(answer).unwrap().unwrap().verdict(), expected, "{answer}");
        }
    }
}
