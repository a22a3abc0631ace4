//! Secrets that their own form gives away, or the program that they are given to.

use std::sync::LazyLock;

use regex::bytes::{Regex, RegexSet, RegexSetBuilder};

use super::{Line, extent, pattern};
use crate::secret::looks;

/// How the tokens of well-known services begin.
const PREFIXES: &str = r"\b(?:gh[pousr]_|github_pat_|gl(?:pat|rt|dt|ptt|cbt)-|gl(?:sa|c)_|xox[abeprs]-|xapp-|AIza|ya29\.|GOCSPX-|[sr]k_(?:live|test)_|whsec_|hv[sbr]\.|dckr_[po]at_|do[opr]_v1_|tskey-|AGE-SECRET-KEY-|shp(?:at|ss|ca)_|sha256~|AKIA|ASIA)";
/// Ordinary names begin so too.
const VAGUE_PREFIXES: &str = r"\b(?:sk-|npm_|pypi-|hf_|SG\.)";
/// The schemes of crypt(3), LDAP, Django, GRUB and PostgreSQL.
const HASHES: &str = r"\$(?:[1567y]|2[abxy]?|gy|apr1|argon2i?d?|scrypt|pbkdf2[\w-]*|sha1|md5)\$|\{(?:S?SHA\d*|S?MD5|CRYPT|PBKDF2[\w-]*)\}|pbkdf2_sha\d+\$|grub\.pbkdf2\.|SCRAM-SHA-256\$";
const WEBHOOKS: &str = r"hooks\.slack\.com/\w+/|discord(?:app)?\.com/api/webhooks/|webhook\.office\.com/|api\.telegram\.org/bot";
const SIGNED_URL: &str = r"[?&](?i:sig|[\w-]*signature|key|code|jwt)=";

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// The match is a secret, or its group if it has one.
    Certain,
    /// Unless it is made of ordinary words.
    Likely,
    /// A word or a quoted value follows the match.
    Introduces,
    /// Likewise, if it looks random.
    MayIntroduce,
}

