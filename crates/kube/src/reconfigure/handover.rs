//! An API server with the change works beside others without it, and may be taken back. So each of
//! the two must accept what the other makes: encrypted objects, and the pods' tokens.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::api::from_yaml;
use crate::cause::static_pods::container_of;
use crate::cri::State;
use crate::edits::tree;
use crate::machine::MANIFESTS;
use crate::objects::Pod;
use crate::{KubeError, Machine};

const API_SERVER: &str = "kube-apiserver";

/// Why the API server must not go from one keyed form to the other in one step.
pub(super) fn refusals(
    machine: &Machine,
    running: &Value,
    wanted: &Value,
) -> Result<Vec<String>, KubeError> {
    let mut refusals = of_tokens(running, wanted);
    let [from, to] = [running, wanted].map(encryption_file);
    if from != to {
        let read = |path: &Option<String>| -> Result<Option<Value>, KubeError> {
            let Some(path) = path else { return Ok(Some(Value::Null)) };
            machine.read(path)?.map(|text| from_yaml(path, &text)).transpose()
        };
        let (old, new) = (read(&from)?, read(&to)?);
        let [from, to] =
            [from, to].map(|it| it.unwrap_or_else(|| "a server without encryption".to_owned()));
        refusals.extend(match (old, new) {
            (Some(old), Some(new)) => of_encryption((&from, &old), (&to, &new)),
            (None, _) => Some(format!("{from} is gone, so the API server could not be taken back")),
            (_, None) => Some(format!("the encryption configuration {to} is not on the node")),
        });
    }
    Ok(refusals)
}

/// The encryption configuration, if it was written after the running API server read it. What that
/// server can read is then unknown.
pub fn unread_encryption(machine: &Machine) -> Result<Option<String>, KubeError> {
    let manifest = format!("{MANIFESTS}/{API_SERVER}.yaml");
    let Some(text) = machine.read(&manifest)? else { return Ok(None) };
    let server = tree::keyed(&from_yaml(&manifest, &text)?);
    let reloads = values(&server, "--encryption-provider-config-automatic-reload").pop();
    let path = encryption_file(&server).filter(|_| reloads.is_none_or(|it| it == "false"));
    let Some(path) = path else { return Ok(None) };
    let running = container_of(machine, API_SERVER).filter(|it| it.state == State::Running);
    let (Some(running), Some(file)) = (running, machine.host.stat(&path)?) else { return Ok(None) };
    let started = Duration::from_nanos(running.created).as_secs_f64();
    Ok((file.modified.as_f64() > started).then_some(path))
}

/// Every value of a flag that may be repeated.
fn values<'a>(server: &'a Value, flag: &str) -> Vec<&'a str> {
    let words = server["spec"]["containers"][API_SERVER]["command"][flag].as_array();
    let value = |word: &'a Value| match word.as_str()? {
        word if word.starts_with('-') => Some(word.split_once('=')?.1),
        word => Some(word),
    };
    words.into_iter().flatten().filter_map(value).collect()
}

fn of_tokens(running: &Value, wanted: &Value) -> Vec<String> {
    const ISSUER: &str = "--service-account-issuer";
    const KEYS: &str = "--service-account-key-file";
    const AUDIENCES: &str = "--api-audiences";
    let both = |flag| [running, wanted].map(|server| values(server, flag));
    let mut refusals = Vec::new();
    let mut refuse =
        |flag: &str, why: String| refusals.push(format!("kube-apiserver {flag} {why}"));

    let [old, new] = both(ISSUER);
    if let Some(issuer) = old.first()
        && !(new.contains(issuer) && new.first().is_some_and(|first| old.contains(first)))
    {
        let steps = "list both, that one first, and swap them once all servers have both. kubeadm \
                     may sort `extraArgs`, but a patch keeps its order";
        refuse(ISSUER, format!("must keep {issuer} first, or pods' tokens are refused: {steps}"));
    }
    // Without the flag, the issuers are the audiences. A token is made for all of them.
    let [old, new] = [running, wanted].map(|server| match values(server, AUDIENCES) {
        none if none.is_empty() => values(server, ISSUER),
        lists => lists.into_iter().flat_map(|list| list.split(',')).collect(),
    });
    if both(AUDIENCES).iter().any(|given| !given.is_empty())
        && !old.iter().any(|audience| new.contains(audience))
    {
        refuse(AUDIENCES, format!("must keep {}: pods' tokens are made for it", old.join(" or ")));
    }
    let [old, new] = both(KEYS);
    for file in old.iter().filter(|file| !new.contains(file)) {
        refuse(KEYS, format!("must keep {file}: pods' tokens are checked with it. List both"));
    }
    refusals
}

