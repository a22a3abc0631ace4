//! Splits a command line as Ansible does. Unlike in a shell, `#` starts no comment and `"\$"` keeps its backslash.

use refit_module::Failure;

pub fn split(line: &str) -> Result<Vec<String>, Failure> {
    let unfinished = |what| Failure::new(format!("cannot split the command into words: {what}"));
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut letters = line.chars();
    while let Some(letter) = letters.next() {
        if quote.is_none() && matches!(letter, ' ' | '\t' | '\r' | '\n') {
            words.extend(word.take());
            continue;
        }
        let word = word.get_or_insert_default();
        match (quote, letter) {
            (None, '\'' | '"') => quote = Some(letter),
            (Some(open), _) if letter == open => quote = None,
            (None | Some('"'), '\\') => {
                let escaped = letters.next().ok_or_else(|| unfinished("it ends in a backslash"))?;
                if quote.is_some() && !matches!(escaped, '"' | '\\') {
                    word.push('\\');
                }
                word.push(escaped);
            }
            _ => word.push(letter),
        }
    }
    words.extend(word);
    if quote.is_some() { Err(unfinished("a quotation is not closed")) } else { Ok(words) }
}

/// The first word, and the rest as it is written.
pub fn split_first(line: &str) -> Result<(String, &str), Failure> {
    let mut ends = line.match_indices(char::is_whitespace).map(|(end, _)| end).chain([line.len()]);
    let first = ends.find_map(|end| Some((split(&line[..end]).ok()?.pop()?, &line[end..])));
    first.ok_or_else(|| split(line).err().unwrap_or_else(|| Failure::new("no command given")))
}

#[cfg(test)]
mod tests {
    use super::split;

    #[test]
    fn words_are_those_of_pythons_shlex() {
        let words = split(r#"a\ b #c "\$d\"" '\e' '' f"g"h"#).unwrap();
        assert_eq!(words, ["a b", "#c", r#"\$d""#, r"\e", "", "fgh"]);
        assert!(split("'open").is_err());
    }
}
