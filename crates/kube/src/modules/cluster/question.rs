//! Asking the user before something is lost for good.

use std::io::{self, IsTerminal};

use refit_event::screen;
use refit_module::{Context, Failure};

use super::session::ClusterState;

pub struct Question {
    /// What the user types, which is a verb.
    pub word: &'static str,
    /// The work, as a noun.
    pub work: &'static str,
    /// What gives the answer beforehand.
    pub variable: &'static str,
}

impl Question {
    /// Fails unless the user agrees. The loss must have been stated.
    pub fn ask(&'static self, cx: &Context<'_>) -> Result<(), Failure> {
        let Self { word, work, variable } = self;
        if !io::stdin().is_terminal() {
            cx.run_state::<ClusterState>().closing.lock().awaits_consent = Some(self);
            return Err(Failure::new(format!(
                "there is no terminal to ask at, so this run has changed nothing. To accept the \
                 loss that is stated above, add -e {variable}=true"
            )));
        }
        let answer = screen::ask(|| {
            cx.progress(&format!("Type `{word}` to accept the loss that is stated above"));
            io::stdin().lines().next().transpose()
        });
        match answer {
            Ok(Some(answer)) if answer.trim() == *word => Ok(()),
            Ok(_) => Err(Failure::new(format!(
                "the {work} was declined, and this run has changed nothing"
            ))),
            Err(error) => Err(Failure::new(format!("cannot read the answer: {error}"))),
        }
    }
}
