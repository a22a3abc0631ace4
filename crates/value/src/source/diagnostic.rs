use std::fmt;

use super::Position;
use super::secret_name::split_at_secret;

const HIDDEN: &str = "********";
const MOST_INCLUDES_SHOWN: usize = 12;

/// What kind of finding a [`Diagnostic`] is. It decides the exit code, and `kind` in `refit check`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Problem {
    /// Ansible's parser would refuse it, and exit 4.
    Syntax,
    /// Ansible would refuse it, and exit 1.
    Invalid,
    /// The flags do not say enough. Ansible exits 5.
    Usage,
    /// A role that is not installed.
    Missing,
    /// A module whose collection, or the Python to run it, is not installed.
    MissingModule,
    /// Ansible has it and refit does not.
    Unsupported,
    Warning,
}

/// The mistakes in a playbook for which ansible-lint has a rule of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mistake {
    EmptyPlaybook,
    /// What should be a task, or a list of them, is not.
    MalformedTasks,
    NoFileNamed,
    AbsentImport,
}

/// A finding about the user's input.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub problem: Problem,
    pub mistake: Option<Mistake>,
    pub message: String,
    pub position: Option<Position>,
    pub help: Option<String>,
    /// The imports and includes that led here, innermost first.
    pub included_from: Vec<Position>,
}

impl Diagnostic {
    pub fn new(problem: Problem, message: impl Into<String>) -> Self {
        let message = message.into();
        Self {
            problem,
            mistake: None,
            message,
            position: None,
            help: None,
            included_from: Vec::new(),
        }
    }

    pub fn syntax(message: impl Into<String>) -> Self {
        Self::new(Problem::Syntax, message)
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(Problem::Invalid, message)
    }

    pub fn missing(message: impl Into<String>) -> Self {
        Self::new(Problem::Missing, message)
    }

    pub fn unsupported(message: impl Into<String>) -> Self {
        Self::new(Problem::Unsupported, message)
    }

    /// Input that Ansible would try to take. Unlike a faulty inventory, it is never just skipped.
    pub fn past_limit(message: impl Into<String>) -> Self {
        Self::unsupported(message)
    }

    pub fn warning(message: impl Into<String>) -> Self {
        Self::new(Problem::Warning, message)
    }

    /// Sets the position, unless a more exact one is known already.
    pub fn at(mut self, position: &Position) -> Self {
        if self.position.is_none() {
            // A message may quote the tag, the alias or the word that it could not read.
            let value =
                position.line_text().and_then(split_at_secret).map_or("", |(_, value)| value);
            let words = value
                .split_whitespace()
                .map(|word| word.trim_matches(['!', '*', '&', '"', '\'', ',']));
            for word in words.take(1).filter(|word| word.len() >= 4) {
                self.message = self.message.replace(word, HIDDEN);
            }
            self.position = Some(position.clone());
        }
        self
    }

    pub fn marked(self, mistake: Mistake) -> Self {
        Self { mistake: Some(mistake), ..self }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        self.maybe_help(Some(help.into()))
    }

    pub fn maybe_help(mut self, help: Option<String>) -> Self {
        self.help = help.or(self.help);
        self
    }

    /// Records the import or include that reached the file at fault.
    pub fn via(mut self, include: &Position) -> Self {
        if self.position.is_none() {
            return self.at(include);
        }
        self.included_from.push(include.clone());
        self
    }
}

/// `{}` is the message alone; `{:#}` adds the source line, the includes and the help.
impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        if !f.alternate() {
            return Ok(());
        }
        if let Some(position) = &self.position {
            write!(f, "\n  --> {position}")?;
            quote_line(f, position)?;
        }
        for include in self.included_from.iter().take(MOST_INCLUDES_SHOWN) {
            write!(f, "\n  included from {include}")?;
        }
        if self.included_from.len() > MOST_INCLUDES_SHOWN {
            write!(f, "\n  and {} more", self.included_from.len() - MOST_INCLUDES_SHOWN)?;
        }
        self.help.iter().try_for_each(|help| write!(f, "\n  help: {help}"))
    }
}

impl std::error::Error for Diagnostic {}

fn quote_line(f: &mut fmt::Formatter<'_>, position: &Position) -> fmt::Result {
    const WIDEST_QUOTE: usize = 400;
    let Some(text) = position.line_text().filter(|text| text.len() <= WIDEST_QUOTE) else {
        return Ok(());
    };
    let text =
        split_at_secret(text).map_or_else(|| text.into(), |(start, _)| [start, HIDDEN].concat());
    let number = position.line.to_string();
    let gutter = " ".repeat(number.len());
    let indent = " ".repeat(position.column.saturating_sub(1).min(WIDEST_QUOTE));
    write!(f, "\n  {number} | {text}\n  {gutter} | {indent}^")
}