fn table() -> Vec<(Kind, String)> {
    use Kind::{Certain, Introduces, Likely, MayIntroduce};
    vec![
        (Certain, format!(r"{PREFIXES}[\w.-]{{12,}}\w")),
        (Likely, format!(r"{VAGUE_PREFIXES}([\w.-]{{19,}}\w)")),
        (Certain, format!(r"(?:{HASHES})[\w./$=,:+-]*[\w./+]{{8}}=*")),
        (Certain, format!(r"(?:{WEBHOOKS})([\w/@:-]{{12,}})")),
        (Likely, format!(r#"{SIGNED_URL}([^\s&"'\\]{{12,}})"#)),
        // A JWT, kubeadm's bootstrap token, k3s's token, and the hashes of MySQL and PostgreSQL.
        (Certain, r"eyJ[\w-]{8,}\.[\w-]{2,}(?:\.[\w-]+)+".into()),
        (Likely, r"\b[a-z0-9]{6}\.[a-z0-9]{16}\b".into()),
        (Certain, r"\bK10[0-9a-f]{64}::\w+:[\w.]+".into()),
        (Certain, r"\*[0-9A-F]{40}\b|\bmd5[0-9a-f]{32}\b".into()),
        // The password of a URL, which is not a port, and a token in place of its user.
        (Certain, r#"://[^\s/:"]*:(?:([^\s/"]+)|([^\s"\d][^\s"@]*))@[\w\[]"#.into()),
        (Likely, r#"://([^\s/:@"]{12,})(?::[^\s/@"]*)?@"#.into()),
        (Certain, r"\w:(\S+)@(?:tcp|unix)\(|jdbc:oracle:\w+:\w+/([^\s@]+)@".into()),
        (Likely, r"\b(?:Bearer|Basic) ([\w.~+/-]{8,}=*)".into()),
        // A line of .pgpass.
        (Certain, r"^[\w.*-]+:(?:\d{4,5}|\*):[A-Za-z*][\w-]*:[A-Za-z*][\w-]*:([^\s:]+)$".into()),
        (
            Certain,
            r#"\becho (?:-\w )?["']?[\w.-]+:([^\s"'|]+)["']? *\| *(?:sudo )?chpasswd"#.into(),
        ),
        (Certain, r#"\b(?:echo|printf)(?: -\w| ["']?%s["']?)? ["']?([^\s"'|]+)["']? *\|[^|;&]*(?:password-stdin|passwd --stdin)"#.into()),
        (Certain, r"\bhtpasswd -\w*b\w* [^|;&>]* ([^\s|;&>]+)\s*(?:[|;&>]|$)".into()),
        (Introduces, r"\b(?:mysql|mariadb)[\w-]* (?:[^|;&]* )?-p".into()),
        (
            Introduces,
            r"\bsshpass -p ?|\blogin (?:[^|;&]* )?-p[ =]|\bredis-cli (?:[^|;&]* )?-a ".into(),
        ),
        (Introduces, r"\bmongo\w* (?:[^|;&]* )?-p |\bipmitool (?:[^|;&]* )?-P |\bstats auth \w+:".into()),
        (Introduces, r"\brabbitmqctl (?:add_user|change_password) \S+ |(?i:\bpassword\()()'".into()),
        (MayIntroduce, r"\bvault (?:login|operator unseal) ".into()),
        (Introduces, r#"--from-literal[= ]["']?[\w.-]+="#.into()),
        // `A temporary password is generated for root@localhost: VALUE`
        (MayIntroduce, r"(?i)\bpassword [\w @'-]{1,60}[:=] +".into()),
        (Introduces, r"\bldap\w+ (?:[^|;&]* )?-w |-pass(?:in|out)? pass:".into()),
        (Introduces, r#"\bcurl (?:[^|;&]* )?(?:-u ?|--user[ =])["']?[^\s:]*:"#.into()),
        (Introduces, r"(?i)\bidentified (?:with \w+ )?by (?:password )?()['\x22]".into()),
    ]
}

/// A pattern that is simpler than the table's, and matches whatever has no other hint.
pub fn hints() -> String {
    let tools = "mysql|mariadb|mongo|ipmitool|rabbitmqctl|vault |login |redis-cli|ldap|curl |(?i:identified )|Bearer |Basic ";
    format!(r"{PREFIXES}|{VAGUE_PREFIXES}|{HASHES}|{SIGNED_URL}|{tools}|eyJ|@|:(?:\d{{4,5}}|\*):")
}

struct Shapes {
    all: RegexSet,
    /// Most runs need none of them.
    each: Vec<(Kind, String, std::sync::OnceLock<Regex>)>,
}

static SHAPES: LazyLock<Shapes> = LazyLock::new(|| {
    let table = table();
    let all = RegexSetBuilder::new(table.iter().map(|(_, text)| text)).unicode(false).build();
    let each = table.into_iter().map(|(kind, text)| (kind, text, std::sync::OnceLock::new()));
    Shapes { all: all.expect("the patterns are valid"), each: each.collect() }
});

/// The end of a word that has begun as one of the table's does.
static BEGUN: LazyLock<Regex> = LazyLock::new(|| {
    let starts = format!(r"{PREFIXES}|{VAGUE_PREFIXES}|{HASHES}|{WEBHOOKS}|{SIGNED_URL}|eyJ|\bK10");
    pattern(&format!(
        r"(?:(?:{starts})(\S+)|://([^\s/]+|[^\s/:]*:[^\s\d]\S*)|\b[a-z0-9]{{6}}\.([a-z0-9]{{1,16}})|\b(?:Bearer|Basic) (\S+))$"
    ))
});

pub fn read(line: &mut Line<'_>) {
    for index in SHAPES.all.matches(line.text) {
        let (kind, text, regex) = &SHAPES.each[index];
        for found in regex.get_or_init(|| pattern(text)).captures_iter(line.text) {
            let Some(part) = found.iter().flatten().last().map(|it| it.range()) else { continue };
            let range = match kind {
                // Of a ConfigMap, the flag gives a setting.
                _ if found[0].starts_with(b"--from-literal")
                    && !line.at(&(0..part.start)).contains("secret ") =>
                {
                    continue;
                }
                Kind::Introduces | Kind::MayIntroduce => extent::quoted(line.text, part.end)
                    .unwrap_or_else(|| extent::word(line.text, part.end)),
                // The digest of an image follows its tag.
                _ if line.text[part.end..].starts_with(b"@sha256:") => continue,
                _ => part,
            };
            let Some(value) = line.candidate(&range) else { continue };
            let is_secret = match kind {
                Kind::Certain => true,
                Kind::Likely => !looks::is_ordinary(&value),
                // Docker's `-p` gives ports.
                Kind::Introduces => !looks::is_prose(&value) && !is_port_mapping(&value),
                Kind::MayIntroduce => looks::is_random(&value),
            };
            if is_secret {
                line.secret(range);
            }
        }
    }
}

fn is_port_mapping(text: &str) -> bool {
    text.contains(':') && text.bytes().all(|byte| byte.is_ascii_digit() || b":.".contains(&byte))
}

pub fn undecided_from(text: &[u8]) -> usize {
    let last_words = text.rsplitn(3, u8::is_ascii_whitespace).nth(2).map_or(0, <[u8]>::len);
    let found = BEGUN.captures_at(text, last_words);
    found.and_then(|it| it.iter().flatten().last()).map_or(text.len(), |it| it.start())
}
