//! Who follows the Services' endpoints: kube-proxy, CoreDNS, ingress controllers.
//!
//! While their API server is away, and no load balancer leads them to another, their watches back off
//! for up to a minute. Until they are back, they keep sending requests to pods that have been evicted.

use super::{Api, KubeError, metrics};

/// The open watches on EndpointSlices, of all API servers. One that does not answer has none.
pub fn count(api: Api<'_>) -> Result<u64, KubeError> {
    let servers = api.api_servers()?;
    if servers.len() < 2 {
        return Ok(in_metrics(&metrics::of_any_server(api)?));
    }
    let of_server = |pod| match metrics::of_server(api, pod) {
        Err(KubeError::Stopped) => Err(KubeError::Stopped),
        answer => Ok(answer.map_or(0, |text| in_metrics(&text))),
    };
    servers.iter().filter(|pod| pod.is_ready()).map(of_server).sum()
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
