//! Which names are those of secrets.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

/// Each word that can make a name secret holds one of these. Every key of every result is asked
/// about, and one search rules out nearly all.
pub const SECRET_STEMS: [&str; 13] = [
    "pass", "pw", "psk", "secret", "token", "cred", "key", "auth", "communit", "cookie", "_pat",
    "-pat", "dockerc",
];
/// Secret wherever they stand in a name: `password_for_db`.
const PASSWORDS: &str = "password passwords passwd passphrase passphrases";
/// Secret at the end of a name. Elsewhere they are mostly a topic: `secrets_encryption_query`.
const LAST_WORDS: &str = "pass pw pwd psk secret secrets token tokens credential credentials creds \
    authorization cookie cookies \
    passcode htpasswd dockerconfigjson dockercfg masterauth";
/// What makes a `key` secret.
const KEY_KINDS: &str = "api private priv secret access account auth certificate client \
    encryption license licence master shared preshared signing tls ssl ssh deploy unseal recovery \
    root admin app application session gossip encrypt hmac jwt luks activation subscription tsig rndc ceph";
/// Endings that leave the meaning as it is: `token_b64`, `api_key_prod`.
const QUALIFIERS: &str = "b base hex json value data content string text plain raw encoded decoded pem \
    hash hashed result output old new current prod production staging dev test";
/// Words for a fact about a secret, or for what is kept beside one.
const DESCRIPTORS: &str = "file files filename path paths dir directory name names namespace \
    user username login email id url uri host hostname server registry address port type kind \
    version ttl length len size age days expire expires expiry expiration policy prompt lock \
    auth authentication enabled required method algorithm encryption scheme mode owner group \
    state source src dest chars regex pattern command cmd script ref env field label labels \
    description format check changed stat exists min max timeout complexity stdin \
    seconds count threshold shares limit interval expiration reset warn history quality";
/// Words that turn what follows into a setting or a reference: `update_password`, `proxy_pass`.
const SETTINGS: &str = "update ask use has is no enable disable require allow skip max min num \
    existing getent etc generate";
/// Words and programs that end as `dbpass` does.
const NOT_RUN_TOGETHER: &str = "bypass compass encompass overpass underpass surpass trespass lowpass \
    highpass multipass onepass sshpass askpass gopass keepass lastpass proxypass nopass getpass \
    getpwd chpwd chkpwd";
const NOT_SECRET_ENDINGS: [[&str; 2]; 11] = [
    ["fastcgi", "pass"],
    ["grpc", "pass"],
    ["scgi", "pass"],
    ["uwsgi", "pass"],
    ["proxy", "pass"],
    ["first", "pass"],
    ["second", "pass"],
    ["pull", "secret"],
    ["pull", "secrets"],
    ["tls", "secret"],
    ["public", "token"],
];

/// Whether a variable or key is named like a password or a token.
pub fn is_secret_name(name: &str) -> bool {
    static STEM: LazyLock<AhoCorasick> = LazyLock::new(|| {
        AhoCorasick::builder()
            .ascii_case_insensitive(true)
            .build(SECRET_STEMS)
            .expect("a few short words")
    });
    if !STEM.is_match(name) {
        return false;
    }
    let words = words(name);
    let mut words: Vec<&str> = words.iter().map(String::as_str).collect();
    while words.pop_if(|word| listed(QUALIFIERS, word)).is_some() {}
    let ending_is_harmless = NOT_SECRET_ENDINGS.iter().any(|ending| words.ends_with(ending));
    // `proxy_pass` alone is nginx's directive, but `http_proxy_pass` is a login.
    if ending_is_harmless && (words.len() == 2 || !words.ends_with(&["proxy", "pass"])) {
        return false;
    }
    let Some(at) = secret_word(&words) else { return false };
    let (before, after) = (&words[..at], &words[at + 1..]);
    !before.last().is_some_and(|word| listed(SETTINGS, word))
        && !after.iter().any(|word| listed(DESCRIPTORS, word))
}

