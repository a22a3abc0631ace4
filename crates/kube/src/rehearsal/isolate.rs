//! The few changes that let a control plane's manifests run with nothing else in reach.

use std::net::{IpAddr, SocketAddr};

use serde_json::Value;
use url::Url;

use super::manifest::{Manifest, items, items_mut, text};
use super::{Findings, Mount};
use crate::{KubeError, Machine, Version};

/// Where the copy's etcd also serves without TLS, for refit.
pub const PLAIN_ETCD: &str = "127.0.0.1:23790";
pub const ETCD_DATA: &str = "/refit-rehearsal/etcd";
pub const PEER_URLS: &str = "initial-advertise-peer-urls";
const TOKENS: &str = "/refit-rehearsal/tokens.csv";
/// From this minor version on, no cloud provider is built in.
const FIRST_WITHOUT_CLOUDS: u32 = 31;
/// The API server's flags for services that it calls. It starts without them.
const SERVICES: [(&str, &str); 7] = [
    ("audit-webhook-config-file", "the audit webhook"),
    ("authentication-config", "OIDC providers"),
    ("authentication-token-webhook-config-file", "the authentication webhook"),
    ("authorization-webhook-config-file", "the authorization webhook"),
    ("egress-selector-config-file", "the egress proxy"),
    ("oidc-issuer-url", "OIDC providers"),
    ("tracing-config-file", "the trace collector"),
];
const IMAGE_POLICY: &str = "ImagePolicyWebhook";
const UNREACHABLE: &str = "the settings are read, but no call can be made";

pub struct Isolation<'a> {
    pub machine: &'a Machine,
    pub version: Version,
    pub findings: &'a mut Findings,
}

/// `data` is a folder of the scratch.
pub fn etcd(manifest: &mut Manifest, data: &str) {
    let plain = format!("http://{PLAIN_ETCD}");
    let urls =
        manifest.flag("listen-client-urls").map_or(plain.clone(), |it| format!("{it},{plain}"));
    manifest.set_flag("listen-client-urls", &urls);
    manifest
        .replacements
        .extend(manifest.flag("data-dir").map(|at| Mount::Scratch { from: data.to_owned(), at }));
    manifest.replacements.push(Mount::Scratch { from: data.to_owned(), at: ETCD_DATA.to_owned() });
    manifest.set_flag("data-dir", &format!("{ETCD_DATA}/data"));
    manifest.remove_flag("wal-dir");
    // Every hop lists the snapshot's revision.
    manifest.remove_flag("auto-compaction-retention");
    if let (Some(name), Some(urls)) = (manifest.flag("name"), manifest.flag(PEER_URLS)) {
        let own: Vec<_> = urls.split(',').map(|url| format!("{name}={url}")).collect();
        manifest.set_flag("initial-cluster", &own.join(","));
    }
    manifest.remove_flag("initial-cluster-state");
}

