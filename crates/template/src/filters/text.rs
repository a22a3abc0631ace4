//! Filters that change or lay out text.

use refit_value::Value;

use crate::Result;
use crate::call::{Argument, Call};
use crate::context::check_text_size;
use crate::object::Object;
use crate::plugins::Table;
use crate::python::strings::{self, Side, capitalize, convert, lines};
use crate::python::{printf, time};

pub const FILTERS: Table = &[
    ("lower", |call| convert(call, str::to_lowercase)),
    ("upper", |call| convert(call, str::to_uppercase)),
    ("capitalize", |call| convert(call, capitalize)),
    ("title", |call| convert(call, title)),
    ("trim", |call| strings::strip(call, Side::Both)),
    ("center", |call| strings::justify(call, Side::Both)),
    ("replace", strings::replace),
    ("split", strings::split),
    ("format", format),
    ("indent", indent),
    ("truncate", truncate),
    ("wordwrap", word_wrap),
    ("wordcount", |call| {
        convert(call, |text| text.split(|c| !is_word(c)).filter(|word| !word.is_empty()).count())
    }),
    ("quote", |call| Ok(shell_quote(&call.only()?.string_or("")?).into())),
    ("comment", comment),
    ("to_datetime", |call| {
        let [text, format] = call.bind(["string", "format"])?;
        time::strptime(&text.text()?, &format.string_or("%Y-%m-%d %H:%M:%S")?).map(Object::Time)
    }),
    ("strftime", |call| {
        let [format, second, utc] = call.bind(["string_format", "second", "utc"])?;
        format.cx.mark_volatile();
        let moment = second.optional().map(|second| {
            let given = second.object()?;
            let seconds = super::basics::to_float(&given).ok_or_else(|| {
                invalid!("Invalid value for epoch value: it must be a number of seconds")
            })?;
            time::from_timestamp(seconds.floor())
        });
        let moment = time::in_zone(moment.unwrap_or_else(|| Ok(chrono::Utc::now()))?, utc.flag()?);
        // This is the C library's function, which has no `%f`.
        let zone = if utc.flag()? { "GMT" } else { "%Z" };
        let adapt = |part: &str| part.replace("%Z", zone).replace("%f", "%%f");
        let format = format.text()?.split("%%").map(adapt).collect::<Vec<_>>().join("%%");
        Ok(time::strftime(moment, &format).into())
    }),
];

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn title(text: &str) -> String {
    text.split_inclusive(|c: char| c.is_whitespace() || "-({[<".contains(c))
        .map(capitalize)
        .collect()
}

fn shell_quote(text: &str) -> String {
    let is_safe = |c: char| c.is_ascii_alphanumeric() || "_@%+=:,./-".contains(c);
    if !text.is_empty() && text.chars().all(is_safe) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r#"'"'"'"#))
}

fn format(mut call: Call<'_>) -> Result<Object> {
    let [template] = call.take(["value"]);
    let values = match (call.positional.is_empty(), call.named.is_empty()) {
        (_, true) => Object::tuple(call.positional),
        (true, false) => Object::dict(call.named),
        (false, false) => return Err(invalid!("takes positional or keyword arguments, not both")),
    };
    Ok(printf::format(template.cx, &template.string()?, &values)?.into())
}

fn indent(call: Call<'_>) -> Result<Object> {
    let [text, width, first, blank] = call.bind(["s", "width", "first", "blank"])?;
    let margin = match &width.given {
        Some(Object::Str(margin)) => margin.to_string(),
        _ => strings::pad("", width.size_or(4)?, ' ', Side::Left)?,
    };
    let (text, first, blank) = (format!("{}\n", text.text()?), first.flag()?, blank.flag()?);
    let lines = lines(&text, false);
    check_text_size(lines.len().saturating_mul(margin.len()))?;
    let indented = lines.iter().enumerate().map(|(at, line)| {
        let wanted = if at == 0 { first } else { blank || !line.is_empty() };
        format!("{}{line}", if wanted { &margin } else { "" })
    });
    Ok(indented.collect::<Vec<_>>().join("\n").into())
}

