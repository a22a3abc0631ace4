//! The controller's hash of a Plan, so that either of the two knows what the other has done.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, json};
use sha2::{Digest, Sha224, Sha256};

use super::spec::Plan;
use super::store::Store;

pub fn of_plan<'a>(plan: &Plan, version: &str, secrets: impl Iterator<Item = &'a Store>) -> String {
    let secrets: String = secrets.map(of_secret).collect();
    hex::encode(Sha224::digest([version, &plan.service_account, &plan.digested, &secrets].concat()))
}

/// The suffix that `kubectl create secret --append-hash` gives.
fn of_secret(secret: &Store) -> String {
    let data: Map<_, _> = (secret.data.iter())
        .map(|(key, value)| (key.clone(), BASE64_STANDARD.encode(value).into()))
        .collect();
    let mut object = json!({
        "data": (!data.is_empty()).then_some(data),
        "kind": "Secret",
        "name": secret.name,
        "type": secret.r#type,
    });
    if let Some(immutable) = secret.immutable {
        object["immutable"] = immutable.into();
    }
    object.sort_all_objects();
    // Vowels, and digits that look like them, become consonants.
    let disguise = |digit| match digit {
        '0' => 'g',
        '1' => 'h',
        '3' => 'k',
        'a' => 'm',
        'e' => 't',
        other => other,
    };
    hex::encode(&Sha256::digest(object.to_string())[..5]).chars().map(disguise).collect()
}