/// Its path on the node, which a volume can change as well as the flag.
fn encryption_file(server: &Value) -> Option<String> {
    let path = values(server, "--encryption-provider-config").pop().filter(|it| !it.is_empty())?;
    let pod = Pod::deserialize(tree::unkeyed(server)).unwrap_or_default();
    Some(pod.host_path(path).unwrap_or_else(|| path.to_owned()))
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// All that the configuration reads the resource with. It writes with the first.
fn keys(configuration: &Value, resource: &str) -> Vec<Value> {
    let group = format!("*.{}", resource.split_once('.').map_or("", |(_, group)| group));
    let covers = |name: &Value| *name == resource || *name == group || *name == "*.*";
    let entry = items(&configuration["resources"]).find(|it| items(&it["resources"]).any(covers));
    let Some(entry) = entry else { return vec![json!(["identity"])] };
    let providers = items(&entry["providers"]).filter_map(Value::as_object).flatten();
    let keys_of = |(kind, provider): (&String, &Value)| match kind.as_str() {
        "identity" => vec![json!([kind])],
        "kms" => {
            vec![json!([kind, provider["apiVersion"].as_str().unwrap_or("v1"), provider["name"]])]
        }
        _ => items(&provider["keys"]).map(|it| json!([kind, it["name"], it["secret"]])).collect(),
    };
    providers.flat_map(keys_of).collect()
}

fn of_encryption((from, old): (&str, &Value), (to, new): (&str, &Value)) -> Option<String> {
    let entries = items(&old["resources"]).chain(items(&new["resources"]));
    let mut resources = entries.flat_map(|it| items(&it["resources"])).filter_map(Value::as_str);
    resources.find_map(|resource| {
        let (old, new) = (keys(old, resource), keys(new, resource));
        let reads = |reader: &[Value], writer: &[Value]| {
            writer.first().is_some_and(|key| reader.contains(key))
        };
        let (writer, reader) = match (reads(&old, &new), reads(&new, &old)) {
            (true, true) => return None,
            (false, _) => (to, from),
            (_, false) => (from, to),
        };
        Some(format!(
            "{writer} writes {resource} in a way that {reader} cannot read. Change the encryption \
             in steps, each on all servers: add the new key or provider last, then put it first, \
             then rewrite the objects and drop the old one. No encryption counts as `identity`"
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn encryption_changes_only_to_a_key_that_both_sides_have() {
        let file = |resource: &str, secrets: &[&str]| {
            let provider = |secret: &&str| match *secret {
                "identity" => json!({"identity": {}}),
                _ => json!({"aescbc": {"keys": [{"name": "key", "secret": secret}]}}),
            };
            let providers: Vec<_> = secrets.iter().map(provider).collect();
            json!({"resources": [{"resources": [resource], "providers": providers}]})
        };
        let passes = |old: &Value, new: &Value| of_encryption(("a", old), ("b", new)).is_none();
        let steps: [&[&str]; 6] = [
            &["identity", "k1"],
            &["k1", "identity"],
            &["k1"],
            &["k1", "k2"],
            &["k2", "k1"],
            &["k2"],
        ];
        let steps = steps.map(|secrets| file("secrets", secrets));
        assert!(passes(&Value::Null, &steps[0]));
        assert!(steps.windows(2).all(|pair| passes(&pair[0], &pair[1])));
        assert!(!passes(&steps[2], &steps[4]));
        assert!(!passes(&steps[1], &Value::Null));
        assert!(!passes(&steps[1], &file("*.", &["k1", "identity"])));
        assert!(passes(&steps[1], &steps[1]));
        assert!(passes(&file("*.*", &["identity", "k1"]), &steps[1]));
    }

    #[test]
    fn tokens_stay_valid_on_both_sides() {
        let server = |flags: &str| {
            let flags = flags.replace("issuer", "--service-account-issuer");
            let command: Vec<_> = ["kube-apiserver"].into_iter().chain(flags.split(' ')).collect();
            let container = json!({"name": "kube-apiserver", "command": command});
            tree::keyed(&json!({"spec": {"containers": [container]}}))
        };
        for (old, new, passes) in [
            ("issuer=a", "issuer=b", false),
            ("issuer=a", "issuer=b issuer=a", false),
            ("issuer a", "issuer=a issuer=b", true),
            ("issuer=a issuer=b", "issuer=b issuer=a", true),
            ("issuer=b issuer=a", "issuer=b", true),
            ("issuer=a", "issuer=a --api-audiences=x", false),
            ("issuer=a", "issuer=a --api-audiences=x,a", true),
            ("issuer=a --api-audiences=x", "issuer=a", false),
            ("--service-account-key-file=a", "--service-account-key-file=b", false),
        ] {
            assert_eq!(of_tokens(&server(old), &server(new)).is_empty(), passes, "{old} to {new}");
        }
    }
}
