//! What text looks like, apart from where it stands.

use base64::prelude::{BASE64_STANDARD, Engine};

/// Shorter text turns up everywhere by chance, so masking it would wreck the logs and, by its
/// context, give it away.
const SHORTEST_SECRET: usize = 4;
const LONGEST_WORD: usize = 15;
const KEYWORDS: &str = "true false none null enabled disabled present absent";
/// What messages and usage texts say where a secret could stand: `token: expired`.
const PROSE: &str = "a an and are argument as at be been bool boolean buffer but by bytes can cannot changed compat \
    configured could created default deleted denied done empty error exists expired failed files \
    flag for found from function has have hidden if in incorrect instead invalid is it masked may mismatch \
    missing must no not number object of ok on option optional or provided redacted required requires set \
    should skipped specified str string success successfully such that the this to unchanged \
    undefined unknown unset updated used valid value was when which will with wrong yes";
const SEPARATORS: [char; 13] =
    [' ', '\t', '\r', '\n', '-', '_', '.', '/', ':', '@', ',', '=', '\''];
const PUBLIC_STARTS: [&str; 8] = [
    "ssh-rsa ",
    "ssh-ed25519 ",
    "ssh-dss ",
    "ecdsa-sha2-",
    "sk-ssh-",
    "-----BEGIN CERTIFICATE",
    "-----BEGIN PUBLIC KEY",
    "-----BEGIN PGP PUBLIC KEY",
];
const KEY_FILES: &str = "key pem crt pub txt yml yaml json conf";

fn listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(SEPARATORS).filter(|word| !word.is_empty())
}

/// Too short or too common to be masked at all.
pub fn is_trivial(text: &str) -> bool {
    let text = text.trim();
    text.chars().nth(SHORTEST_SECRET - 1).is_none() || listed(KEYWORDS, text) || is_rule(text)
}

/// One mark of punctuation, over and over.
pub(crate) fn is_rule(text: &str) -> bool {
    let is_all = |first: char| !first.is_alphanumeric() && text.chars().all(|c| c == first);
    text.chars().next().is_none_or(is_all)
}

/// A word or a number that other words may contain by chance: `admin`, `web1`, `1234`.
pub fn is_weak(text: &str) -> bool {
    let letters = text.trim_end_matches(|c: char| c.is_ascii_digit());
    match text.len() - letters.len() {
        digits if letters.is_empty() => digits <= 8,
        digits => digits <= 2 && is_word(letters),
    }
}

/// Letters that could be spoken, in one case or capitalised.
pub fn is_word(text: &str) -> bool {
    let rest = || text.chars().skip(1);
    let is_one_case = rest().all(char::is_lowercase) || text.chars().all(char::is_uppercase);
    let mut consonants = text.split(|c: char| !c.is_ascii() || "aeiouyAEIOUY".contains(c));
    text.starts_with(char::is_alphabetic)
        && is_one_case
        && text.chars().count() <= LONGEST_WORD
        && consonants.all(|run| run.len() <= 5)
}

/// Made of words and small numbers, as names, paths, addresses and versions are.
pub fn is_ordinary(text: &str) -> bool {
    let mut codes = 0;
    words(text).all(|word| {
        let stem = word.trim_end_matches(|c: char| c.is_ascii_digit());
        let digits = word.len() - stem.len();
        if stem.is_empty() {
            return digits <= 5;
        }
        if digits <= if stem.len() <= 5 { 3 } else { 1 } && is_camel_case(stem) {
            return true;
        }
        if word
            .strip_prefix(|c: char| c.is_ascii_digit())
            .is_some_and(|it| it.len() >= 5 && is_word(it))
        {
            return true;
        }
        // Such as `k8s` and `1a`. Many of them are a key in groups.
        codes += 1;
        codes <= 2 && word.len() <= 4 && word.bytes().all(|byte| byte.is_ascii_alphanumeric())
    })
}

fn is_camel_case(text: &str) -> bool {
    let starts = text.char_indices().skip(1).filter(|(_, c)| c.is_uppercase()).map(|(at, _)| at);
    let mut from = 0;
    is_word(text)
        || starts.chain([text.len()]).all(|to| {
            let part = &text[std::mem::replace(&mut from, to)..to];
            part.len() >= 3 && is_word(part)
        })
}

/// For each character, whether it is part of a word such as `Secret` in `MySecret1`.
pub fn letters_in_words(text: &str) -> Vec<bool> {
    let is_joined = |a: &char, b: &char| {
        a.is_alphabetic() && (b.is_lowercase() || (a.is_uppercase() && b.is_uppercase()))
    };
    let chars: Vec<char> = text.chars().collect();
    let runs = chars.chunk_by(is_joined).flat_map(|run| {
        let is_spoken = run.len() >= 4 && run.iter().any(|c| "aeiouAEIOU".contains(*c));
        std::iter::repeat_n(is_spoken && is_word(&String::from_iter(run)), run.len())
    });
    runs.collect()
}

pub fn is_mostly_words(text: &str) -> bool {
    let letters = letters_in_words(text);
    letters.iter().filter(|is_in_word| **is_in_word).count() * 2 >= letters.len()
}

/// Capitals among small letters, that spell nothing.
pub(crate) fn is_random(text: &str) -> bool {
    text.len() >= 8
        && text.contains(char::is_uppercase)
        && text.contains(char::is_lowercase)
        && !is_mostly_words(text)
        && !is_ordinary(text)
}

/// Such as `v1.33.4`, `^4.0.0` or Debian's `(1:4.13+dfsg1-1)`.
pub(crate) fn is_version(text: &str) -> bool {
    let text = text.trim_start_matches(['v', '^', '~', '>', '<', '=', '(']).trim_end_matches(')');
    let mut numbers = text.split([':', '.', '-', '+']).take(2);
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || ":.-+~".contains(c);
    text.contains('.') && numbers.all(|it| it.parse::<u16>().is_ok()) && text.chars().all(is_plain)
}

