//! Commands that modules run: within the task's deadline, and with their output in the task's log.

use std::sync::Arc;

use refit_event::secret::values;
use refit_event::{Event, Stream};
use refit_host::{Captured, Command, Exit, Host, HostError, OnOutput, Shortfall, parallel, quote};
use refit_value::Map;
use refit_value::map;

use super::printed::{self, OutputUse, Partial, Printed, into_text};
use super::{Cause, Context, Failure, Purpose};

/// A command that ran to its end, with any exit code.
#[derive(Clone, Debug)]
pub struct Ran {
    pub exit: Exit,
    pub stdout: String,
    pub stderr: String,
    /// Why stdout or stderr is incomplete, if it is.
    partial: [Option<Partial>; 2],
}

impl Ran {
    /// `rc`, `stdout`, `stderr` and their lines.
    pub fn values(&self) -> Map {
        self.values_without(&['\r', '\n'])
    }

    /// The same, with the newlines at the end of the output.
    pub fn untrimmed_values(&self) -> Map {
        self.values_without(&[])
    }

    fn values_without(&self, ending: &[char]) -> Map {
        let mut values = map! { "rc" => self.exit.rc() };
        let streams = [("stdout", &self.stdout), ("stderr", &self.stderr)];
        for ((name, text), partial) in streams.into_iter().zip(self.partial) {
            printed::describe(&mut values, name, text.trim_end_matches(ending), partial);
        }
        values
    }

    /// Fails if some of the output is missing.
    pub(crate) fn whole(self, program: &str) -> Result<Self, Failure> {
        // A daemon that the program started may keep printing. The program's own output is still
        // complete.
        let is_harmless = |why: &Partial| *why == Partial::OnNode(Shortfall::StillPrinting);
        match self.partial.into_iter().flatten().find(|why| !is_harmless(why)) {
            None => Ok(self),
            Some(why) => {
                let message = format!("the output of {program} is not whole: {why}");
                Err(Failure::new(message).with_all(self.values()))
            }
        }
    }

    /// Turns a non-zero exit into a failure that says what could not be done, and why.
    pub fn or_fail(self, what: &str) -> Result<Self, Failure> {
        if self.exit.success() {
            return Ok(self);
        }
        let output = if self.stderr.trim().is_empty() { &self.stdout } else { &self.stderr };
        // GNU's programs follow the cause with a pointer to their help.
        let is_hint = |line: &str| line.starts_with("Try ") && line.contains("--help");
        let mut lines = output.trim().lines();
        let reason = lines.rfind(|line| !is_hint(line)).unwrap_or("it printed nothing");
        Err(Failure::new(format!("{what}: {reason}")).with_all(self.values()))
    }
}

