//! ssh puts its questions to a program, which is refit again. That passes them over a private socket to the running
//! refit, so that a password is in no command line, environment or file.

use std::io::{self, BufRead, BufReader, IsTerminal, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use indexmap::IndexSet;
use parking_lot::Mutex;
use refit_event::screen;

use super::control;
use crate::Secret;

/// `NUMBER:SOCKET`, where the number picks a password. Empty if no question can be answered.
const VARIABLE: &str = "REFIT_ASKPASS";

pub struct Askpass {
    socket: PathBuf,
    state: Arc<State>,
}

#[derive(Default)]
struct State {
    passwords: Mutex<IndexSet<Secret>>,
    /// When the user last answered. It is locked while a question is on the terminal.
    answered: Mutex<Option<Instant>>,
}

/// Answers ssh and gives the exit code, if this process was started for that. `main` calls it first.
pub fn intercept_main() -> Option<ExitCode> {
    let address = env::var(VARIABLE).ok()?;
    let [question] = &env::args_os().skip(1).collect::<Vec<_>>()[..] else { return None };
    let ask = || {
        let (number, socket) = address.split_once(':')?;
        let mut stream = UnixStream::connect(socket).ok()?;
        write!(stream, "{number}\n{}", question.display())
            .and_then(|()| stream.shutdown(Shutdown::Write))
            .ok()?;
        io::copy(&mut stream, &mut io::stdout()).ok().filter(|length| *length > 0)
    };
    Some(ask().map_or(ExitCode::FAILURE, |_| ExitCode::SUCCESS))
}

/// Sends the questions of an ssh, and of the jumps that it starts, to `askpass`. Without one they are refused.
pub fn direct(
    ssh: &mut Command,
    askpass: Option<&Askpass>,
    password: Option<&Secret>,
) -> io::Result<()> {
    let address = askpass.map(|askpass| {
        let number = password.map(|password| {
            askpass.state.passwords.lock().insert_full(password.clone()).0.to_string()
        });
        format!("{}:{}", number.unwrap_or_default(), askpass.socket.display())
    });
    ssh.env(VARIABLE, address.unwrap_or_default());
    ssh.env("SSH_ASKPASS", env::current_exe()?).env("SSH_ASKPASS_REQUIRE", "force");
    // Before 8.4, ssh asks a program only if there seems to be a display.
    if env::var_os("DISPLAY").is_none() {
        ssh.env("DISPLAY", "-");
    }
    Ok(())
}

impl Askpass {
    pub fn start() -> io::Result<Self> {
        let (socket, state) = (control::new_socket_path()?, Arc::<State>::default());
        let (listener, shared) = (UnixListener::bind(&socket)?, Arc::clone(&state));
        thread::Builder::new().name("askpass".into()).spawn(move || {
            for stream in listener.incoming().flatten() {
                let state = Arc::clone(&shared);
                let _ = thread::Builder::new().spawn(move || state.serve(&stream));
            }
        })?;
        Ok(Self { socket, state })
    }

    /// Whether a slow login may be waiting for the user.
    pub fn asked_within(&self, period: Duration) -> bool {
        self.state
            .answered
            .try_lock()
            .is_none_or(|answered| answered.is_some_and(|when| when.elapsed() < period))
    }

    pub fn close(&self) {
        let _ = fs::remove_file(&self.socket);
    }
}

impl State {
    fn serve(&self, mut stream: &UnixStream) -> io::Result<()> {
        let request = io::read_to_string(stream.take(64 << 10))?;
        let (number, question) = request.split_once('\n').unwrap_or_default();
        let is_confirmation =
            question.contains("(yes/no") || question.starts_with("Please type 'yes'");
        let password =
            number.parse().ok().and_then(|number| self.passwords.lock().get_index(number).cloned());
        let answer = match password {
            Some(Secret(password))
                if !is_confirmation && !question.starts_with("Enter passphrase") =>
            {
                password
            }
            _ if io::stdin().is_terminal() => {
                screen::ask(|| self.ask_user(question, is_confirmation))?
            }
            _ => return Ok(()),
        };
        writeln!(stream, "{answer}")
    }

    fn ask_user(&self, question: &str, echo: bool) -> io::Result<String> {
        let mut answered = self.answered.lock();
        // Part of the question may come from the node.
        let question: String =
            question.chars().filter(|letter| *letter == '\n' || !letter.is_control()).collect();
        let answer = if echo {
            let mut terminal = fs::File::options().read(true).write(true).open("/dev/tty")?;
            terminal.write_all(question.as_bytes())?;
            BufReader::new(terminal).lines().next().unwrap_or(Ok(String::new()))
        } else {
            rpassword::prompt_password(question)
        };
        *answered = Some(Instant::now());
        answer
    }
}
