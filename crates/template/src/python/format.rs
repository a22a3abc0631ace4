//! `str.format`.

use super::number::{Spec, take_digits, take_one_of};
use super::time;
use crate::Result;
use crate::call::Call;
use crate::context::check_text_size;
use crate::object::Object;

pub fn method(mut call: Call<'_>) -> Result<Object> {
    let [template] = call.take(["self"]);
    Ok(Formatter { call, next: 0 }.expand(&template.text()?)?.into())
}

struct Formatter<'a> {
    call: Call<'a>,
    next: usize,
}

impl Formatter<'_> {
    fn expand(&mut self, template: &str) -> Result<String> {
        self.call.cx.descend()?;
        let (mut out, mut rest) = (String::new(), template);
        while let Some(at) = rest.find(['{', '}']) {
            out.push_str(&rest[..at]);
            rest = &rest[at..];
            if rest.starts_with("{{") || rest.starts_with("}}") {
                out.push_str(&rest[..1]);
                rest = &rest[2..];
                continue;
            }
            let mut depth = 0;
            let end = rest.find(|c| {
                depth += i32::from(c == '{') - i32::from(c == '}');
                depth <= 0
            });
            let end =
                end.filter(|end| *end > 0).ok_or_else(|| invalid!("a brace has no partner"))?;
            out.push_str(&self.field(&rest[1..end])?);
            check_text_size(out.len())?;
            rest = &rest[end + 1..];
        }
        Ok(out + rest)
    }

    fn field(&mut self, field: &str) -> Result<String> {
        let cx = self.call.cx;
        let (path, spec) = field.split_once(':').unwrap_or((field, ""));
        let (path, conversion) = path.split_once('!').unwrap_or((path, ""));
        let value = self.find(path)?;
        let value = match conversion {
            "" => value,
            "s" => value.string(cx)?.into(),
            "a" => refit_value::ascii_repr(&value.repr(cx)?).into(),
            _ => value.repr(cx)?.into(),
        };
        let spec = self.expand(spec)?;
        match &value {
            _ if spec.is_empty() => Ok(value.string(cx)?.to_string()),
            Object::Time(moment) => Ok(time::strftime(*moment, &spec)),
            Object::Str(text) => match parse_spec(&spec, '<')? {
                spec @ Spec { kind: None | Some('s'), .. } => spec.text(text),
                spec => spec.number(&value),
            },
            _ => parse_spec(&spec, '=')?.number(&value),
        }
    }

    fn find(&mut self, path: &str) -> Result<Object> {
        let mut parts = path.split(['.', '[']).map(|part| part.trim_end_matches(']'));
        let name = parts.next().unwrap_or_default();
        let index = if name.is_empty() { Some(self.next) } else { name.parse().ok() };
        self.next += usize::from(name.is_empty());
        let first = match index {
            Some(index) => self.call.positional.get(index),
            None => self.call.named.iter().find(|(key, _)| **key == *name).map(|(_, value)| value),
        };
        let first = first.ok_or_else(|| invalid!("the format has no argument for {{{name}}}"))?;
        parts
            .try_fold(first.clone(), |owner, part| owner.follow(self.call.cx, &part.into()))?
            .defined()
    }
}

/// `zero_align` is the alignment that a leading zero implies for the value's type.
fn parse_spec(text: &str, zero_align: char) -> Result<Spec> {
    let mut spec = Spec::default();
    let rest = &mut &*text;
    if let Some((at, '<' | '>' | '^' | '=')) = text.char_indices().nth(1) {
        (spec.fill, *rest) = (text.chars().next(), &text[at..]);
    }
    spec.align = take_one_of(rest, "<>^=");
    spec.sign = take_one_of(rest, "+- ").filter(|sign| *sign != '-');
    spec.alternate = take_one_of(rest, "#").is_some();
    if take_one_of(rest, "0").is_some() {
        spec.fill.get_or_insert('0');
        spec.align.get_or_insert(zero_align);
    }
    spec.width = take_digits(rest).unwrap_or(0);
    spec.grouping = take_one_of(rest, ",_");
    spec.precision = take_one_of(rest, ".").and_then(|_| take_digits(rest));
    spec.kind = take_one_of(rest, "sbcdoxXneEfFgG%");
    if rest.is_empty() { Ok(spec) } else { Err(invalid!("invalid format specifier '{text}'")) }
}
