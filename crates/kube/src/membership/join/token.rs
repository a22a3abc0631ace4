//! The bootstrap token of one join. It is only ever in memory, its Secret and a private file.

use chrono::{SecondsFormat, TimeDelta, Utc};
use ring::rand::{SystemRandom, generate};
use serde_json::{Value, json};

use crate::registry::Digest;
use crate::{Api, KubeError, Refusal};

const SECRETS: &str = "/api/v1/namespaces/kube-system/secrets";
const LABEL: &str = "refit/join-token";
/// Kubernetes deletes one that a killed run has left.
pub const LIFE: TimeDelta = TimeDelta::minutes(15);

/// Gives the token, as `ID.SECRET`.
pub fn create(api: Api<'_>, host: &str) -> Result<String, KubeError> {
    let random: [u8; 11] = generate(&SystemRandom::new())
        .map_err(|error| KubeError::unreadable("the system's random numbers", error))?
        .expose();
    let digits = hex::encode(random);
    let (id, secret) = digits.split_at(6);
    let stored = json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "type": "bootstrap.kubernetes.io/token",
        "metadata": {"name": format!("bootstrap-token-{id}"), "labels": {LABEL: label(host)}},
        "stringData": {
            "description": format!("For {host} to join, by refit"),
            "token-id": id,
            "token-secret": secret,
            "expiration": (Utc::now() + LIFE).to_rfc3339_opts(SecondsFormat::Secs, true),
            "usage-bootstrap-authentication": "true",
            "auth-extra-groups": "system:bootstrappers:kubeadm:default-node-token",
        },
    });
    match api.create(SECRETS, &stored) {
        // The request has reached the server twice.
        Err(error) if error.refusal() == Some(Refusal::Conflict) => {}
        other => other?,
    }
    Ok(format!("{id}.{secret}"))
}

/// Those of earlier runs too.
pub fn delete_all(api: Api<'_>, host: &str) -> Result<(), KubeError> {
    for secret in
        api.list::<Value>(&format!("{SECRETS}?labelSelector={LABEL}%3D{}", label(host)))?
    {
        let name = secret["metadata"]["name"].as_str().unwrap_or_default();
        api.delete(&format!("{SECRETS}/{name}"))?;
    }
    Ok(())
}

fn label(host: &str) -> String {
    Digest::of(host.as_bytes()).hex()[..16].to_owned()
}
