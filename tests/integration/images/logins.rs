use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::Mutex;
use serde_json::json;
use url::form_urlencoded;

use super::site::{Ending, Site};
use crate::support::registry::{PASSWORD, Registry, USER};
use crate::support::relay::{Action, Relay, Request};

fn encoded_login() -> String {
    BASE64_STANDARD.encode(format!("{USER}:{PASSWORD}"))
}

fn log_in(site: &mut Site, password: &str) {
    site.set("local_registry_username", USER);
    site.set("local_registry_password", password);
}

/// Guards a registry with tokens that must grant `actions`, and expire after `uses` requests.
fn token_gate(registry: &Registry, actions: &'static str, uses: u32) -> Relay {
    let issued = Mutex::new(HashMap::<String, (String, u32)>::new());
    Relay::start(&registry.address, move |request| {
        let mut issued = issued.lock();
        if request.target.starts_with("/token") {
            let Some(scopes) = granted_scopes(request) else { return Action::status(401, "") };
            let token = format!("bearer-proof-{:04}", issued.len());
            issued.insert(format!("Bearer {token}"), (scopes, uses));
            return Action::Answer(200, String::new(), json!({"token": token}).to_string().into());
        }
        let path = request.target.trim_start_matches("/v2/");
        let name = path.split_once("/manifests/").or(path.split_once("/blobs/")).unwrap().0;
        match request.authorization().and_then(|token| issued.get_mut(token)) {
            Some((scopes, left @ 1..))
                if scopes.contains(&format!("repository:{name}:{actions}")) =>
            {
                *left -= 1;
                Action::Pass
            }
            _ => Action::status(
                401,
                format!(
                    r#"WWW-Authenticate: Bearer realm="http://{}/token",service="gate""#,
                    request.headers["host"]
                ),
            ),
        }
    })
}

fn granted_scopes(request: &Request) -> Option<String> {
    let form =
        request.target.split_once('?').map_or(&request.body[..], |(_, query)| query.as_bytes());
    let pairs: Vec<_> = form_urlencoded::parse(form).collect();
    let has = |name: &str, value: &str| pairs.contains(&(name.into(), value.into()));
    let is_known = request.authorization() == Some(&format!("Basic {}", encoded_login()))
        || has("refresh_token", "identity-proof");
    let scopes = pairs.iter().filter(|(name, _)| name == "scope").map(|(_, scope)| &**scope);
    (is_known && has("service", "gate")).then(|| scopes.collect())
}

#[test]
fn renews_bearer_tokens_as_they_expire() {
    let mut site = Site::new();
    let (source, destination) =
        (token_gate(&site.upstream, "pull", 6), token_gate(&site.local, "pull,push", 6));
    site.pull_from(&source);
    site.push_to(&destination);
    log_in(&mut site, PASSWORD);
    site.set("registry_logins", json!({&source.address: {"username": USER, "password": PASSWORD}}));

    site.run(&["push_k8s_images", "-vvv"]).changes().never_says("bearer-proof").never_says("op3n");
    site.assert_release_mirrored();
    assert!(!site.records().contains("op3n"));
}

#[test]
fn a_refused_login_fails_at_once() {
    let mut site = Site::with_local(Registry::with_password());
    site.push().fails().says("wants a login, and none is set").never_says("trying again");

    log_in(&mut site, "not the password");
    site.push()
        .fails()
        .says("refused the login of 'mirror'")
        .never_says("trying again")
        .never_says("not the password");

    let gate = token_gate(&site.local, "pull,push", 100);
    site.push_to(&gate);
    site.push().fails().says("refused the login of 'mirror'").never_says("trying again");
    assert!(site.local.images().is_empty());
}

#[test]
fn uses_the_login_of_dockers_configuration() {
    let site = Site::with_local(Registry::with_password());
    let key = format!("https://{}/v1/", site.local.address);
    site.write(
        "../home/.docker/config.json",
        json!({"auths": {key: {"auth": encoded_login()}}}).to_string(),
    );
    site.run(&["push_k8s_images", "-vvv"])
        .changes()
        .never_says("op3n")
        .never_says(&encoded_login());
    site.assert_release_mirrored();
}

