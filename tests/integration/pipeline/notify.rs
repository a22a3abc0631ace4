//! `--notify-url`, against a server on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::thread::{self, JoinHandle};

use serde_json::{Value, json};

use super::play;

const TOKEN: &str = "T0k3n-of-the-hook-123456";

pub struct Request {
    head: String,
    pub body: Value,
}

/// Answers one request with each status. Gives its URL, and then what it was sent.
pub fn serve(statuses: &'static [u16]) -> (String, JoinHandle<Vec<Request>>) {
    let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
    let url =
        format!("http://bot:pa%40ssword@{}/hooks/{TOKEN}", listener.local_addr().expect("a port"));
    let answer = move |status| {
        let mut stream = BufReader::new(listener.accept().expect("a client").0);
        let lines = stream.by_ref().lines().map(|line| line.expect("a header"));
        let head = lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
        let mut body = vec![0; length.expect("a length").parse().expect("a number")];
        stream.read_exact(&mut body).expect("a body");
        write!(
            stream.get_mut(),
            "HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"
        )
        .expect("an answer");
        Request { head, body: serde_json::from_slice(&body).expect("JSON") }
    };
    (url, thread::spawn(move || statuses.iter().map(answer).collect()))
}

#[test]
fn the_outcome_is_posted_until_it_arrives_and_the_url_stays_secret() {
    let (url, server) = serve(&[503, 200]);
    let project = play(
        "
        tasks:
        - {name: Print, shell: 'echo $REFIT_NOTIFY_URL'}
        - {name: Break, fail: {msg: '{{ lookup(\"env\", \"REFIT_NOTIFY_URL\") }}'}, when: inventory_hostname == 'web2'}",
    )
    .env("REFIT_NOTIFY_URL", url);
    project.play(&["--stream"]).exits(2).says("********").never_says(TOKEN);
    project.refit(["run", "--help"]).succeeds().never_says(TOKEN);
    for (path, bytes) in project.run_files() {
        assert!(!String::from_utf8_lossy(&bytes).contains(TOKEN), "{}", path.display());
    }

    let Request { head, body } = server.join().expect("the server").remove(1);
    assert!(head.starts_with(&format!("POST /hooks/{TOKEN} ")), "{head}");
    assert!(
        head.contains("application/json") && head.contains("Basic Ym90OnBhQHNzd29yZA=="),
        "{head}"
    );
    assert_eq!((&body["outcome"], &body["exit_code"]), (&json!("failed"), &json!(2)));
    assert_eq!((&body["hosts"]["changed"], &body["hosts"]["failed"]), (&json!(2), &json!(1)));
    let failure =
        json!({"host": "web2", "play": "all", "task": "Break", "message": "failed: ********"});
    assert_eq!((&body["failures"], &body["headline"]), (&json!([failure]), &Value::Null));
    assert!(project.last_run().ends_with(body["run"].as_str().expect("an id")));
}

#[test]
fn a_refusal_is_posted() {
    let (url, server) = serve(&[204]);
    play("\ntaks: []").play(&["--notify-url", &url]).exits(4);
    let body = server.join().expect("the server").remove(0).body;
    assert_eq!((&body["text"], &body["run"]), (&json!("play.yml was refused"), &Value::Null));
}

#[test]
fn a_notification_that_fails_says_so_without_its_url() {
    let project = play("\ntasks: []");
    for statuses in [&[404], &[302]] {
        let (url, _) = serve(statuses);
        let said = format!("cannot notify 127.0.0.1: it answered {}", statuses[0]);
        project.play(&["--notify-url", &url]).exits(14).says(&said).never_says(TOKEN);
    }
    let output = project.play(&["--notify-url", &format!("hooks/{TOKEN}")]);
    output.exits(1).says("not an http or https URL").never_says(TOKEN);
}
