//! TLS, plain HTTP and proxies.

use super::site::{Ending, Site};
use crate::support::registry::Registry;
use crate::support::relay::{Action, Relay};

fn with_tls() -> Site {
    let mut site = Site::with_local(Registry::with_tls());
    site.set("insecure_registries", [site.upstream.address.clone()]);
    site
}

#[test]
fn a_private_authority_is_trusted_only_when_named() {
    let mut site = with_tls();
    site.push().fails().says("set registry_ca_file").never_says("trying again");

    site.set("registry_ca_file", "inventory/hosts.ini");
    site.push().fails().says("inventory/hosts.ini: it holds no PEM certificate");

    site.set("registry_ca_file", site.local.ca_file());
    site.push().changes();
    site.assert_release_mirrored();
}

#[test]
fn plain_http_is_only_for_insecure_registries() {
    let mut site = Site::new();
    site.set("insecure_registries", [site.upstream.address.clone()]);
    site.push()
        .fails()
        .says("does not speak TLS")
        .says("insecure_registries")
        .never_says("trying again");
    assert_eq!(site.local.requests(&["/v2/"]), 0);
}

#[test]
fn goes_through_the_proxies_of_the_environment() {
    let mut site = with_tls();
    site.set("registry_ca_file", site.local.ca_file());
    let plain = Relay::start(&site.upstream.address, |_| Action::Pass);
    let tunnel = Relay::start(&site.local.address, |_| Action::Pass);
    site.env.push(("http_proxy", format!("http://{}", plain.address)));
    site.env.push(("HTTPS_PROXY", format!("http://{}", tunnel.address)));

    site.push().changes();
    site.assert_release_mirrored();
    assert!(plain.seen()[0].is("GET", &format!("http://{}/v2/", site.upstream.address)));
    assert!(tunnel.seen()[0].is("CONNECT", &site.local.address));
}

#[test]
fn a_named_proxy_gets_its_login_and_is_spared_the_exceptions() {
    let mut site = Site::new();
    let proxy = Relay::start(&site.upstream.address, |_| Action::Pass);
    site.set("registry_proxy", format!("http://agent:proxy-proof@{}", proxy.address));
    site.set("local_registry", site.local.address.replace("127.0.0.1", "localhost"));
    site.allow_plain_http(&site.local.address.replace("127.0.0.1", "localhost"));
    site.set("registry_no_proxy", ["localhost"]);

    site.run(&["push_k8s_images", "-vvv"]).changes().never_says("proxy-proof");
    site.assert_release_mirrored();
    assert!(proxy.seen()[0].headers.contains_key("proxy-authorization"));
    assert!(!site.records().contains("proxy-proof"));
}