/// Source code or markup, as in `password = read(prompt)`.
pub(crate) fn is_code(text: &str) -> bool {
    let has_word = letters_in_words(text).iter().filter(|it| **it).count() * 4 >= text.len();
    text.contains("</") || (has_word && text.contains(['(', '[', '{', '<', '>', '`', '"']))
}

/// For text that is kept with secrets, as in a vault. In doubt it is one.
pub(crate) fn is_credential(text: &str) -> bool {
    let lower = text.to_lowercase();
    let is_address = text.contains(['.', '/']);
    let is_phrase = words(text).filter(|word| word.len() >= 4 && is_word(word)).count() >= 3;
    let is_numbered = text.len() >= 9 && text.bytes().filter(u8::is_ascii_digit).count() >= 2;
    let says_so = ["pass", "secret", "token", "key"].iter().any(|word| lower.contains(word));
    !is_public(text)
        && (!is_ordinary(text) || (!is_address && (is_phrase || is_numbered || says_so)))
}

/// A path, the address of a page, a public key or a certificate.
pub fn is_public(text: &str) -> bool {
    let is_path = |text: &str| {
        let first = text.split('/').nth(1).unwrap_or_default();
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-/@~+".contains(c);
        let is_rooted = ["/", "~/", "./", "../"].iter().any(|root| text.starts_with(root));
        let is_file = text.rsplit_once('.').is_some_and(|(_, end)| listed(KEY_FILES, end));
        text.chars().all(is_plain)
            && ((is_rooted && is_ordinary(first) && !first.contains(char::is_uppercase))
                || ((is_rooted || is_file) && is_ordinary(text)))
    };
    let text = text.trim();
    is_path(text)
        || matches!(text, "id_rsa" | "id_ecdsa" | "id_ed25519")
        || (text.starts_with("http")
            && text.contains("://")
            && !text.contains('@')
            && is_ordinary(text))
        || (PUBLIC_STARTS.iter().any(|start| text.starts_with(start))
            && !text.contains("PRIVATE KEY"))
}

/// What stands for a secret: `$TOKEN`, `$(cat key)`, `{{ password }}`, `<token>`.
pub(crate) fn is_placeholder(text: &str) -> bool {
    let is_variable = |name: &str| {
        let name = name.trim_end_matches(['"', '\'']);
        name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') && is_ordinary(name)
    };
    ["$(", "${", "{{", "{%", "%(", "!vault", "VALUE_SPECIFIED_IN_NO_LOG"]
        .iter()
        .any(|start| text.starts_with(start))
        || text.strip_prefix('$').is_some_and(is_variable)
        || (text.strip_prefix(['<', '[', '(', '`']))
            .is_some_and(|rest| is_ordinary(rest.trim_end_matches(['>', ']', ')', '`'])))
}

/// Part of a sentence, such as `not found`.
pub(crate) fn is_prose(text: &str) -> bool {
    let mut parts = text.split_whitespace();
    parts.any(|part| listed(PROSE, part.trim_matches(|c: char| ".,;:!?()".contains(c))))
}

/// The text that this is the base64 of.
pub(crate) fn decoded_text(text: &str) -> Option<String> {
    let decoded = String::from_utf8(BASE64_STANDARD.decode(text).ok()?).ok()?;
    let is_printable = |c: char| !c.is_control() || c.is_ascii_whitespace();
    (!decoded.is_empty() && decoded.chars().all(is_printable)).then_some(decoded)
}

/// Names whose values are mostly settings: any `key`, Docker's `auth`, Consul's `encrypt`, and a webhook.
pub(crate) fn may_hold_secret(name: &str) -> bool {
    let ends_with = |end: &str| {
        name.get(name.len().saturating_sub(end.len())..)
            .is_some_and(|it| it.eq_ignore_ascii_case(end))
    };
    ["key", "auth", "encrypt"].into_iter().any(ends_with)
        || name.contains("hook")
        || name.contains("HOOK")
}

/// Whether the value of such a name looks the part.
pub(crate) fn is_secret_under(name: &str, value: &str) -> bool {
    if !may_hold_secret(name) {
        return false;
    }
    let name = name.to_lowercase();
    if name.contains("hook") {
        return value.starts_with("http")
            && !is_ordinary(value.splitn(4, '/').nth(3).unwrap_or_default());
    }
    if name.ends_with("auth") {
        return decoded_text(value).is_some_and(|login| login.contains(':'));
    }
    let is_token = value.len() >= 16
        && value.bytes().all(|it| it.is_ascii_alphanumeric() || b"+/=-_".contains(&it));
    is_token && is_random(value) && !["pub", "host"].iter().any(|kind| name.contains(kind))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_vault_s_ordinary_values_are_no_credentials() {
        let ordinary = "production web1 deploy 5432 db.example.com 10.0.0.17 eu-west-1a k8s v1.33.4 m5.2xlarge \
            ann@example.com /etc/ssl/private/site.key ec2-user https://git.example.com/team ReadWriteOnce";
        for text in ordinary.split_whitespace() {
            assert!(!is_credential(text), "{text}");
        }
        let credentials = "hunter22 Summer2024! s3cr3tword correct-horse-battery sesame-42 changeme123 \
            73519284 qzjxkwvbnmd a1b2-c3d4-e5f6-a7b8 topsecret 3f2504e0-4f89-11d3-9a0c-0305e82c3301";
        for text in credentials.split_whitespace() {
            assert!(is_credential(text), "{text}");
        }
    }
}
