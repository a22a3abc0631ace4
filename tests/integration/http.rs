//! What the HTTP client does for each of its callers: encodings, proxies, limits and refusals.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

use crate::support::Project;
use crate::support::registry::Registry;
use crate::support::relay::{Action, Relay, forward};

fn play(tasks: Value) -> Project {
    Project::local(&json!([{"hosts": "all", "gather_facts": false, "tasks": tasks}]).to_string())
}

/// A task that copies `app:1` between two registries.
fn push(from: &str, to: &str, parallel: usize) -> Value {
    json!({"refit.k8s.image_push": {
        "images": [{"source": format!("{from}/app:1"), "destinations": [format!("{to}/app:1")]}],
        "access": {"insecure": [from, to], "parallel": parallel},
    }})
}

fn registries() -> (Registry, Registry) {
    let upstream = Registry::open();
    upstream.add("app:1");
    (upstream, Registry::open())
}

#[test]
fn uri_and_the_lookup_undo_gzip() {
    let server = Relay::start("", |_| {
        let mut packed = GzEncoder::new(Vec::new(), Compression::fast());
        packed.write_all(b"plain").unwrap();
        Action::Answer(200, "Content-Encoding: gzip".into(), packed.finish().unwrap())
    });
    let url = format!("http://{}/", server.address);
    let project = play(json!([
        {"uri": {"url": url, "method": "HEAD"}},
        {"uri": {"url": url, "return_content": true}, "register": "got"},
        {"assert": {"that": ["got.content == 'plain'", format!("lookup('url', '{url}') == 'plain'")]}},
    ]));
    project.play(&[]).succeeds();
}

#[test]
fn a_blob_that_is_labelled_as_gzip_is_copied_as_it_is() {
    let (upstream, local) = registries();
    let address = upstream.address.clone();
    let source = Relay::start(&upstream.address, move |request| {
        if !request.is("GET", "/blobs/") {
            return Action::Pass;
        }
        let answer = forward(request, &address).unwrap();
        let body = memchr::memmem::find(&answer, b"\r\n\r\n").unwrap() + 4;
        Action::Answer(200, "Content-Encoding: gzip".into(), answer[body..].to_vec())
    });
    play(json!([push(&source.address, &local.address, 6)])).play(&[]).succeeds();
    assert_eq!(local.digest("app:1"), upstream.digest("app:1"));
}

#[test]
fn uri_and_the_lookup_keep_a_login_from_another_host() {
    let other = Relay::start("", |_| Action::status(200, ""));
    let location = format!("Location: http://{}/", other.address);
    let front = Relay::start("", move |_| Action::status(302, &location));
    let url = format!("http://ann:opensesame@{}/", front.address);
    let project = play(json!([
        {"uri": {"url": url, "force_basic_auth": true}},
        {"debug": {"msg": format!("{{{{ q('url', '{url}') }}}}")}},
    ]));
    project.play(&[]).succeeds();
    let logins = |relay: &Relay| -> Vec<_> {
        relay.seen().iter().map(|request| request.authorization().is_some()).collect()
    };
    assert_eq!((logins(&front), logins(&other)), (vec![true; 2], vec![false; 2]));
}

#[test]
fn the_lookup_follows_a_redirect_or_fails() {
    let server = Relay::start("", |request| match request.target.as_str() {
        "/accent" => Action::Answer(302, "Location: /oké".into(), b"moved".to_vec()),
        "/nowhere" => Action::Answer(302, String::new(), b"moved".to_vec()),
        _ => Action::Answer(200, String::new(), b"arrived".to_vec()),
    });
    let fetch = |path: &str| {
        let lookup = format!("{{{{ lookup('url', 'http://{}/{path}') }}}}", server.address);
        play(json!([{"debug": {"msg": lookup}}])).play(&[])
    };
    fetch("accent").succeeds().says("arrived");
    fetch("nowhere").exits(2).says("http status: 302");
}

#[test]
fn an_empty_proxy_variable_does_not_hide_its_other_spelling() {
    let server = Relay::start("", |_| Action::Answer(200, String::new(), b"direct".to_vec()));
    let proxy = Relay::start("", |_| Action::Answer(200, String::new(), b"proxied".to_vec()));
    let lookup = format!("{{{{ lookup('url', 'http://{}/') }}}}", server.address);
    let project = play(json!([{"debug": {"msg": lookup}}]))
        .env("HTTP_PROXY", "")
        .env("http_proxy", format!("http://{}", proxy.address));
    project.play(&[]).succeeds().says("proxied");
}

#[test]
fn uri_tunnels_https_through_the_proxy_of_its_environment() {
    let server = Registry::with_tls();
    let proxy = Relay::start(&server.address, |request| {
        if request.headers.contains_key("proxy-authorization") {
            Action::Pass
        } else {
            Action::status(407, "")
        }
    });
    let through = |login: &str| {
        play(json!([{
            "uri": {"url": format!("https://{}/v2/", server.address), "ca_path": server.ca_file()},
            "environment": {"https_proxy": format!("http://{login}{}", proxy.address)},
        }]))
    };
    through("").play(&[]).exits(2).says("Tunnel connection failed: 407");
    through("ann:opensesame@").play(&[]).succeeds();
    assert!(proxy.seen()[1].is("CONNECT", &server.address));
}

#[test]
fn a_client_key_that_is_not_the_certificates_is_refused() {
    let server = Registry::with_tls();
    let project = play(json!([
        {"command": "openssl ecparam -name prime256v1 -genkey -noout -out {{ playbook_dir }}/key"},
        {"uri": {
            "url": format!("https://{}/v2/", server.address),
            "client_cert": server.ca_file(),
            "client_key": "{{ playbook_dir }}/key",
        }},
    ]));
    project.play(&[]).exits(2).says("cannot use the certificate").says("KeyMismatch");
}

#[test]
fn an_upload_that_is_refused_half_way_reports_the_status() {
    let (upstream, local) = (Registry::open(), Registry::open());
    // More than the sockets can buffer.
    upstream.add_holding("app:1", &vec![7; 16 << 20]);
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let location = format!("Location: http://{}/upload", listener.local_addr().unwrap());
    let destination = Relay::start(&local.address, move |request| {
        if request.method == "POST" { Action::status(202, &location) } else { Action::Pass }
    });
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            _ = stream.write_all(b"HTTP/1.1 413 -\r\nContent-Length: 9\r\n\r\ntoo large");
        }
    });
    let output = play(json!([push(&upstream.address, &destination.address, 1)])).play(&[]);
    output.exits(2).says("answered 413 to PUT /upload (too large)").never_says("trying again");
}

#[test]
fn no_more_blobs_move_at_once_than_parallel_allows() {
    let (upstream, local) = registries();
    let (waiting, most) = (AtomicUsize::new(0), Arc::new(AtomicUsize::new(0)));
    let seen = Arc::clone(&most);
    let source = Relay::start(&upstream.address, move |_| {
        seen.fetch_max(waiting.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
        thread::sleep(Duration::from_millis(50));
        waiting.fetch_sub(1, Ordering::SeqCst);
        Action::Pass
    });
    play(json!([push(&source.address, &local.address, 2)])).play(&[]).succeeds();
    assert!(most.load(Ordering::SeqCst) <= 2);
}

#[test]
fn a_tasks_timeout_ends_a_copy_that_stalls() {
    let source = Relay::start("", |_| Action::Stall);
    let mut task = push(&source.address, &source.address, 6);
    task["timeout"] = json!(1);
    play(json!([task])).play(&[]).exits(2).says("the time is up");
}