fn truncate(call: Call<'_>) -> Result<Object> {
    let [subject, length, cut_words, end, leeway] =
        call.bind(["s", "length", "killwords", "end", "leeway"])?;
    let (text, length, end) = (subject.text()?, length.size_or(255)?, end.string_or("...")?);
    let room = length.checked_sub(end.chars().count());
    let room = room.ok_or_else(|| invalid!("the length is less than that of '{end}'"))?;
    if text.chars().count() <= length.saturating_add(leeway.size_or(5)?) {
        return Ok(text.into());
    }
    let kept: String = text.chars().take(room).collect();
    let whole_words = kept.rsplit_once(' ').map_or(&*kept, |(words, _)| words);
    Ok(format!("{}{end}", if cut_words.flag()? { &kept } else { whole_words }).into())
}

fn word_wrap(call: Call<'_>) -> Result<Object> {
    let [text, width, break_long, separator, at_hyphens] =
        call.bind(["s", "width", "break_long_words", "wrapstring", "break_on_hyphens"])?;
    let splitter = if at_hyphens.flag_or(true)? {
        textwrap::WordSplitter::HyphenSplitter
    } else {
        textwrap::WordSplitter::NoHyphenation
    };
    let options = textwrap::Options::new(width.size_or(79)?.max(1))
        .break_words(break_long.flag_or(true)?)
        .word_splitter(splitter);
    let text = text.text()?;
    let wrapped = lines(&text, false).into_iter().flat_map(|line| {
        let parts = textwrap::wrap(line, &options).into_iter();
        parts.filter(move |part| !part.is_empty() || line.trim().is_empty())
    });
    strings::joined(
        &wrapped.map(|line| (*line).into()).collect::<Vec<_>>(),
        &separator.string_or("\n")?,
    )
}

fn comment(call: Call<'_>) -> Result<Object> {
    let [
        text,
        style,
        decoration,
        beginning,
        end,
        newline,
        prefix,
        prefix_count,
        postfix,
        postfix_count,
    ] = call.bind([
        "text",
        "style",
        "decoration",
        "beginning",
        "end",
        "newline",
        "prefix",
        "prefix_count",
        "postfix",
        "postfix_count",
    ])?;
    let (opening, margin, closing) = match style.string_or("plain")?.as_str() {
        "plain" => ("", "# ", ""),
        "erlang" => ("", "% ", ""),
        "c" => ("", "// ", ""),
        "cblock" => ("/*", " * ", " */"),
        "xml" => ("<!--", " - ", "-->"),
        other => return Err(invalid!("Invalid style '{other}'")),
    };
    let (margin, newline) = (decoration.string_or(margin)?, newline.string_or("\n")?);
    let (prefix, postfix) =
        (prefix.string_or(margin.trim_end())?, postfix.string_or(margin.trim_end())?);
    let count = |count: &Argument<'_>| -> Result<usize> {
        let count = count.optional().map_or(Ok(Value::Int(1)), Argument::value)?;
        Ok(count.to_int().unwrap_or(1).clamp(0, 1000).try_into().unwrap_or(0))
    };
    let text = text.text()?;
    let mut body: Vec<&str> = text.split(newline.as_str()).collect();
    let last = body.pop().unwrap_or_default();
    let mut parts =
        Vec::from_iter(Some(beginning.string_or(opening)?).filter(|line| !line.is_empty()));
    let prefixes = if prefix.is_empty() { 0 } else { count(&prefix_count)? };
    parts.extend(std::iter::repeat_n(if prefix == newline { "".into() } else { prefix }, prefixes));
    parts.extend(body.iter().map(|line| match *line {
        "" => margin.trim_end().into(),
        line => format!("{margin}{line}").into(),
    }));
    parts.push(format!("{margin}{last}").into());
    parts.extend(std::iter::repeat_n(postfix, count(&postfix_count)?));
    parts.extend(Some(end.string_or(closing)?).filter(|line| !line.is_empty()));
    strings::joined(&parts, &newline)
}
