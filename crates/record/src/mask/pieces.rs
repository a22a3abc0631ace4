//! The parts of a secret that are masked on their own, since programs cut, wrap and split what they print.

use refit_event::secret::looks;

use super::patterns::Kind;

/// This much of a random password is too much to show, and turns up nowhere by chance.
const FRAGMENT: usize = 6;
/// For text from a small alphabet, of which digests and the names of pods are made too.
const LONG_FRAGMENT: usize = 12;
/// Above this, a secret in base64's alphabet is a key, of which a few characters tell nothing.
const LONGEST_SHORT_TOKEN: usize = 40;
const LONGEST_PASSWORD: usize = 128;
/// The lines of a secret file include its syntax, such as `spec:`, so they need to be longer.
const SHORTEST_LINE: usize = 6;

pub fn pieces(secret: &str) -> Vec<(String, Kind)> {
    let is_json = secret.starts_with('{') && secret.ends_with('}') && secret.contains("\":");
    let is_structured = is_json || secret.contains('\n') || secret.contains("://");
    if !is_structured && secret.len() <= LONGEST_PASSWORD && !is_sentence(secret) {
        return fragments(secret);
    }
    let lines = secret.lines().map(str::trim).filter(|line| is_telling(line));
    let words = secret.split(|c: char| c.is_whitespace() || "\"',;:&?=<>()[]{}".contains(c));
    let words = words.flat_map(|word| word.split(|c| c == '/' && secret.contains("://")));
    let tokens = words.filter(|word| word.len() >= LONG_FRAGMENT && is_token(word));
    lines.chain(tokens).map(|piece| (piece.to_owned(), Kind::Whole)).collect()
}

/// Such as a command that holds a token.
fn is_sentence(text: &str) -> bool {
    text.split(' ').filter(|word| word.len() >= 4 && looks::is_word(word)).count() >= 2
}

fn is_telling(line: &str) -> bool {
    let is_pem_armour = line.starts_with("-----") && line.ends_with("-----");
    let words = line.replace(['"', '[', ']', '{', '}', '#', '!', '<', '>'], " ");
    line.len() >= SHORTEST_LINE
        && !looks::is_trivial(line)
        && !is_pem_armour
        && !looks::is_ordinary(&words)
}

fn is_token(word: &str) -> bool {
    !looks::is_ordinary(word) && !looks::is_public(word)
}

fn fragments(secret: &str) -> Vec<(String, Kind)> {
    let (chars, in_word): (Vec<char>, _) =
        (secret.chars().collect(), looks::letters_in_words(secret));
    let is_common =
        |c: &char| c.is_ascii_lowercase() || c.is_ascii_digit() || " -_./:".contains(*c);
    let is_random = !looks::is_mostly_words(secret) && !chars.iter().all(is_common);
    if !is_random && looks::is_ordinary(secret) {
        return Vec::new();
    }
    let long = chars
        .chunks_exact(LONG_FRAGMENT)
        .map(String::from_iter)
        .filter(|it| is_token(it) && !looks::is_mostly_words(it));
    let mut found: Vec<_> = long.map(|fragment| (fragment, Kind::Fragment)).collect();
    let is_base64 = chars.iter().all(|c| c.is_ascii_alphanumeric() || "+/=_-.".contains(*c));
    if is_base64 && chars.len() > LONGEST_SHORT_TOKEN {
        return found;
    }
    // Symbols are escaped, and an escape beside five characters may spell the sixth.
    let length = if is_random && !is_base64 { FRAGMENT - 1 } else { FRAGMENT };
    for (fragment, in_word) in chars.windows(length).zip(in_word.windows(length)) {
        let letters = in_word.iter().filter(|it| **it).count();
        let has_symbol =
            fragment.iter().any(|c| c.is_ascii_punctuation() && !"-_./:@=".contains(*c));
        let is_telling = if is_random {
            letters + fragment.iter().filter(|c| "-_.".contains(**c)).count() < length
                || letters == 0
        } else {
            has_symbol || (letters < 4 && !fragment.iter().all(is_common))
        };
        if is_telling && !fragment.iter().all(char::is_ascii_hexdigit) {
            found.push((String::from_iter(fragment), Kind::Fragment));
        }
    }
    // A shell or a URL would cut it at these.
    let parts = secret.split(|c: char| c.is_ascii_punctuation() && !"-_.".contains(c) || c == ' ');
    let parts = parts.filter(|part| part.len() >= FRAGMENT && part.len() < secret.len());
    found.extend(parts.map(|part| (part.to_owned(), Kind::Word)));
    found
}
