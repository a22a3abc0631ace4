//! Base64, digests, password hashes and vault.

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig, general_purpose};
use refit_config::vault::{self, Password, Vault};
use refit_value::bytes;
use sha2::Digest;
use uuid::Uuid;

use crate::Result;
use crate::call::{Argument, Call};
use crate::object::Object;
use crate::plugins::Table;
use crate::python::codec;
use crate::python::random::Random;

pub const FILTERS: Table = &[
    ("b64encode", base64_encode),
    ("b64decode", base64_decode),
    ("md5", |call| digest(&call.only()?, "md5")),
    ("sha1", |call| digest(&call.only()?, "sha1")),
    ("checksum", |call| digest(&call.only()?, "sha1")),
    ("hash", |call| {
        let [data, kind] = call.bind(["data", "hashtype"])?;
        digest(&data, &kind.string_or("sha1")?)
    }),
    ("to_uuid", |call| {
        let [name, namespace] = call.bind(["string", "namespace"])?;
        let namespace = namespace.string_or("361E6D51-FAEC-444A-9079-341386DA8E2E")?;
        let namespace = Uuid::parse_str(&namespace)
            .map_err(|why| invalid!("Invalid value for namespace: {why}"))?;
        Ok(Uuid::new_v5(&namespace, name.string()?.as_bytes()).to_string().into())
    }),
    ("password_hash", password_hash),
    ("vault", seal),
    ("unvault", unseal),
];

fn base64_encode(call: Call<'_>) -> Result<Object> {
    let [text, name, url_safe] = call.bind(["string", "encoding", "urlsafe"])?;
    let bytes = codec::to_bytes(&text.string()?, codec::encoding(&name)?)?;
    let engine =
        if url_safe.flag()? { general_purpose::URL_SAFE } else { general_purpose::STANDARD };
    Ok(engine.encode(bytes).into())
}

fn base64_decode(call: Call<'_>) -> Result<Object> {
    const LENIENT: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        GeneralPurposeConfig::new()
            .with_decode_allow_trailing_bits(true)
            .with_decode_padding_mode(base64::engine::DecodePaddingMode::RequireNone),
    );
    let [text, name, url_safe] = call.bind(["string", "encoding", "urlsafe"])?;
    let mut text = text.string()?.to_string();
    if url_safe.flag()? {
        text = text.replace('-', "+").replace('_', "/");
    }
    // Python skips what is not in the alphabet, and allows too much padding but not too little.
    text.retain(|c| c.is_ascii_alphanumeric() || "+/=".contains(c));
    let digits = text.split('=').next().unwrap_or_default();
    let bytes =
        (LENIENT.decode(digits).ok().filter(|_| text.len() >= digits.len().next_multiple_of(4)))
            .ok_or_else(|| invalid!("the text is not base64, or lacks its padding"))?;
    Ok(codec::to_text(&bytes, codec::encoding(&name)?)?.into())
}

fn digest(data: &Argument<'_>, kind: &str) -> Result<Object> {
    let data = bytes::from_text(&data.string()?);
    Ok(Object::from(match kind.to_lowercase().as_str() {
        "md5" => hex::encode(md5::Md5::digest(data)),
        "sha1" => hex::encode(sha1::Sha1::digest(data)),
        "sha224" => hex::encode(sha2::Sha224::digest(data)),
        "sha256" => hex::encode(sha2::Sha256::digest(data)),
        "sha384" => hex::encode(sha2::Sha384::digest(data)),
        "sha512" => hex::encode(sha2::Sha512::digest(data)),
        _ => {
            return Err(invalid!(
                "unsupported hash type '{kind}': refit has md5, sha1 and sha224 to sha512"
            ));
        }
    }))
}

/// A way to hash a password, with passlib's defaults.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scheme {
    Md5,
    Bcrypt,
    Sha256,
    Sha512,
}

const SALT_ALPHABET: &str = "./ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";

impl Scheme {
    pub fn named(name: &str) -> Result<Self> {
        match name.trim_end_matches("_crypt") {
            "md5" => Ok(Self::Md5),
            "bcrypt" | "blowfish" => Ok(Self::Bcrypt),
            "sha256" => Ok(Self::Sha256),
            "sha512" => Ok(Self::Sha512),
            _ => Err(invalid!(
                "{name} is not in the list of supported passlib algorithms: refit has md5, blowfish, sha256 and sha512"
            )),
        }
    }

