//! The APIs that clients have really asked for. Each API server counts only its own requests.

use std::collections::{BTreeMap, BTreeSet};

use super::catalogue::Catalogue;
use super::or_unchecked;
use crate::preflight::judge::{Proof, removed_api};
use crate::preflight::object::group_of;
use crate::preflight::{Finding, Judge, Minor, Severity};
use crate::{Api, KubeError, metrics};

const DEPRECATED: &str = "apiserver_requested_deprecated_apis";
/// Shows the versions that go without a deprecation mark, as alpha ones and those of CRDs do.
const TOTAL: &str = "apiserver_request_total";

/// By apiVersion and resource.
type Requests = BTreeMap<(String, String), Usage>;

#[derive(Debug, Default)]
struct Usage {
    nodes: BTreeSet<String>,
    verbs: BTreeSet<String>,
    is_deprecated: bool,
    removed_in: Option<Minor>,
}

pub fn examine(
    api: Api<'_>,
    judge: &Judge<'_>,
    catalogue: &mut Catalogue<'_>,
) -> Result<Vec<Finding>, KubeError> {
    let (mut requests, mut findings) = (Requests::new(), Vec::new());
    for pod in &api.api_servers()? {
        let node = &pod.spec.node_name;
        let noted = metrics::of_server(api, pod).map(|metrics| note(&mut requests, node, &metrics));
        findings.extend(or_unchecked(&format!("Metrics {node}"), noted.map(|()| Vec::new()))?);
    }
    for ((version, resource), usage) in &requests {
        let Some(mut finding) = verdict(judge, version, resource, usage) else { continue };
        let listed =
            |names: &BTreeSet<String>| names.iter().cloned().collect::<Vec<_>>().join(", ");
        let mut evidence = format!(
            "{} on {} shows requests since the API server started ({})",
            if usage.is_deprecated { DEPRECATED } else { TOTAL },
            listed(&usage.nodes),
            listed(&usage.verbs)
        );
        // The garbage collector watches every resource, in the version that the server prefers.
        let is_preferred = catalogue.of_group(group_of(version)).is_ok_and(|all| {
            all.iter().any(|it| it.name == *resource && it.api_version == *version)
        });
        if is_preferred && usage.verbs.iter().all(|verb| verb == "LIST" || verb == "WATCH") {
            evidence += ", which may all be the controller manager's";
            finding.soften();
        }
        finding.fix +=
            ". The audit log names the client, and a restart of the API server clears the metric";
        findings.push(finding.about(format!("API {version}/{resource}"), evidence));
    }
    Ok(findings)
}

fn verdict(judge: &Judge<'_>, version: &str, resource: &str, usage: &Usage) -> Option<Finding> {
    let ruled = (judge.api_rules())
        .filter(|(weighed, test)| test.version == version && !weighed.rule.is_past(judge.span))
        .find_map(|(weighed, test)| {
            let kind = test.kinds.iter().find(|kind| plural(kind) == resource);
            let kind = kind.map(String::as_str).or(test.kinds.is_empty().then_some(resource))?;
            Some(removed_api(weighed, test, kind, Proof::Firm))
        });
    // The server may know of a removal that the rules do not.
    ruled.or_else(|| {
        let removed_in = usage.removed_in.filter(|it| judge.span.crosses(*it))?;
        let message = format!("{version} {resource} is removed in {removed_in}");
        Some(Finding::new("removed-api", Severity::Blocker, message, "use a newer version".into()))
    })
}

fn plural(kind: &str) -> String {
    let kind = kind.to_lowercase();
    match kind.strip_suffix('y').filter(|stem| !stem.ends_with(['a', 'e', 'o'])) {
        Some(stem) => format!("{stem}ies"),
        None if kind.ends_with('s') => format!("{kind}es"),
        None => format!("{kind}s"),
    }
}

fn note(requests: &mut Requests, node: &str, metrics: &str) {
    for (name, rest) in metrics.lines().filter_map(|line| line.split_once('{')) {
        if name != DEPRECATED && name != TOTAL {
            continue;
        }
        let label = |name: &str| {
            let mut labels = rest.split(',').filter_map(|label| label.split_once("=\""));
            let value = labels.find(|(key, _)| *key == name).map_or("", |(_, value)| value);
            value.split('"').next().unwrap_or_default()
        };
        let version = format!("{}/{}", label("group"), label("version"));
        let key = (version.trim_start_matches('/').to_owned(), label("resource").to_owned());
        if key.1.is_empty() {
            continue;
        }
        let usage = requests.entry(key).or_default();
        usage.nodes.insert(node.to_owned());
        if name == DEPRECATED {
            usage.is_deprecated = true;
            usage.removed_in = label("removed_release").parse().ok();
        } else {
            usage.verbs.insert(label("verb").to_owned());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::preflight::{Rules, Span};

    const FIRST: &str = r#"
apiserver_request_total{code="200",group="apps",resource="deployments",verb="GET",version="v1"} 9
apiserver_request_total{code="200",group="cert-manager.io",resource="issuers",verb="PUT",version="v1alpha2"} 1
apiserver_requested_deprecated_apis{group="",removed_release="",resource="endpoints",subresource="",version="v1"} 1"#;
    const SECOND: &str = r#"
apiserver_requested_deprecated_apis{group="autoscaling",removed_release="1.26",resource="horizontalpodautoscalers",subresource="",version="v2beta2"} 1
apiserver_requested_deprecated_apis{group="networking.k8s.io",removed_release="1.22",resource="ingresses",subresource="status",version="v1beta1"} 1
apiserver_requested_deprecated_apis{group="new.k8s.io",removed_release="1.23",resource="things",subresource="",version="v1beta1"} 1"#;

    #[test]
    fn live_calls_to_any_server_block() {
        let mut requests = Requests::new();
        note(&mut requests, "cp1", FIRST);
        note(&mut requests, "cp2", SECOND);
        let rules = Rules::bundled().unwrap();
        let judge = Judge::new(&rules, Span { from: Some(Minor(21)), target: Minor(23) });
        let found: Vec<_> = (requests.iter())
            .filter_map(|((version, resource), usage)| verdict(&judge, version, resource, usage))
            .map(|finding| format!("{}: {}", finding.severity.word(), finding.message))
            .collect();
        assert_eq!(
            found,
            [
                "blocker: cert-manager.io/v1alpha2 Issuer is retired",
                "blocker: networking.k8s.io/v1beta1 Ingress is removed in 1.22",
                "blocker: new.k8s.io/v1beta1 things is removed in 1.23",
            ]
        );
    }
}
