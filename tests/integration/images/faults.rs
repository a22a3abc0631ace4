//! A registry that misbehaves.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use super::site::{Ending, Site};
use crate::support::registry::Registry;
use crate::support::relay::{Action, Relay};
use crate::support::sshd::wait_until;

/// Spoils the first requests that match, one with each fault.
fn spoil(
    registry: &Registry,
    method: &'static str,
    target: &'static str,
    faults: Vec<Action>,
) -> Relay {
    let faults = parking_lot::Mutex::new(faults.into_iter());
    Relay::start(&registry.address, move |request| {
        request.is(method, target).then(|| faults.lock().next()).flatten().unwrap_or(Action::Pass)
    })
}

#[test]
fn rides_out_faults_that_pass() {
    let mut site = Site::new();
    let downloads =
        vec![Action::Cut, Action::Corrupt, Action::status(500, ""), Action::status(429, "")];
    let source = spoil(&site.upstream, "GET", "/blobs/", downloads);
    let destination =
        spoil(&site.local, "PUT", "/blobs/", vec![Action::status(503, ""), Action::Cut]);
    site.pull_from(&source);
    site.push_to(&destination);

    site.push()
        .changes()
        .says("answered 500")
        .says("answered 429")
        .says("answered 503")
        .says("wrong content");
    site.assert_release_mirrored();
}

#[test]
fn gives_up_on_a_silent_connection_and_tries_another() {
    let mut site = Site::new();
    let source = spoil(&site.upstream, "GET", "/etcd/blobs/", vec![Action::Stall]);
    site.pull_from(&source);
    site.set("registry_timeout", 3);
    site.push().changes().says("nothing moved for 3 s");
    site.assert_release_mirrored();
}

#[test]
fn waits_as_long_as_retry_after_asks() {
    let mut site = Site::new();
    let source = spoil(
        &site.upstream,
        "GET",
        "/pause/manifests/3.10",
        vec![Action::status(429, "Retry-After: 2")],
    );
    site.pull_from(&source);
    site.push().changes();
    let tries: Vec<_> = source
        .seen()
        .into_iter()
        .filter(|request| request.is("GET", "/pause/manifests/3.10"))
        .collect();
    assert!(tries[1].arrived - tries[0].arrived >= Duration::from_secs(2));
}

#[test]
fn reports_a_wait_of_hours_instead_of_sitting_it_out() {
    let mut site = Site::new();
    let source =
        spoil(&site.upstream, "GET", "/pause/", vec![Action::status(429, "Retry-After: 21600")]);
    site.pull_from(&source);
    site.push().fails().says("1 of 8 images failed").says("asks to wait 21600 s");
}

#[test]
fn wrong_content_is_never_published() {
    let mut site = Site::new();
    let source = Relay::start(&site.upstream.address, |request| {
        let is_spoilt =
            request.is("GET", "/etcd/manifests/sha256") || request.is("GET", "/kube-proxy/blobs/");
        if is_spoilt { Action::Corrupt } else { Action::Pass }
    });
    site.pull_from(&source);
    site.set("registry_retries", 1);

    site.push().fails().says("2 of 8 images failed").says("wrong content").says("tried 2 times");
    assert!(
        !site
            .local
            .images()
            .iter()
            .any(|image| image.contains("etcd") || image.contains("kube-proxy"))
    );
}

#[test]
fn confirms_each_image_in_the_destination() {
    let mut site = Site::new();
    let destination =
        spoil(&site.local, "PUT", "/pause/manifests/3.10", vec![Action::status(201, "")]);
    site.push_to(&destination);
    site.push()
        .fails()
        .says("1 of 8 images failed")
        .says("pause:3.10: it was pushed, but reading it back failed");
}

#[test]
fn uploads_where_mounting_is_refused() {
    let mut site = Site::new();
    let destination = Relay::start(&site.local.address, |request| {
        if request.is("POST", "mount=") { Action::status(403, "") } else { Action::Pass }
    });
    site.push_to(&destination);
    site.push().changes();
    site.assert_release_mirrored();
}

#[test]
fn moves_several_blobs_at_once() {
    let mut site = Site::new();
    let begun = AtomicUsize::new(0);
    let source = Relay::start(&site.upstream.address, move |request| {
        if request.is("GET", "/blobs/") {
            begun.fetch_add(1, Ordering::SeqCst);
            wait_until("four downloads have begun", || begun.load(Ordering::SeqCst) >= 4);
        }
        Action::Pass
    });
    site.pull_from(&source);
    site.set("registry_retries", 0);
    site.push().changes();
}
