//! Who follows the Services' endpoints: kube-proxy, CoreDNS, ingress controllers.
//!
//! While a lone API server is away their watches back off, for up to a minute. Until they are back,
//! they keep sending requests to pods that have been evicted.

use std::time::Duration;

use super::program::text;
use super::{Api, KubeError};

/// The open watches on EndpointSlices, of the API server that answers.
pub fn count(api: Api<'_>) -> Result<u64, KubeError> {
    Ok(in_metrics(&text(&api.run(&["get", "--raw", "/metrics"], Duration::from_mins(1))?.stdout)))
}

fn in_metrics(metrics: &str) -> u64 {
    (metrics.lines())
        .filter_map(|line| line.strip_prefix("apiserver_longrunning_requests{")?.rsplit_once("} "))
        .filter(|(labels, _)| {
            labels.contains(r#"resource="endpointslices""#) && labels.contains(r#"verb="WATCH""#)
        })
        .filter_map(|(_, value)| value.parse::<u64>().ok())
        .sum()
}

#[cfg(test)]
mod tests {
    #[test]
    fn counts_only_watches_on_endpoint_slices() {
        let metrics = r#"
apiserver_longrunning_requests{group="discovery.k8s.io",resource="endpointslices",scope="cluster",verb="WATCH"} 6
apiserver_longrunning_requests{group="discovery.k8s.io",resource="endpointslices",scope="namespace",verb="WATCH"} 1
apiserver_longrunning_requests{group="",resource="pods",scope="cluster",verb="WATCH"} 9
apiserver_request_total{group="discovery.k8s.io",resource="endpointslices",verb="WATCH"} 40"#;
        assert_eq!(super::in_metrics(metrics), 7);
    }
}