    fn longest_salt(self) -> usize {
        match self {
            Self::Md5 => 8,
            Self::Bcrypt => 22,
            Self::Sha256 | Self::Sha512 => 16,
        }
    }

    pub fn new_salt(self, size: usize) -> Result<String> {
        Random::System.text(SALT_ALPHABET, size.min(self.longest_salt()))
    }

    pub fn hash(
        self,
        password: &str,
        salt: &str,
        rounds: Option<i64>,
        ident: &str,
    ) -> Result<String> {
        if salt.len() > self.longest_salt() || !salt.chars().all(|c| SALT_ALPHABET.contains(c)) {
            return Err(invalid!(
                "a salt is up to {} letters, digits, dots and slashes",
                self.longest_salt()
            ));
        }
        let allowed = match self {
            Self::Md5 => 1000..=1000,
            Self::Bcrypt => 4..=31,
            Self::Sha256 | Self::Sha512 => 1000..=999_999_999,
        };
        if rounds.is_some_and(|rounds| !allowed.contains(&rounds)) {
            let (least, most) = allowed.into_inner();
            return Err(invalid!(
                "Could not hash the secret: this scheme takes from {least} to {most} rounds"
            ));
        }
        let sha = |id: u8, default: i64| match rounds.unwrap_or(default) {
            5000 => format!("${id}${salt}"),
            rounds => format!("${id}$rounds={rounds}${salt}"),
        };
        let setting = match self {
            Self::Md5 => format!("$1${salt}"),
            Self::Bcrypt => format!("${ident}${:02}${salt}", rounds.unwrap_or(12)),
            Self::Sha256 => sha(5, 535_000),
            Self::Sha512 => sha(6, 656_000),
        };
        pwhash::unix::crypt(password, &setting).map_err(|why| invalid!("{why}"))
    }
}

fn password_hash(call: Call<'_>) -> Result<Object> {
    let [password, scheme, salt, salt_size, rounds, ident] =
        call.bind(["password", "hashtype", "salt", "salt_size", "rounds", "ident"])?;
    let (password, scheme) = (password.text()?, Scheme::named(&scheme.string_or("sha512")?)?);
    let salt = if salt.flag()? {
        salt.string()?.to_string()
    } else {
        salt.cx.mark_volatile();
        if let Some(size) = salt_size.optional() {
            size.such_that(|it| it.as_int().is_some(), "salt_size must be an integer")?;
        }
        scheme.new_salt(salt_size.size_or(usize::MAX)?)?
    };
    let rounds = Some(rounds.count_or(0)?).filter(|rounds| *rounds > 0);
    let rounds = rounds.map(|rounds| rounds.try_into().unwrap_or(i64::MAX));
    Ok(scheme.hash(&password, &salt, rounds, &ident.string_or("2b")?)?.into())
}

fn vault_password(secret: &Argument<'_>, id: &Argument<'_>) -> Result<Password> {
    let text = secret.text()?;
    secret.cx.services().learn_secret(&text);
    Ok(Password { id: id.string_or("filter_default")?.to_string(), secret: text.as_bytes().into() })
}

fn seal(call: Call<'_>) -> Result<Object> {
    let [data, secret, salt, id, _] =
        call.bind(["data", "secret", "salt", "vault_id", "wrap_object"])?;
    data.cx.mark_volatile();
    let salt = salt.optional().map(Argument::string).transpose()?;
    let salt = salt.as_deref().map(str::as_bytes);
    let sealed =
        vault::encrypt(&bytes::from_text(&data.text()?), &vault_password(&secret, &id)?, salt);
    sealed.map(Object::from).map_err(|why| invalid!("{why}"))
}

fn unseal(call: Call<'_>) -> Result<Object> {
    let [sealed, secret, id] = call.bind(["vault", "secret", "vault_id"])?;
    let text = sealed.raw()?.vault_text().map_or_else(|| sealed.text(), Ok)?;
    if !vault::is_encrypted(text.as_bytes()) {
        return Ok(text.into());
    }
    let plain = Vault::new(vec![vault_password(&secret, &id)?], false).decrypt(text.as_bytes());
    let plain = bytes::to_text(&plain.map_err(|why| invalid!("{why}"))?);
    sealed.cx.services().learn_secret(&plain);
    Ok(plain.into())
}
