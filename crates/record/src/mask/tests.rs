use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use fastrand::Rng;
use refit_value::map;

use super::*;

fn knowing(secrets: &[&str]) -> Masker {
    let known = Secrets::default();
    for secret in secrets {
        known.learn(vec![secret.to_string()]).unwrap();
    }
    known.masker().clone()
}

impl StreamMask {
    fn push(&mut self, masker: &Masker, bytes: &[u8]) -> Vec<u8> {
        self.feed(bytes);
        self.release(masker)
    }

    fn flush(&mut self, masker: &Masker) -> Vec<u8> {
        self.end();
        self.release(masker)
    }
}

fn random_text(rng: &mut Rng, alphabet: &str, length: Range<usize>) -> String {
    let alphabet: Vec<char> = alphabet.chars().collect();
    (0..rng.usize(length)).map(|_| alphabet[rng.usize(..alphabet.len())]).collect()
}

#[test]
fn spellings_from_other_programs_are_masked() {
    let masker = knowing(&[r#"it's "a" $é/c&t"#]);
    let spellings = [
        r#"it's \"a\" $é/c&t"#,
        r#"it's \"a\" $\u00e9/c&t"#,
        r#"it's \"a\" $é/c\u0026t"#,
        r#"it's \\\"a\\\" $é/c&t"#,
        r#"it\'s "a" $é/c&t"#,
        r#"it'"'"'s "a" $é/c&t"#,
        r#"it'\"'\"'s \"a\" $é/c&t"#,
        r#"it'\''s "a" $é/c&t"#,
        r#"it''s "a" $é/c&t"#,
        r#"it\'s\ \"a\"\ \$é/c\&t"#,
        "it%27s%20%22a%22%20%24%C3%A9/c%26t",
        "it%27s+%22a%22+%24%c3%a9%2fc%26t",
        "it's%20%22a%22%20%24%C3%A9%2Fc%26t",
    ];
    for spelling in spellings {
        assert_eq!(masker.text(&format!("<{spelling}>")), "<********>", "{spelling}");
    }
}

#[test]
fn base64_is_masked_at_any_alignment() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..60 {
        let secret = random_text(&mut rng, "abcXYZ019?>~é", 8..200);
        let [before, after] = [(); 2].map(|()| random_text(&mut rng, "user:", 0..6));
        let (masker, plain) = (knowing(&[&secret]), format!("{before}{secret}{after}"));
        for encoded in [BASE64_STANDARD.encode(&plain), BASE64_URL_SAFE_NO_PAD.encode(&plain)] {
            let left = masker.text(&encoded).replace(MASK, "");
            assert!(left.len() <= (before.len() + after.len()) * 4 / 3 + 5, "{secret}: {left}");
        }
    }
}

#[test]
fn trivial_values_are_not_secrets_but_short_passwords_are() {
    let masker = knowing(&["", "1", "yes", "True", "null", "     ", "-----", "x7Kq", "1234"]);
    assert_eq!(masker.text("1 yes True null ----- -px7Kq"), "1 yes True null ----- -p********");
    assert_eq!(masker.map(&map! { "pin" => 1234 }, MASK), map! { "pin" => MASK });
}

#[test]
fn lines_of_a_key_are_masked_alone() {
    let masker = knowing(&["-----BEGIN KEY-----\nMIIEvQIBADAN\nBgkqhkiG9w0B\n-----END KEY-----\n"]);
    assert_eq!(
        masker.text("-----BEGIN KEY-----\n  BgkqhkiG9w0B"),
        "-----BEGIN KEY-----\n  ********"
    );
}

#[test]
fn secret_keys_stay_apart() {
    let masked = knowing(&["f1rst", "s3cond"]).map(&map! { "f1rst" => 1, "s3cond" => 2 }, MASK);
    assert_eq!(masked, map! { MASK => 1, "********1" => 2 });
}

#[test]
fn only_the_start_of_a_secret_is_held_back() {
    let (masker, mut stream) = (knowing(&["hunter22"]), StreamMask::default());
    assert_eq!(stream.push(&masker, b"Continue? "), b"Continue? ");
    assert_eq!(stream.push(&masker, b"a hunt"), b"a ");
    assert_eq!(stream.push(&masker, b"er22 hun"), b"******** ");
    assert_eq!(stream.flush(&masker), b"hun");
}

/// With two marks, secrets overlap, nest and nearly match all the time.
#[test]
fn any_cutting_of_a_stream_equals_a_naive_search() {
    for seed in 0..300 {
        let mut rng = Rng::with_seed(seed);
        let secrets: Vec<_> =
            (0..rng.usize(1..6)).map(|_| random_text(&mut rng, "-_", 2..7) + "-_").collect();
        let masker = knowing(&secrets.iter().map(String::as_str).collect::<Vec<_>>());
        let text = random_text(&mut rng, "---___\n", 0..200);

        let mut hidden = vec![false; text.len()];
        for (at, secret) in (0..text.len()).flat_map(|at| secrets.iter().map(move |s| (at, s))) {
            if text[at..].starts_with(secret) {
                hidden[at..at + secret.len()].fill(true);
            }
        }
        let mut expected = String::new();
        for (at, c) in text.char_indices() {
            if !hidden[at] {
                expected.push(c);
            } else if at == 0 || !hidden[at - 1] {
                expected.push_str(MASK);
            }
        }

        let (mut stream, mut streamed) = (StreamMask::default(), Vec::new());
        let mut rest = text.as_bytes();
        while !rest.is_empty() {
            let piece = rest.split_off(..rng.usize(..=rest.len().min(12))).unwrap();
            streamed.extend(stream.push(&masker, piece));
        }
        streamed.extend(stream.flush(&masker));
        assert_eq!(masker.text(&text), expected, "seed {seed}");
        assert_eq!(String::from_utf8(streamed).unwrap(), expected, "seed {seed}");
    }
}

#[test]
fn a_thousand_secrets_are_all_masked() {
    let mut rng = Rng::with_seed(2);
    let secrets: Vec<_> = (0..1000).map(|_| random_text(&mut rng, "abcdef0123", 16..17)).collect();
    let masker = knowing(&secrets.iter().map(String::as_str).collect::<Vec<_>>());
    assert_eq!(masker.text(&secrets.join(" ")), [MASK; 1000].join(" "));
}

#[test]
fn a_weak_password_is_masked_only_as_a_word() {
    let masker = knowing(&["admin"]);
    let clear =
        "administrator sysadmin admin.conf /home/admin kube-admin admin_user --admin admin=1";
    assert_eq!(masker.text(clear), clear);
    let masked = masker.text(r"admin: is 'admin', ann/admin@db -padmin x\nadmin admin.");
    assert_eq!(masked.replace(MASK, "*"), r"*: is '*', ann/*@db -p* x\n* *.");
}

#[test]
fn the_words_of_a_password_stay_readable_elsewhere() {
    let masker = knowing(&["grafana-prod-Zk3vQ9xwLm2pHj5tR8yc", "MySecretPassword1"]);
    let clear = "grafana-prod-7d9c8b6f5-abcde rootPassword clientSecret";
    assert_eq!(masker.text(clear), clear);
    assert_eq!(masker.text("cut: Q9xwLm2p"), "cut: ********");
}

#[test]
fn progress_is_not_held_up() {
    let (masker, mut stream) = (knowing(&["Zk3v%Q9xw.Lm2p"]), StreamMask::default());
    for piece in ["Fetching https://example.com/a.tar ", ".", "..", " 50%", "\r", "token: ", "..."]
    {
        assert_eq!(stream.push(&masker, piece.as_bytes()), piece.as_bytes(), "{piece}");
    }
}

/// What is shown before a shape can be told is its public start, or five characters of it at most.
#[test]
fn shapes_are_found_however_a_stream_is_cut() {
    let samples = include_str!("../../../event/src/secret/shapes/samples.txt").replace('␛', "\x1b");
    let (samples, _) = samples.split_once("These are told only by what follows").unwrap();
    for (sample, size) in samples.split("\n\n").flat_map(|it| [1, 2, 7, 30].map(|size| (it, size)))
    {
        let (masker, mut stream) = (Masker::default(), StreamMask::default());
        let text = sample.replace(['«', '»'], "");
        let mut shown: Vec<_> =
            text.as_bytes().chunks(size).flat_map(|piece| stream.push(&masker, piece)).collect();
        shown.extend(stream.flush(&masker));
        let shown = String::from_utf8(shown).unwrap();
        let public: String = sample.split(['«', '»']).step_by(2).collect();
        for secret in sample.split(['«', '»']).skip(1).step_by(2) {
            let ending = &secret[secret.len().saturating_sub(6)..];
            assert!(!shown.contains(ending) || public.contains(ending), "{secret} in {shown}");
        }
    }
}

#[test]
fn an_endless_word_of_names_is_read_once() {
    for name in ["token:", "key=", "data:"] {
        let text = format!("{} password=Zk3vQ9xw", name.repeat(100_000));
        assert!(Masker::default().text(&text).ends_with(" password=********"), "{name}");
    }
}

#[test]
fn a_secret_is_found_anywhere_in_an_endless_line() {
    let (masker, mut stream) = (Masker::default(), StreamMask::default());
    let line = r#"{"name":"ann","token":"Zk3v Q9xw, Lm2p","groups":["one","two"]},"#.repeat(2000);
    let shown: Vec<_> =
        line.as_bytes().chunks(999).flat_map(|piece| stream.push(&masker, piece)).collect();
    let shown = String::from_utf8([shown, stream.flush(&masker)].concat()).unwrap();
    assert!(shown == line.replace("Zk3v Q9xw, Lm2p", MASK));
}
