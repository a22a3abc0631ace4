//! A file of rules becomes checked values.

use std::str::FromStr;
use std::sync::Arc;

use refit_value::source::{Diagnostic, Source};
use refit_value::yaml::{Kind, Node};

use super::reader::Reader;
use super::{ApiTest, FlagTest, KindName, ObjectTest, Rule, RuntimeTest, Test};
use crate::preflight::Severity;
use crate::preflight::judge::{COMPONENTS, KUBEADM};
use crate::preflight::object::{Tree, is_api_version, is_kind};

const COMMON_KEYS: [&str; 8] =
    ["name", "severity", "since", "warn_since", "last_seen", "crossing", "message", "fix"];

type ReadTest = fn(&Reader<'_>) -> Result<Test, Diagnostic>;

/// The keys of each kind of rule. The first key tells the kind; what has none is about objects.
const KINDS: [(&[&str], ReadTest); 4] = [
    (&["api", "kinds", "replacement"], api),
    (&["flags", "component", "values", "beside", "kubeadm_removes", "kubeadm_writes"], flags),
    (&["feature_gates", "component"], flags),
    (&["runtime", "versions", "follows_kubernetes"], runtime),
];
const OBJECT_KEYS: &[&str] =
    &["kinds", "field", "matches", "except", "unless", "only_if_drained", "only_if_saved"];

pub fn rules(source: &Arc<Source>) -> Result<Vec<Rule>, Diagnostic> {
    let mut rules = Vec::new();
    for document in Node::documents(source) {
        let document = document?;
        if !matches!(document.kind, Kind::List(_)) && !document.is_null() {
            let error = Diagnostic::invalid("expected a list of rules").at(&document.position);
            return Err(error.help("begin each with `- name:`"));
        }
        for node in document.elements() {
            rules.push(rule(node)?);
        }
    }
    Ok(rules)
}

fn rule(node: &Node) -> Result<Rule, Diagnostic> {
    let keys = Reader(node);
    let (own_keys, read_test) =
        (KINDS.into_iter().find(|(own, _)| keys.has(own[0]))).unwrap_or((OBJECT_KEYS, object));
    keys.allow_only(&[&COMMON_KEYS[..], own_keys].concat())?;

    let name: String = keys.required("name")?;
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c)) {
        return Err(keys.refuse("name", "a name holds only letters, digits, `-`, `_` and `.`"));
    }
    let severity = match keys.optional::<String>("severity")?.as_deref() {
        None | Some("blocker") => Severity::Blocker,
        Some("warning") => Severity::Warning,
        Some(_) => return Err(keys.refuse("severity", "`severity` is blocker or warning")),
    };
    let rule = Rule {
        name,
        severity,
        since: keys.optional("since")?,
        warn_since: keys.optional("warn_since")?,
        last_seen: keys.optional("last_seen")?,
        crossing: keys.optional("crossing")?,
        message: keys.optional("message")?,
        fix: keys.optional("fix")?,
        test: read_test(&keys)?,
    };
    for (key, version) in [("warn_since", rule.warn_since), ("last_seen", rule.last_seen)] {
        if version.is_some() && version >= rule.since {
            return Err(keys.refuse(key, format!("`{key}` needs a later `since`")));
        }
    }
    Ok(rule)
}

fn api(keys: &Reader<'_>) -> Result<Test, Diagnostic> {
    let version: String = keys.required("api")?;
    if !is_api_version(&version) {
        return Err(keys.refuse("api", "`api` is an apiVersion, such as batch/v1beta1"));
    }
    let replacement = Some(keys.required::<String>("replacement")?).filter(|it| it != "none");
    let kinds: Vec<String> = keys.list("kinds")?;
    if let Some(wrong) = kinds.iter().find(|kind| !is_kind(kind)) {
        return Err(keys.refuse("kinds", format!("`{wrong}` is not a kind, such as CronJob")));
    }
    Ok(Test::Api(ApiTest { version, kinds, replacement }))
}

fn flags(keys: &Reader<'_>) -> Result<Test, Diagnostic> {
    let component: Option<String> = keys.optional("component")?;
    if component.as_deref().is_some_and(|name| name != KUBEADM && !COMPONENTS.contains(&name)) {
        let message = format!("`component` is one of {}, {KUBEADM}", COMPONENTS.join(", "));
        return Err(keys.refuse("component", message));
    }
    let (flags, values) = if keys.has("feature_gates") {
        (vec!["feature-gates".to_owned()], keys.list("feature_gates")?)
    } else {
        (keys.list("flags")?, keys.list("values")?)
    };
    Ok(Test::Flag(FlagTest {
        component,
        flags: flags.iter().map(|flag| flag.trim_start_matches('-').to_owned()).collect(),
        values,
        beside: keys.optional::<String>("beside")?.map(|it| it.trim_start_matches('-').to_owned()),
        kubeadm_writes: keys.optional("kubeadm_writes")?,
        kubeadm_removes: keys.optional("kubeadm_removes")?.unwrap_or(false),
    }))
}

fn runtime(keys: &Reader<'_>) -> Result<Test, Diagnostic> {
    let versions = keys.list("versions")?;
    if versions.is_empty() != keys.optional("follows_kubernetes")?.unwrap_or(false) {
        let message = "this rule needs `versions` or `follows_kubernetes`, and not both";
        return Err(keys.refuse("versions", message));
    }
    Ok(Test::Runtime(RuntimeTest { name: keys.required("runtime")?, versions }))
}

fn object(keys: &Reader<'_>) -> Result<Test, Diagnostic> {
    let test = ObjectTest {
        kinds: keys.list("kinds")?,
        fields: keys.list("field")?,
        matches: keys.optional("matches")?,
        except: keys.optional("except")?,
        unless: keys.list("unless")?,
        only_if_drained: keys.optional("only_if_drained")?.unwrap_or(false),
        only_if_saved: keys.optional("only_if_saved")?.unwrap_or(false),
    };
    if test.kinds.is_empty() && test.fields.is_empty() {
        let message = "a rule needs one of api, kinds, field, flags, feature_gates and runtime";
        return Err(keys.refuse("kinds", message));
    }
    for (key, needed) in [("matches", "field"), ("except", "matches")] {
        if keys.has(key) && !keys.has(needed) {
            return Err(keys.refuse(key, format!("`{key}` needs `{needed}`")));
        }
    }
    // For the other kinds of rule, refit can say by itself what is wrong and what to do.
    keys.required::<String>("message")?;
    keys.required::<String>("fix")?;
    Ok(Test::Object(test))
}

impl FromStr for KindName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (kind, group) = text.split_once('.').map_or((text, None), |(a, b)| (a, Some(b)));
        if text == "$workloads" {
            Ok(Self::Workloads)
        } else if is_kind(kind) {
            Ok(Self::One { kind: kind.to_owned(), group: group.map(str::to_owned) })
        } else {
            Err(format!("`{text}` is not a kind, such as Deployment or Deployment.apps"))
        }
    }
}