#[test]
fn of_several_logins_for_a_registry_the_one_whose_path_fits_is_used() {
    let mut site = Site::with_local(Registry::with_password());
    let host = site.local.address.clone();
    site.set("local_registry", format!("{host}/team/dst"));
    let wrong = json!({"username": "other", "password": "not the password"});
    let auths = json!({
        &host: wrong,
        format!("{host}/team"): wrong,
        format!("{host}/team/dst"): {"auth": encoded_login(), "identitytoken": null},
        format!("{host}/team/dst-and-more"): wrong,
        format!("{host}/team/src"): wrong,
    });
    let config = json!({"auths": auths, "credsStore": null, "credHelpers": null});
    site.write("../home/.docker/config.json", config.to_string());
    site.push().changes();
    assert!(site.local.images().iter().any(|image| image.starts_with("team/dst/")));
}

#[test]
fn asks_dockers_credential_helper() {
    let mut site = Site::with_local(Registry::with_password());
    site.env.push(("DOCKER_CONFIG", "elsewhere".into()));
    site.write(
        "elsewhere/config.json",
        json!({"credsStore": "absent", "credHelpers": {&site.local.address: "safe"}}).to_string(),
    );
    site.push().fails().says("the credential helper docker-credential-safe failed");

    site.write("login.json", json!({"Username": USER, "Secret": PASSWORD}).to_string());
    site.write(
        "bin/docker-credential-safe",
        format!("#!/bin/sh\n[ \"$1 $(cat)\" = 'get {}' ] && cat login.json", site.local.address),
    );
    site.push().changes();
    site.assert_release_mirrored();
}

#[test]
fn trades_an_identity_token_for_bearer_tokens() {
    let mut site = Site::new();
    let gate = token_gate(&site.local, "pull,push", 100);
    site.push_to(&gate);
    site.write(
        "docker.json",
        json!({"auths": {&gate.address: {"identitytoken": "identity-proof"}}}).to_string(),
    );
    site.set("registry_docker_config", "docker.json");
    site.push().changes();
    site.assert_release_mirrored();
}

#[test]
fn a_login_does_not_follow_a_redirect_to_another_host() {
    let mut site = Site::new();
    let storage = Relay::start(&site.upstream.address, |_| Action::Pass);
    let elsewhere = storage.address.clone();
    let front =
        Relay::start(&site.upstream.address, move |request| match request.authorization() {
            None => Action::status(401, "WWW-Authenticate: Basic realm=front"),
            Some(_) if request.is("GET", "/blobs/") => {
                Action::status(307, format!("Location: http://{elsewhere}{}", request.target))
            }
            Some(_) => Action::Pass,
        });
    site.pull_from(&front);
    site.set("registry_logins", json!({&front.address: {"username": USER, "password": PASSWORD}}));

    site.push().changes();
    site.assert_release_mirrored();
    assert!(!storage.seen().is_empty());
    assert!(storage.seen().iter().all(|request| request.authorization().is_none()));
}

#[test]
fn a_host_that_was_redirected_to_cannot_ask_for_the_login() {
    let mut site = Site::new();
    let storage = Relay::start("", |request| {
        Action::status(
            401,
            format!(r#"WWW-Authenticate: Bearer realm="http://{}/token""#, request.headers["host"]),
        )
    });
    let location = format!("Location: http://{}/blob", storage.address);
    let front = Relay::start("", move |_| Action::status(307, &location));
    site.pull_from(&front);
    site.set("registry_logins", json!({&front.address: {"username": USER, "password": PASSWORD}}));

    site.push().fails().says(&format!("{} answered 401", storage.address));
    assert!(storage.seen().iter().all(|request| request.authorization().is_none()));
}
