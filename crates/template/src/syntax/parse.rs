//! Runs minijinja's parser, and works around the places where its grammar is not Jinja's.

use std::sync::LazyLock;

use minijinja::machinery::{self, Token};
use minijinja::syntax::SyntaxConfig;
use refit_value::source::pasted::pasted_character;
use regex::{Captures, Regex};

use super::lower::lower;
use super::tree::Template;
use super::{Mode, Syntax, SyntaxError};

/// minijinja recurses on chains of operators and of `elif`, in parsing or in dropping its tree.
const MAX_OPERATORS_IN_A_TAG: usize = 3000;
const MAX_ELIFS: usize = 1000;

/// The most characters of an integer, in any base, that minijinja is sure to read.
pub const LONGEST_INTEGER: usize = 30;

/// What stands before the name of a block inside a macro.
pub const DISGUISED_BLOCK: &str = "filter __block__.";

pub fn parse(text: &str, mode: Mode, mut syntax: Syntax) -> Result<Template, SyntaxError> {
    let mut text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut skipped_lines = 0;
    if mode.is_expression() {
        text = format!("{{{{ {text} }}}}");
    } else if let Some(header) = text.strip_prefix("#jinja2:") {
        let (header, body) = header.split_once('\n').unwrap_or((header, ""));
        syntax.apply_header(header).map_err(|message| SyntaxError { message, line: 1 })?;
        (text, skipped_lines) = (body.to_owned(), 1);
    }
    let failed = |error: minijinja::Error| SyntaxError {
        message: error.detail().map_or_else(|| error.kind().to_string(), str::to_owned),
        line: error.line().unwrap_or(1) + skipped_lines,
    };
    let config = configure(&syntax).map_err(failed)?;
    let mut masked = mask_unreadable(&mask_backslashes(&text));
    check_size(&masked, &config)?;
    if let Ok(tree) = machinery::parse(&masked, "", config.clone()) {
        return lower(&tree, &text, mode, syntax, skipped_lines);
    }
    for (at, length, replacement) in repairs(&masked, &config).into_iter().rev() {
        text.replace_range(at..at + length, replacement);
        masked.replace_range(at..at + length, replacement);
    }
    let tree = machinery::parse(&masked, "", config).map_err(|error| {
        let line = text.lines().nth(error.line().unwrap_or(1).saturating_sub(1));
        let SyntaxError { mut message, line: number } = failed(error);
        message.extend(line.and_then(pasted_character).into_iter().flat_map(|it| ["; ", it]));
        SyntaxError { message, line: number }
    })?;
    lower(&tree, &text, mode, syntax, skipped_lines)
}

fn configure(syntax: &Syntax) -> Result<SyntaxConfig, minijinja::Error> {
    SyntaxConfig::builder()
        .block_delimiters(syntax.block_start_string.clone(), syntax.block_end_string.clone())
        .variable_delimiters(
            syntax.variable_start_string.clone(),
            syntax.variable_end_string.clone(),
        )
        .comment_delimiters(syntax.comment_start_string.clone(), syntax.comment_end_string.clone())
        .line_statement_prefix(syntax.line_statement_prefix.clone())
        .line_comment_prefix(syntax.line_comment_prefix.clone())
        .trim_blocks(syntax.trim_blocks)
        .lstrip_blocks(syntax.lstrip_blocks)
        .keep_trailing_newline(syntax.keep_trailing_newline)
        .build()
}

/// Hides escapes, which minijinja reads as JSON does. Every byte keeps its place, so the real text
/// of a string is taken from the source by its span.
fn mask_backslashes(text: &str) -> String {
    let mut escaped = false;
    text.chars()
        .map(|c| {
            let hidden = c == '\\' || escaped && matches!(c, '\'' | '"');
            escaped = !escaped && c == '\\';
            if hidden { '\x01' } else { c }
        })
        .collect()
}

/// Hides long integers, and the blanks outside ASCII that Jinja allows between words. Here too
/// every byte keeps its place.
fn mask_unreadable(text: &str) -> String {
    static UNREADABLE: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?-u:\b(0[xX][0-9a-fA-F_]{29,}|0[oObB][0-9_]{29,}|[0-9][0-9_]{30,})\b)|[\s&&[^\x00-\x7f]]";
        Regex::new(pattern).expect("the pattern is valid")
    });
    if text.is_ascii() && text.bytes().filter(u8::is_ascii_hexdigit).count() <= LONGEST_INTEGER / 2
    {
        return text.to_owned();
    }
    let mask = |found: &Captures<'_>| match found.get(1) {
        Some(digits)
            if text[..digits.start()].ends_with('.') || text[digits.end()..].starts_with('.') =>
        {
            found[0].to_owned()
        }
        Some(digits) => "0".repeat(digits.len()),
        None => " ".repeat(found[0].len()),
    };
    UNREADABLE.replace_all(text, mask).into_owned()
}

fn tokens<'a>(
    masked: &'a str,
    config: &SyntaxConfig,
) -> impl Iterator<Item = (Token<'a>, machinery::Span)> {
    machinery::tokenize(masked, false, config.clone()).map_while(Result::ok)
}

