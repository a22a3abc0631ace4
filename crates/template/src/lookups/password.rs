//! The `password` lookup: makes a password once, and keeps it in a file.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use parking_lot::Mutex;
use refit_config::{AtomicFile, expand_user};
use refit_value::Value;

use super::with_inline_options;
use crate::call::{Argument, Call};
use crate::context::check_item_count;
use crate::filters::encoding::Scheme;
use crate::object::Object;
use crate::plugins::Table;
use crate::python::random::Random;
use crate::{Result, files};

pub const LOOKUPS: Table = &[("password", |mut call| {
    let terms = call.rest();
    let password = |term: Argument<'_>| {
        let (name, options) = with_inline_options(&term.string()?, &call)?;
        password(&name, options)
    };
    terms.into_iter().map(password).collect()
})];

/// Hosts that ask at the same moment must all get the password that the first one makes.
static FILES: Mutex<()> = Mutex::new(());

fn password(name: &str, options: Call<'_>) -> Result<Object> {
    let cx = options.cx;
    let [length, chars, seed, encrypt, ident] =
        options.bind(["length", "chars", "seed", "encrypt", "ident"])?;
    let scheme = encrypt.flag()?.then(|| Scheme::named(&encrypt.text()?)).transpose()?;
    let (length, alphabet, mut random) =
        (length.count_or(20)?, alphabet(&chars)?, Random::new(&seed)?);
    check_item_count(length)?;
    let path = files::playbook_folder(cx).unwrap_or_default().join(expand_user(name));
    let is_kept = path != Path::new("/dev/null");

    let guard = FILES.lock();
    let known = if is_kept && path.exists() { Some(files::read(cx, &path)?) } else { None };
    let line = known
        .as_ref()
        .map_or_else(|| random.text(&alphabet, length), |text| Ok(text.trim_end().into()))?;
    let without_ident = line.split(" ident=").next().unwrap_or_default();
    let (plain, old_salt) = without_ident.rsplit_once(" salt=").unwrap_or((without_ident, ""));
    cx.services().learn_secret(plain);
    let salt = match scheme {
        Some(scheme) if old_salt.is_empty() => scheme.new_salt(usize::MAX)?,
        _ => old_salt.to_owned(),
    };
    if is_kept && (known.is_none() || salt != old_salt) {
        let line =
            if salt.is_empty() { format!("{plain}\n") } else { format!("{plain} salt={salt}\n") };
        save(&path, &line).map_err(|why| invalid!("cannot write {}: {why}", path.display()))?;
    }
    drop(guard);
    Ok(match scheme {
        Some(scheme) => scheme.hash(plain, &salt, None, &ident.string_or("2b")?)?.into(),
        None => Object::verbatim(plain),
    })
}

fn save(path: &Path, line: &str) -> std::io::Result<()> {
    let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    AtomicFile::with_content(path, 0o600, line.as_bytes())?.commit()
}

/// Each part names a set of Python's `string` module, or else is the characters themselves.
fn alphabet(chars: &Argument<'_>) -> Result<String> {
    let parts: Vec<String> = match chars.optional().map(Argument::value).transpose()? {
        None => ["ascii_letters", "digits", ".,:-_"].map(String::from).into(),
        Some(Value::List(parts)) => parts.iter().map(Value::to_string).collect(),
        Some(text) => {
            let text = text.to_string();
            let comma = text.contains(",,").then_some(",");
            comma.into_iter().chain(text.split(',')).map(String::from).collect()
        }
    };
    let expand = |part: &String| -> String {
        match part.as_str() {
            "ascii_letters" => ('a'..='z').chain('A'..='Z').collect(),
            "ascii_lowercase" => ('a'..='z').collect(),
            "ascii_uppercase" => ('A'..='Z').collect(),
            "digits" => ('0'..='9').collect(),
            "hexdigits" => ('0'..='9').chain('a'..='f').chain('A'..='F').collect(),
            "octdigits" => ('0'..='7').collect(),
            "punctuation" => ('!'..='~').filter(char::is_ascii_punctuation).collect(),
            _ => part.clone(),
        }
    };
    Ok(parts.iter().map(expand).collect::<String>().replace(['"', '\''], ""))
}
