//! `vars_prompt`.

use std::io::{self, IsTerminal, Write};

use refit_event::screen;
use refit_playbook::Prompt;
use refit_value::source::Diagnostic;
use refit_value::{Map, Value};

use super::scope::Scope;

/// Asks for each variable that `-e` does not give.
pub fn ask<'p>(
    scope: &Scope,
    prompts: impl Iterator<Item = &'p Prompt>,
) -> Result<Map, Diagnostic> {
    let is_open =
        |prompt: &&Prompt| !scope.run.settings.extra_vars.contains_key(prompt.name.as_str());
    let ask_one = |prompt: &Prompt| {
        let answer = answer(scope, prompt).map_err(|error| error.at(&prompt.position))?;
        Ok((prompt.name.clone(), answer))
    };
    prompts.filter(is_open).map(ask_one).collect()
}

fn answer(scope: &Scope, prompt: &Prompt) -> Result<Value, Diagnostic> {
    let render = |value: &Value| scope.templar().render(value).map_err(|error| error.diagnostic());
    let default = prompt.default.as_ref().map(render).transpose()?.map(|value| value.to_string());
    let question = prompt.question.as_ref().map(render).transpose()?;
    let question = question.map_or_else(|| prompt.name.clone(), |question| question.to_string());
    let typed = if io::stdin().is_terminal() {
        let hint = default.as_ref().map(|default| format!(" [{default}]")).unwrap_or_default();
        let typed = read_confirmed(prompt, &format!("{question}{hint}: "));
        Some(
            typed
                .map_err(|error| Diagnostic::invalid(format!("cannot read the answer: {error}")))?,
        )
    } else {
        None
    };
    if let Some(typed) = typed.as_ref().filter(|_| prompt.private) {
        scope.run.sink().learn_secret(typed);
    }
    let answer = typed.filter(|typed| !typed.is_empty() || default.is_none()).or(default);
    let answer = answer.ok_or_else(|| {
        Diagnostic::invalid(format!("cannot ask for `{}` without a terminal", prompt.name))
            .help(format!("give it with `-e {}=VALUE`", prompt.name))
    })?;
    match &prompt.encrypt {
        Some(scheme) => {
            let mut scope = scope.clone();
            scope.locals = refit_value::map! {
                "answer" => answer,
                "scheme" => scheme,
                "salt" => prompt.salt.as_ref(),
                "size" => prompt.salt_size.as_ref(),
            };
            let hash = scope.templar().evaluate("answer | password_hash(scheme, salt, size)");
            hash.map_err(|error| error.diagnostic())
        }
        None if prompt.is_unsafe => Ok(answer.into()),
        None => Ok(Value::written(answer, None)),
    }
}

fn read_confirmed(prompt: &Prompt, question: &str) -> io::Result<String> {
    loop {
        let answer = read(question, prompt.private)?;
        if !prompt.confirm || read(&format!("confirm {question}"), prompt.private)? == answer {
            return Ok(answer);
        }
        writeln!(io::stderr(), "***** VALUES ENTERED DO NOT MATCH ****")?;
    }
}

pub fn read(question: &str, private: bool) -> io::Result<String> {
    screen::ask(|| {
        if private {
            return rpassword::prompt_password(question);
        }
        write!(io::stderr(), "{question}")?;
        io::stdin().lines().next().unwrap_or_else(|| Err(io::ErrorKind::UnexpectedEof.into()))
    })
}