fn check_size(masked: &str, config: &SyntaxConfig) -> Result<(), SyntaxError> {
    use Token::{BraceClose, BraceOpen, BracketClose, Colon, Comma, Float, Int, ParenClose, Str};
    if masked.len() < MAX_OPERATORS_IN_A_TAG {
        return Ok(());
    }
    let (mut operators, mut elifs) = (0, 0);
    for (token, span) in tokens(masked, config) {
        match token {
            Token::VariableStart | Token::BlockStart => operators = 0,
            Token::Ident("elif") => elifs += 1,
            Token::Ident(word) if !["not", "and", "or", "if", "is"].contains(&word) => {}
            Str(_) | Int(_) | Float(_) | Comma | Colon | BraceOpen | BraceClose | BracketClose
            | ParenClose => {}
            _ => operators += 1,
        }
        if operators > MAX_OPERATORS_IN_A_TAG || elifs > MAX_ELIFS {
            let message = format!(
                "over {MAX_OPERATORS_IN_A_TAG} operators in one tag, or over {MAX_ELIFS} `elif` tags"
            );
            return Err(SyntaxError { message, line: span.start_line.into() });
        }
    }
    Ok(())
}

/// An offset, how many bytes to remove there, and what to put in.
type Edit = (usize, usize, &'static str);

/// The edits, in order, that turn Jinja's rarer forms into ones that minijinja has.
fn repairs(masked: &str, config: &SyntaxConfig) -> Vec<Edit> {
    let (mut edits, mut tag, mut open_macros) = (Vec::new(), Vec::new(), 0);
    for (token, span) in tokens(masked, config) {
        if matches!(token, Token::VariableStart | Token::BlockStart) {
            tag.clear();
        }
        let closes = matches!(token, Token::VariableEnd | Token::BlockEnd);
        tag.push((token, span.start_offset as usize));
        if closes {
            repair_tag(&tag, &mut edits);
            repair_block(&tag, &mut open_macros, &mut edits);
        }
    }
    edits.sort_by_key(|&(at, length, _)| (at, length));
    edits
}

/// minijinja refuses a block inside a macro, so such a block passes through it as a filter.
fn repair_block(tag: &[(Token<'_>, usize)], open_macros: &mut usize, edits: &mut Vec<Edit>) {
    let [(Token::BlockStart, _), (Token::Ident(keyword), at), words @ .., _] = tag else { return };
    let (replacement, kept_words) = match *keyword {
        "macro" | "call" => return *open_macros += 1,
        "endmacro" | "endcall" => return *open_macros = open_macros.saturating_sub(1),
        "block" if *open_macros > 0 => (DISGUISED_BLOCK, 1),
        "endblock" if *open_macros > 0 => ("endfilter", 0),
        _ => return,
    };
    edits.push((*at, keyword.len(), replacement));
    for (word, at) in words.iter().skip(kept_words) {
        match word {
            Token::Ident("scoped") if kept_words > 0 => edits.push((*at, "scoped".len(), "(true)")),
            Token::Ident(word) => edits.push((*at, word.len(), "")),
            _ => {}
        }
    }
}

fn repair_tag(tag: &[(Token<'_>, usize)], edits: &mut Vec<Edit>) {
    let keyword = match tag {
        [(Token::BlockStart, _), (Token::Ident(keyword), _), ..] => *keyword,
        _ => "",
    };
    let mut start = match keyword {
        "" => tag.get(1),
        "if" | "elif" | "with" => tag.get(2),
        _ => None,
    };
    let (mut depth, mut is_tuple) = (0, false);
    for window in tag.windows(2) {
        let [(previous, previous_at), current @ (token, at)] = window else { continue };
        if keyword == "for" && start.is_none() && matches!(previous, Token::Ident("in")) {
            start = Some(current);
        }
        let mut end = None;
        match token {
            Token::ParenOpen | Token::BracketOpen | Token::BraceOpen => depth += 1,
            Token::ParenClose | Token::BracketClose | Token::BraceClose => depth -= 1,
            Token::Comma if depth == 0 => is_tuple |= start.is_some(),
            Token::Plus if !ends_operand(previous) => edits.push((*at, 1, " ")),
            Token::BlockEnd if matches!(previous, Token::Colon) => {
                edits.push((*previous_at, 1, " "));
                end = Some(*at);
            }
            Token::Assign if keyword == "with" && depth == 0 => end = Some(*at),
            Token::Ident("if" | "recursive") if keyword == "for" && depth == 0 => end = Some(*at),
            Token::VariableEnd | Token::BlockEnd => end = Some(*at),
            _ => {}
        }
        if let (Some((_, start)), Some(end), true) = (start, end, is_tuple) {
            edits.extend([(*start, 0, "("), (end, 0, ")")]);
            is_tuple = false;
        }
        // Only the first target of a `with` may go without its parentheses here.
        if keyword == "with" && end.is_some() {
            start = None;
        }
    }
}

fn ends_operand(token: &Token<'_>) -> bool {
    match token {
        Token::Ident(word) => !["and", "or", "not", "in", "if", "elif", "else"].contains(word),
        Token::Str(_)
        | Token::Int(_)
        | Token::Float(_)
        | Token::ParenClose
        | Token::BracketClose
        | Token::BraceClose => true,
        _ => false,
    }
}
