//! A host as an inventory writes it: `name`, `name:port`, `[::1]:port`, and ranges such as `[01:20]`.

use std::net::Ipv6Addr;
use std::sync::LazyLock;

use refit_value::source::Diagnostic;
use regex::Regex;

/// How many hosts the ranges of one name may stand for.
const MAX_HOSTS: usize = 100_000;
/// Four times what DNS allows.
const LONGEST_NAME: usize = 1024;
const MAX_DIGITS: usize = 20;
const LETTERS: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

/// The host and the port, if `text` is a well-formed name or address with or without one.
pub fn split_port(text: &str) -> Option<(&str, Option<i64>)> {
    let with_port = || {
        let (host, port) = text.rsplit_once(':')?;
        let port = port.parse::<u32>().ok().filter(|_| !port.starts_with('+'))?;
        let bracketed = host.strip_prefix('[').and_then(|host| host.strip_suffix(']'));
        let host = bracketed
            .filter(|host| is_name(host) || is_ipv6(host))
            .or(is_name(host).then_some(host))?;
        Some((host, Some(port.into())))
    };
    if is_name(text) || is_ipv6(text) { Some((text, None)) } else { with_port() }
}

/// Puts a digit in place of each range, to judge the rest.
fn without_ranges(text: &str) -> std::borrow::Cow<'_, str> {
    static RANGE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\[(?:[a-zA-Z]:[a-zA-Z]|[0-9a-fA-F]+:[0-9a-fA-F]+)(?::[0-9]+)?\]")
            .expect("the pattern is a constant")
    });
    if text.contains('[') { RANGE.replace_all(text, "1") } else { text.into() }
}

fn is_name(text: &str) -> bool {
    without_ranges(text).split('.').all(|label| {
        label.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-')
            && !label.starts_with('-')
            && label.ends_with(char::is_alphanumeric)
    })
}

fn is_ipv6(text: &str) -> bool {
    without_ranges(text).parse::<Ipv6Addr>().is_ok()
}

/// The names that `text` stands for, and their port.
pub fn expand(text: &str) -> Result<(Vec<String>, Option<i64>), Diagnostic> {
    if text.len() > LONGEST_NAME {
        let message = format!("a host's name is past the limit of {LONGEST_NAME} bytes");
        return Err(Diagnostic::past_limit(message));
    }
    let (mut rest, port) = split_port(text).unwrap_or((text, None));
    let fault = |cause: &str| Diagnostic::invalid(format!("the host range in `{text}` {cause}"));
    let mut names = vec![String::new()];
    while let Some((head, tail)) = rest.split_once('[') {
        let (range, tail) = tail.split_once(']').ok_or_else(|| fault("has no `]`"))?;
        let items = range_items(range).map_err(fault)?;
        if items.len().saturating_mul(names.len()) > MAX_HOSTS {
            let message =
                format!("the host range in `{text}` is past the limit of {MAX_HOSTS} hosts");
            return Err(Diagnostic::past_limit(message));
        }
        let extend = |name| items.iter().map(move |item| format!("{name}{head}{item}"));
        names = names.iter().flat_map(extend).collect();
        rest = tail;
    }
    Ok((names.into_iter().map(|name| name + rest).collect(), port))
}

/// The items of `first:last` or `first:last:step`, cut off just past the limit.
fn range_items(range: &str) -> Result<Vec<String>, &'static str> {
    const FORM: &str = "must be [first:last] or [first:last:step], of numbers or letters";
    let (first, last, step) = match range.split(':').collect::<Vec<_>>()[..] {
        [first, last] => (first, last, "1"),
        [first, last, step] => (first, last, step),
        _ => return Err(FORM),
    };
    let step = step.parse().ok().filter(|step| *step > 0).ok_or(FORM)?;
    let letter = |bound: &str| LETTERS.find(bound).filter(|_| bound.len() == 1);
    if let (Some(first), Some(last)) = (letter(first), letter(last)) {
        let letters =
            LETTERS.get(first..=last).filter(|_| first <= last).ok_or("runs backwards")?;
        return Ok(letters.chars().step_by(step).map(String::from).collect());
    }
    let width = if first.len() > 1 && first.starts_with('0') { first.len() } else { 0 };
    if width > 0 && last.len() != width {
        return Err("has leading zeros, so both its ends must be of one length");
    }
    if width > MAX_DIGITS {
        return Err(FORM);
    }
    let number = |bound: &str| bound.parse::<u64>().map_err(|_| FORM);
    let numbers = if first.is_empty() { 0 } else { number(first)? }..=number(last)?;
    let numbers = numbers.step_by(step).take(MAX_HOSTS + 1);
    Ok(numbers.map(|number| format!("{number:0width$}")).collect())
}
