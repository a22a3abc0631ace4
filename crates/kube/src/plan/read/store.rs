//! A Secret or a ConfigMap in the user's files.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use refit_config::vault::Files;
use refit_value::Value;
use refit_value::yaml::Kind;

use super::field::{Field, Read};
use crate::plan::store::{Store, StoreKind};

pub fn read(object: &Field<'_>, kind: StoreKind, files: &Files) -> Read<Store> {
    let (encoded, plain) = match kind {
        StoreKind::Secret => ("data", "stringData"),
        StoreKind::ConfigMap => ("binaryData", "data"),
    };
    if let Some(sops) = object.get("sops") {
        return Err(sops
            .error("shows that the values are encrypted")
            .help("decrypt the file first"));
    }
    object.allow(&format!("apiVersion kind metadata type immutable {encoded} {plain}"))?;
    let mut data = BTreeMap::new();
    for section in [encoded, plain] {
        for (key, field) in object.or_default(section, Field::entries)? {
            if !is_file_name(&key) {
                return Err(object.require(section)?.error(format!(
                    "has a key on line {} that is not made of letters, digits and - _ .",
                    field.position.line
                )));
            }
            let text = match &field.node.kind {
                Kind::Scalar(Value::Vault(written)) => {
                    let text = files.decrypt_text(&written.text);
                    text.map_err(|error| error.at(field.position))?.to_string()
                }
                _ => field.text()?,
            };
            data.insert(key, if section == plain { text.into() } else { decode(&field, &text)? });
        }
    }
    let metadata = object.require("metadata")?;
    Ok(Store {
        kind,
        name: metadata.require("name")?.name()?,
        namespace: metadata.optional("namespace", Field::name)?,
        r#type: object.optional("type", Field::text)?.unwrap_or_else(|| "Opaque".to_owned()),
        immutable: object.optional("immutable", Field::flag)?,
        data,
    })
}

fn is_file_name(key: &str) -> bool {
    !matches!(key, "" | ".")
        && !key.starts_with("..")
        && key.len() <= 253
        && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}

fn decode(field: &Field<'_>, text: &str) -> Read<Vec<u8>> {
    BASE64_STANDARD.decode(text.split_whitespace().collect::<String>()).map_err(|_| {
        field.error("is not base64").help("a Secret takes plain text under `stringData`")
    })
}