/// Whether a key beside a secret only says something about it, as `username` does.
pub fn describes_secret(key: &str) -> bool {
    words(key).last().is_some_and(|word| listed(DESCRIPTORS, word))
}

/// Splits a line of source where the value of its first secret name begins.
///
/// A line that does not parse has taught the masker nothing, so its text is all there is to go by.
pub(super) fn split_at_secret(line: &str) -> Option<(&str, &str)> {
    line.match_indices([':', '=']).find_map(|(at, _)| {
        let is_part_of_name = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
        let name =
            line[..at].trim_end_matches([' ', '"', '\'']).rsplit(|c| !is_part_of_name(c)).next()?;
        let value = line[at + 1..].trim_start();
        let is_reference = value.trim_start_matches(['"', '\'']).starts_with("{{");
        let is_secret = is_secret_name(name) && !value.is_empty() && !is_reference;
        is_secret.then(|| line.split_at(line.len() - value.len()))
    })
}

/// The index of the word that makes the name secret.
fn secret_word(words: &[&str]) -> Option<usize> {
    let last = words.len().checked_sub(1)?;
    match words {
        [.., word] if listed(LAST_WORDS, word) => Some(last),
        [.., word] if is_run_together(word) => Some(last),
        // Alone, `pat` is as often a pattern as a personal access token.
        [.., "secret", "id"] | ["snmp", .., "community"] | [_, .., "pat"] => Some(last),
        [.., kind, "key" | "keys"] if listed(KEY_KINDS, kind) => Some(last),
        _ => words.iter().rposition(|word| listed(PASSWORDS, word)),
    }
}

/// As in `PGPASSWORD`, `dbpass` and `masterkey`.
fn is_run_together(word: &str) -> bool {
    let is_key =
        word.strip_suffix("key").is_some_and(|kind| !kind.is_empty() && listed(KEY_KINDS, kind));
    let ends = ["password", "token", "secret", "pass", "pwd", "pw"];
    is_key || (ends.iter().any(|end| word.ends_with(end)) && !listed(NOT_RUN_TOGETHER, word))
}

/// The lower-case words of `snake_case`, `kebab-case` or `camelCase`, without digits.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::with_capacity(name.len() + 4);
    let mut after_lower = false;
    for c in name.chars() {
        if after_lower && c.is_ascii_uppercase() {
            spaced.push(' ');
        }
        after_lower = c.is_ascii_lowercase();
        spaced.push(if c.is_ascii_alphabetic() { c.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_ascii_whitespace().map(str::to_owned).collect()
}

fn listed(list: &str, word: &str) -> bool {
    let bytes = list.as_bytes();
    memchr::memmem::find_iter(bytes, word).any(|at| {
        (at == 0 || bytes[at - 1] == b' ') && bytes.get(at + word.len()).is_none_or(|b| *b == b' ')
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_of_secrets() {
        let names = "password ansible_become_pass ansible_ssh_pass db_passwd PGPASSWORD apiKey \
            api_key tls_private_key client-key-data join_token vault_token_prod password2 \
            registry_credentials aws_secret_access_key password_for_db secret_key_base MYSQL_PWD \
            kubeadm_certificate_key clientSecret token_b64 http_proxy_pass gpg_passphrase ssh_key \
            github_pat unseal_keys_b64 wifi_psk .dockerconfigjson dbpass adminpw masterkey apikey \
            role_secret_id SecretID snmp_community";
        for name in [names, PASSWORDS, LAST_WORDS].into_iter().flat_map(str::split_whitespace) {
            assert!(is_secret_name(name), "{name}");
        }
    }

    #[test]
    fn names_that_only_resemble_them() {
        let names = "password_file token_ttl bypass secret_name update_password no_log key cert_path \
            ansible_ssh_private_key_file public_key imagePullSecrets proxy_pass credentials_dir \
            ssh_password_authentication getent_passwd max_tokens passed compass tokenizer data";
        for name in names.split_whitespace() {
            assert!(!is_secret_name(name), "{name}");
        }
    }
}