impl Isolation<'_> {
    /// `token` lets refit in as a member of system:masters, whatever the authorizers can reach.
    pub fn api_server(
        &mut self,
        server: &mut Manifest,
        etcd: &Manifest,
        token: &str,
    ) -> Result<(), KubeError> {
        let urls = self.etcd_servers(server, etcd)?;
        server.set_flag("etcd-servers", &urls.unwrap_or_else(|| format!("http://{PLAIN_ETCD}")));
        if server.flag("etcd-servers-overrides").is_some() {
            self.findings.not_checked("the second etcd", "its objects are not in the snapshot");
            server.remove_flag("etcd-servers-overrides");
        }
        // Every hop lists the snapshot's revision.
        server.set_flag("etcd-compaction-interval", "0");

        let line = format!("\n{token},refit,refit,system:masters\n");
        if let Some(path) = server.flag("token-auth-file") {
            if let Some(others) = server.read(self.machine, &path)? {
                server.replace_file(&path, others + &line);
            }
        } else {
            server.replace_file(TOKENS, line);
            server.set_flag("token-auth-file", TOKENS);
        }
        let log = server.flag("audit-log-path").filter(|path| path.starts_with('/'));
        let log = log.filter(|path| !path.starts_with("/dev/") && !path.starts_with("/proc/"));
        server.replacements.extend(log.map(|at| Mount::Absent { at }));

        self.services(server)?;
        self.any(server);
        Ok(())
    }

    /// What can stay of `--etcd-servers`. A wrong URL on this node stays, for the server to fail on.
    fn etcd_servers(
        &mut self,
        server: &Manifest,
        etcd: &Manifest,
    ) -> Result<Option<String>, KubeError> {
        let has = |urls: &str, url: &str| urls.split(',').any(|it| it == url);
        let listened = etcd.flag("listen-client-urls").unwrap_or_default();
        let named = server.flag("etcd-servers").unwrap_or_default();
        if let Some(own) = named.split(',').find(|url| has(&listened, url)) {
            return Ok(Some(own.to_owned()));
        }
        let Some(running_etcd) = self.machine.manifest("etcd")? else { return Ok(None) };
        let running_server = self.machine.manifest("kube-apiserver")?.unwrap_or_default();
        // Such as a proxy on the node.
        let is_indirect = |url: &str| {
            has(running_server.flag("etcd-servers").unwrap_or_default(), url)
                && !has(running_etcd.flag("listen-client-urls").unwrap_or_default(), url)
        };
        let own = [server.own_addresses(), etcd.own_addresses()].concat();
        if named.split(',').all(|url| is_on_node(url, &own) && !is_indirect(url)) {
            return Ok(Some(named));
        }
        let why = "none of them is a URL that the node's etcd listens on";
        self.findings.not_checked(format!("--etcd-servers={named}"), why);
        Ok(None)
    }

    /// Whether the API server asks a webhook what is allowed.
    pub fn lacks_authorizer(&self, server: &Manifest) -> Result<bool, KubeError> {
        let Some(path) = server.flag("authorization-config") else {
            return Ok(server.flag("authorization-webhook-config-file").is_some());
        };
        let configuration = server.read_yaml(self.machine, &path)?.unwrap_or_default();
        Ok(items(&configuration["authorizers"]).iter().any(|it| it["type"] == "Webhook"))
    }

    fn services(&mut self, server: &mut Manifest) -> Result<(), KubeError> {
        for (_, service) in SERVICES.iter().filter(|(flag, _)| server.flag(flag).is_some()) {
            self.findings.not_checked(*service, UNREACHABLE);
        }
        if server.flag("enable-admission-plugins").is_some_and(|it| it.contains(IMAGE_POLICY)) {
            self.findings.not_checked(IMAGE_POLICY, UNREACHABLE);
        }
        if server.flag("audit-webhook-mode").is_some_and(|mode| mode.starts_with("blocking")) {
            server.set_flag("audit-webhook-mode", "batch");
        }
        if let Some(path) = server.flag("authorization-config")
            && let Some(given) = server.read_yaml(self.machine, &path)?
        {
            let mut configuration = given.clone();
            let authorizers = items_mut(&mut configuration, "authorizers");
            for policy in authorizers.filter_map(|it| it.pointer_mut("/webhook/failurePolicy")) {
                self.findings.not_checked("the authorization webhook", UNREACHABLE);
                if policy == "Deny" {
                    *policy = "NoOpinion".into();
                }
            }
            server.replace_yaml(&path, &given, &configuration);
        }
        if server.flag("service-account-signing-endpoint").is_some()
            && let Some(key) = server.flag("tls-private-key-file")
        {
            self.findings.not_checked("the signer of tokens", "the copy signs with a local key");
            server.remove_flag("service-account-signing-endpoint");
            server.set_flag("service-account-signing-key-file", &key);
            server.set_flag("service-account-key-file", &key);
        }
        Ok(())
    }

    /// The controller manager or the scheduler. `own` are the addresses at which the API server of
    /// the copy answers.
    pub fn client(&mut self, client: &mut Manifest, own: &[SocketAddr]) -> Result<(), KubeError> {
        let flags = ["kubeconfig", "authentication-kubeconfig", "authorization-kubeconfig"];
        let mut paths: Vec<_> = flags.into_iter().filter_map(|flag| client.flag(flag)).collect();
        if let Some(path) = client.flag("config")
            && let Some(configuration) = client.read_yaml(self.machine, &path)?
        {
            paths.push(text(&configuration["clientConnection"]["kubeconfig"]).to_owned());
            if !items(&configuration["extenders"]).is_empty() {
                self.findings.not_checked("the scheduler's extenders", UNREACHABLE);
            }
        }
        paths.sort();
        paths.dedup();
        for path in paths {
            let Some(given) = client.read_yaml(self.machine, &path)? else { continue };
            let mut kubeconfig = given.clone();
            let clusters = items_mut(&mut kubeconfig, "clusters");
            for cluster in clusters.filter_map(|entry| entry.get_mut("cluster")) {
                redirect(cluster, own);
            }
            client.replace_yaml(&path, &given, &kubeconfig);
        }
        client.remove_flag("master");
        self.any(client);
        Ok(())
    }

    fn any(&mut self, manifest: &mut Manifest) {
        if let Some(cloud) = manifest.flag("cloud-provider").filter(|it| it != "external")
            && self.version.minor < FIRST_WITHOUT_CLOUDS
        {
            self.findings.not_checked(format!("the cloud provider {cloud}"), "it is turned off");
            manifest.set_flag("cloud-provider", "external");
        }
        manifest.remove_flag("external-cloud-volume-plugin");
        for name in manifest.other_containers() {
            let object = format!("the container {name} of {}", manifest.component);
            self.findings.not_checked(object, "only a pod's first container is started");
        }
    }
}

fn is_on_node(url: &str, own: &[IpAddr]) -> bool {
    let Ok(url) = Url::parse(url) else { return false };
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost"
        || host.parse::<IpAddr>().is_ok_and(|it| it.is_loopback() || own.contains(&it))
}

/// Points a kubeconfig's cluster from a load balancer to the copy. The certificate must still be
/// valid for the load balancer's name.
fn redirect(cluster: &mut Value, own: &[SocketAddr]) {
    let server = text(&cluster["server"]).trim_end_matches('/').to_owned();
    let (Ok(url), Some(first)) = (Url::parse(&server), own.first()) else { return };
    if own.iter().any(|address| server == format!("https://{address}")) {
        return;
    }
    if cluster["tls-server-name"].is_null() {
        cluster["tls-server-name"] = url.host_str().unwrap_or("").trim_matches(['[', ']']).into();
    }
    cluster["server"] = format!("https://{first}").into();
    cluster["proxy-url"] = Value::Null;
}
