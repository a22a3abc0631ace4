//! Becoming another account.
//!
//! Prompts differ between systems, so the password is sent without waiting for one. If nothing asks for it, the
//! shell that starts reads it and throws it away.

use std::io;

use super::{Dialogue, PATIENCE};
use crate::quote::{join, printf_format, quote};
use crate::{Become, BecomeMethod, HostError};

impl Become {
    /// The line for the login shell that runs `script` as the account.
    pub(super) fn line(&self, script: &str, marker: &str) -> String {
        let discard =
            format!(r#"r_l=; until [ "$r_l" = {marker} ]; do read -r r_l || exit; done; "#);
        let mut script = format!(
            "echo {marker}:in; {}{script}",
            if self.reads_password() { &discard } else { "" }
        );
        // With `-i` or `-s`, sudo passes the command through a shell, and quotes everything but `$`.
        if self.own_words().next().is_some() {
            script = format!(r#"eval "`printf '{}'`""#, printf_format(script.as_bytes()));
        }
        let shell = ["/bin/sh", "-c", &script];
        let words = match self.method {
            BecomeMethod::Sudo => format!("{} -- {}", self.sudo(marker), join(shell)),
            BecomeMethod::Su => format!("{} -c {}", self.su(marker), quote(&join(shell))),
        };
        match &self.directory {
            Some(directory) => format!("cd {} && exec {words}", quote(directory)),
            None => format!("exec {words}"),
        }
    }

    /// Whether the account's profile is read, as with `sudo -i` and `su -`.
    pub(crate) fn runs_login_shell(&self) -> bool {
        self.own_words().any(|word| match word.strip_prefix('-') {
            Some("" | "-login") => true,
            Some(letters) => !letters.starts_with('-') && letters.contains(['i', 'l']),
            None => false,
        })
    }

    /// The words of the user's `become_exe` and `become_flags`.
    fn own_words(&self) -> impl Iterator<Item = &String> {
        self.executable.iter().chain(self.flags.iter().flatten())
    }

    fn sudo(&self, marker: &str) -> String {
        let mut words = self.program("sudo");
        let flags = self.flags.clone().unwrap_or_else(|| vec!["-H".to_owned()]);
        words.extend(flags.into_iter().filter_map(allow_prompt));
        words.extend(self.asking(marker));
        if !self.user.is_empty() {
            words.extend(["-u".to_owned(), self.user.clone()]);
        }
        join(words)
    }

    /// The order is Ansible's, which a rule in sudoers for `sudo su - app` may depend on.
    fn su(&self, marker: &str) -> String {
        let mut words = self.program("su");
        // With `become_exe: sudo su -`, sudo asks for the password and must read it from stdin. Users
        // add a `-p` so that Ansible recognises the prompt; refit's own replaces it.
        if words[0].rsplit('/').next() == Some("sudo") {
            if matches!(&words[..], [_, flag, _, ..] if flag == "-p") {
                words.drain(1..3);
            }
            words.splice(1..1, self.asking(marker));
        }
        words.extend(self.flags.iter().flatten().cloned());
        words.extend(Some(self.user.clone()).filter(|user| !user.is_empty()));
        join(words)
    }

    fn program(&self, usual: &str) -> Vec<String> {
        if self.executable.is_empty() { vec![usual.to_owned()] } else { self.executable.clone() }
    }

    /// sudo's flags for reading the password from its input, or for not asking.
    fn asking(&self, marker: &str) -> Vec<String> {
        match self.password {
            Some(_) => vec!["-S".to_owned(), "-p".to_owned(), prompt(marker)],
            None => vec!["-n".to_owned()],
        }
    }

    /// su cannot be told not to ask, so without a password it gets an empty one.
    fn reads_password(&self) -> bool {
        self.password.is_some() || self.method == BecomeMethod::Su
    }

    pub(super) fn authenticate(&self, dialogue: &mut Dialogue) -> Result<(), HostError> {
        let marker = dialogue.marker.clone();
        if self.reads_password() {
            dialogue.transport.output.get_mut().prompt = Some(prompt(&marker));
            dialogue
                .send(format!("{}\n", self.password.as_ref().map_or("", |password| &password.0)));
        }
        let Err(error) = dialogue.next(PATIENCE) else {
            if self.reads_password() {
                dialogue.send(format!("{marker}\n"));
            }
            return Ok(());
        };
        let (printed, code) = dialogue.breakdown(&error);
        if code == Some(255) {
            return Err(HostError::unreachable(printed));
        }
        // A refusal by sudoers quotes the whole script.
        let printed = match printed
            .split_once(&format!("echo {marker}:in;"))
            .zip(printed.rsplit_once("exec /bin/sh"))
        {
            Some(((before, _), (_, after))) => format!("{before}...{after}"),
            None => printed,
        };
        // sudo-rs wraps the prompt in one of its own.
        let prompt = prompt(&marker);
        let printed =
            printed.replace(&format!("[sudo: {prompt}] Password:"), "").replace(&prompt, "");
        let reason = match self.advice(&error, &printed) {
            Some(advice) => format!("{advice}: {}", printed.trim()),
            None => printed.trim().to_owned(),
        };
        let user = if self.user.is_empty() { "root" } else { &self.user };
        Err(HostError::Become { user: user.to_owned(), reason })
    }

    fn advice(&self, error: &io::Error, printed: &str) -> Option<&'static str> {
        // The first of two phrases is sudo's, and the second that of sudo-rs.
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| printed.contains(phrase));
        if says(&["must have a tty"]) {
            Some("sudoers sets requiretty, which must be turned off for this account")
        } else if error.kind() == io::ErrorKind::PermissionDenied
            || says(&["incorrect password", "incorrect authentication attempt"])
        {
            Some("Incorrect sudo password")
        } else if self.password.is_none()
            && says(&["password is required", "interactive authentication is required"])
        {
            Some(
                "Missing sudo password (use --become-password-file, -K or ansible_become_password)",
            )
        } else if says(&["I'm afraid I can't do that"]) {
            Some("sudoers does not let this account run /bin/sh")
        } else {
            None
        }
    }
}

/// Ansible's default flags for sudo hold `-n`, and are often copied.
fn allow_prompt(flag: String) -> Option<String> {
    let is_switches = flag
        .strip_prefix('-')
        .is_some_and(|letters| letters.chars().all(|letter| "EHPSikns".contains(letter)));
    let flag = if is_switches { flag.replace('n', "") } else { flag };
    Some(flag).filter(|flag| flag != "-" && flag != "--non-interactive")
}

fn prompt(marker: &str) -> String {
    format!("[{marker}]")
}
