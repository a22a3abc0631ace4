use std::io::{self, IsTerminal};
use std::time::Duration;

use chrono::Local;
use refit_event::screen;
use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params, Traits};

/// Waits for a time, or for the user to press Enter.
#[derive(Params)]
pub struct Pause {
    /// How many minutes to wait.
    minutes: Option<f64>,
    /// How many seconds to wait.
    seconds: Option<f64>,
    /// What to ask, or to show while waiting.
    prompt: Option<String>,
    /// Show what the user types.
    #[param(default = true)]
    echo: bool,
}

refit_module::register!(Pause);

impl Module for Pause {
    const NAMES: &[&str] = &["ansible.builtin.pause"];
    const TRAITS: Traits = Traits::PROMPTING;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let seconds = match (self.minutes, self.seconds) {
            (Some(_), Some(_)) => {
                return Err(Failure::new("parameters are mutually exclusive: minutes|seconds"));
            }
            (minutes, seconds) => seconds.or(minutes.map(|minutes| minutes * 60.0)),
        };
        let start = Local::now();
        let mut answer = String::new();
        if let Some(seconds) = seconds {
            let wait =
                Duration::try_from_secs_f64(seconds.trunc().clamp(1.0, 1e9)).unwrap_or_default();
            cx.progress(&format!("Pausing for {} seconds", wait.as_secs()));
            self.prompt.iter().for_each(|prompt| cx.progress(prompt));
            cx.sleep(wait)?;
        } else if io::stdin().is_terminal() {
            answer = screen::ask(|| self.ask(cx))
                .map_err(|error| Failure::new(format!("cannot read the answer: {error}")))?;
        } else {
            cx.warn("Not waiting for response to prompt as stdin is not interactive");
        }

        let stop = Local::now();
        let waited = (stop - start).as_seconds_f64();
        let (amount, unit) =
            if self.seconds.is_some() { (waited, "seconds") } else { (waited / 60.0, "minutes") };
        let [start_text, stop_text] =
            [start, stop].map(|time| time.format("%F %T%.6f").to_string());
        Ok(Outcome::unchanged()
            .with("rc", 0)
            .with("stdout", format!("Paused for {amount:.2} {unit}"))
            .with("stderr", "")
            .with("start", start_text)
            .with("stop", stop_text)
            .with("delta", (stop - start).num_seconds())
            .with("echo", self.echo)
            .with("user_input", answer))
    }
}

impl Pause {
    fn ask(&self, cx: &Context<'_>) -> io::Result<String> {
        cx.progress(self.prompt.as_deref().unwrap_or("Press Enter to continue"));
        if self.echo {
            return io::stdin().lines().next().unwrap_or_else(|| Ok(String::new()));
        }
        rpassword::read_password().inspect(|answer| cx.sink().learn_secret(answer))
    }
}