impl Context<'_> {
    /// Runs a command that does the task's work. It is logged, and it is never run twice.
    pub fn run(&self, command: Command) -> Result<Ran, Failure> {
        self.run_on(&self.host()?, command)
    }

    pub fn run_on(&self, host: &Arc<dyn Host>, command: Command) -> Result<Ran, Failure> {
        self.run_watched(host, command, &mut |_, _| {})
    }

    /// As [`Self::run_on`], and `watch` gets the output as it arrives.
    pub fn run_watched(
        &self,
        host: &Arc<dyn Host>,
        command: Command,
        watch: OnOutput<'_>,
    ) -> Result<Ran, Failure> {
        let argv = command.argv.clone();
        let command = self.once(host, Purpose::Part(&argv), command)?;
        let ran = self.logged(&self.command_line(&argv), |output| {
            host.run(&command, &mut |stream, bytes| {
                output(stream, bytes);
                watch(stream, bytes);
            })
        })?;
        ran.whole(argv.first().map_or("", String::as_str))
    }

    /// Prepares a command to run at most once, with the task's environment and deadline.
    pub fn once(
        &self,
        host: &Arc<dyn Host>,
        purpose: Purpose<'_>,
        command: Command,
    ) -> Result<Command, Failure> {
        Self::require_utf8_arguments(&command)?;
        Ok(self.journal.ticket(host, purpose)?.stamp(self.in_task(command)))
    }

    /// Runs a command that changes nothing. Its output is not logged, so it may hold secrets.
    pub fn query(&self, command: Command) -> Result<Ran, Failure> {
        self.query_on(&*self.host()?, command)
    }

    pub fn query_on(&self, host: &dyn Host, command: Command) -> Result<Ran, Failure> {
        answer(host.capture(&self.in_task(command))?)
    }

    /// Runs two [`Self::query`] commands at the same time.
    pub fn query_both(&self, first: Command, second: Command) -> Result<(Ran, Ran), Failure> {
        let (host, commands) = (self.host()?, [first, second].map(|it| self.in_task(it)));
        let mut answers = parallel::map(&commands, 2, |command| host.capture(command));
        Ok((answer(answers.remove(0)?)?, answer(answers.remove(0)?)?))
    }

    /// Logs `line` and all that `run` prints. The output is also in the result, even after a
    /// failure, unless it is incomplete.
    pub fn logged(
        &self,
        line: &str,
        run: impl FnOnce(OnOutput<'_>) -> Result<Exit, HostError>,
    ) -> Result<Ran, Failure> {
        self.logged_for(OutputUse::Read, line, run)
    }

    /// As [`Self::logged`], for a module that only passes the output on in its result. Long output
    /// that nothing will read is then in the log alone.
    pub fn logged_for_result(
        &self,
        line: &str,
        run: impl FnOnce(OnOutput<'_>) -> Result<Exit, HostError>,
    ) -> Result<Ran, Failure> {
        self.logged_for(self.engine.output_use(), line, run)
    }

    fn logged_for(
        &self,
        output_use: OutputUse,
        line: &str,
        run: impl FnOnce(OnOutput<'_>) -> Result<Exit, HostError>,
    ) -> Result<Ran, Failure> {
        let (step, sink) = (self.step, self.sink());
        sink.emit(Event::Command { step, line });
        let (mut stdout, mut stderr) = (Printed::new(output_use), Printed::new(output_use));
        let ending = run(&mut |stream, bytes| {
            sink.emit(Event::Output { step, stream, bytes });
            (if stream == Stream::Stdout { &mut stdout } else { &mut stderr }).push(bytes);
        });
        let shortfall = ending.as_ref().ok().and_then(|exit| exit.shortfall);
        if let Some(shortfall) = shortfall {
            self.warn(format!("the command's output is not whole: {shortfall}"));
        }
        let [(stdout, of_stdout), (stderr, of_stderr)] =
            [stdout, stderr].map(|it| it.finish(ending.as_ref().ok()));
        let partial = [of_stdout, of_stderr];
        match ending {
            Ok(exit) if exit.timed_out => {
                Err(timed_out(&exit).with_all(Ran { exit, stdout, stderr, partial }.values()))
            }
            Ok(exit) => Ok(Ran { exit, stdout, stderr, partial }),
            Err(error) => {
                let mut values = Map::new();
                printed::describe(&mut values, "stdout", &stdout, of_stdout);
                printed::describe(&mut values, "stderr", &stderr, of_stderr);
                Err(Failure::from(error).with_all(values))
            }
        }
    }

    /// The command as the log shows it. Secrets are looked for first, because quoting can split
    /// them up.
    pub fn command_line(&self, argv: &[String]) -> String {
        self.sink().learn_secrets(values::in_words(argv));
        match argv {
            [shell, flag, script] if shell.ends_with("sh") && flag == "-c" => script.clone(),
            _ => argv.iter().map(|word| shown_word(word)).collect::<Vec<_>>().join(" "),
        }
    }

    /// Adds the task's environment and deadline.
    pub fn in_task(&self, command: Command) -> Command {
        let env = [self.environment, &command.env].concat();
        Command { env, timeout: self.time_left(command.timeout), ..command }
    }
}

fn answer(captured: Captured) -> Result<Ran, Failure> {
    if captured.exit.timed_out {
        return Err(timed_out(&captured.exit));
    }
    let [stdout, stderr] = [captured.stdout, captured.stderr].map(into_text);
    Ok(Ran { exit: captured.exit, stdout, stderr, partial: [None; 2] })
}

fn timed_out(exit: &Exit) -> Failure {
    let seconds = exit.ended.duration_since(exit.started).unwrap_or_default().as_secs();
    Failure::caused_by(
        Cause::TimedOut,
        format!("the command timed out, and was ended after {seconds} s"),
    )
}

/// A word is quoted as a whole or not at all, because that is the only quoting that the mask
/// recognises.
fn shown_word(word: &str) -> String {
    let plain = word.replace('=', "-");
    if quote(&plain) == plain { word.to_owned() } else { quote(word) }
}
