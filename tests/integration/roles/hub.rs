//! A stand-in for a private hub (galaxy_ng) with its single sign-on, and for the object store to
//! which it redirects downloads. The real ansible-galaxy installs from it too.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::archive;

pub const TOKEN: &str = "t0ken-of-the-team";
pub const PASSWORD: &str = "tangerine-77";
pub const REFRESH_TOKEN: &str = "r3fresh-of-the-team";
pub const ACCESS_TOKEN: &str = "acc3ss-for-a-while";

/// Repository, name in the namespace `acme`, version, and the range of `acme.base` that it needs.
const RELEASES: [(&str, &str, &str, Option<&str>); 8] = [
    ("team", "base", "1.0.0", None),
    ("team", "base", "1.5.0", None),
    ("team", "base", "2.0.0", None),
    ("team", "base", "3.0.0-rc1", None),
    ("team", "app", "1.0.0", Some("<2.0.0")),
    ("basic", "db", "1.1.0", None),
    ("certified", "cloud", "4.0.0", None),
    ("open", "app", "9.0.0", None),
];

pub struct Hub {
    pub address: String,
    /// The `Authorization` header of each request to the object store.
    pub sent_to_store: Arc<Mutex<Vec<String>>>,
}

struct Request {
    path: String,
    authorization: String,
    body: String,
}

enum Answer {
    Json(Value),
    File(Vec<u8>),
    Redirect(String),
    Refusal(u16, String),
}

impl Hub {
    pub fn start() -> Self {
        let sent_to_store = Arc::<Mutex<Vec<String>>>::default();
        let sent = Arc::clone(&sent_to_store);
        let store = serve(move |_, request| {
            sent.lock().push(request.authorization.clone());
            match request.path.split(['/', '?']).collect::<Vec<_>>()[..] {
                [_, "role", name, version] => Answer::File(role(name, version)),
                [_, name, version, ..] => Answer::File(collection(name, version)),
                _ => absent(),
            }
        });
        Self { address: serve(move |own, request| answer(own, &store, request)), sent_to_store }
    }

    /// The sections of `ansible.cfg` for the four repositories, of which `list` are asked.
    pub fn settings(&self, list: &str) -> String {
        let (hub, api) = (&self.address, format!("{}/api/galaxy/content", self.address));
        format!(
            "[defaults]\nroles_path = roles\ncollections_path = collections\ncollections_scan_sys_path = no
[galaxy]\nserver = {hub}\nserver_list = {list}
[galaxy_server.team]\nurl = {api}/team/\ntoken = {TOKEN}\ntimeout = 30
[galaxy_server.basic]\nurl = {api}/basic\nusername = ci\npassword = {PASSWORD}
[galaxy_server.certified]\nurl = {api}/certified/\nauth_url = {hub}/sso\nclient_id = team-ci\ntoken = {REFRESH_TOKEN}
[galaxy_server.open]\nurl = {api}/open/\n"
        )
    }
}

fn answer(own: &str, store: &str, request: &Request) -> Answer {
    let (path, query) = request.path.split_once('?').unwrap_or((&request.path, ""));
    let parts: Vec<_> = path.split('/').filter(|part| !part.is_empty()).collect();
    // The site's own API has the roles, and the collections of `team`.
    let (repository, rest) = match &parts[..] {
        [] => return Answer::File(b"<html></html>".into()),
        ["sso"] => return sign_on(&request.body),
        ["api", "galaxy", "content", repository, rest @ ..] => (*repository, rest),
        ["api", rest @ ..] => ("team", rest),
        _ => return absent(),
    };
    let expected = match repository {
        "team" => format!("Token {TOKEN}"),
        "basic" => refit_http::basic_authorization("ci", PASSWORD),
        "certified" => format!("Bearer {ACCESS_TOKEN}"),
        _ => String::new(),
    };
    if request.authorization != expected {
        return Answer::Refusal(401, format!("no such login: {}", request.authorization));
    }
    let api = format!("/api/galaxy/content/{repository}/v3");
    let releases = |name: &str| -> Vec<_> {
        RELEASES.into_iter().filter(|it| (it.0, it.1) == (repository, name)).collect()
    };
    Answer::Json(match rest {
        [] if parts.len() == 1 => json!({"available_versions": {"v1": "v1/", "v3": "v3/"}}),
        [] => json!({"available_versions": {"v3": "v3/"}}),
        ["v1", "roles"] => {
            let name = query.rsplit_once("name=").unwrap().1;
            let role = json!({"id": name, "github_user": "acme", "github_repo": name});
            json!({"results": Vec::from_iter(["web", "common"].contains(&name).then_some(role))})
        }
        ["v1", "roles", name, "versions"] => {
            let release = |version| json!({"name": version, "download_url": format!("{store}/role/{name}/{version}")});
            json!({"results": (["1.0.0", "1.1.0"].map(release))})
        }
        ["v3", "collections", ..] => {
            let moved = rest[2..].join("/");
            return Answer::Redirect(format!("{api}/plugin/index/{moved}/?{query}"));
        }
        ["v3", "plugin", "index", "acme", name, ..] if releases(name).is_empty() => {
            return absent();
        }
        ["v3", "plugin", "index", "acme", _] => json!({"updated_at": "2024-01-01T00:00:00Z"}),
        ["v3", "plugin", "index", "acme", name, "versions"] => {
            let offset = query.split_once("offset=").map_or(0, |(_, it)| it.parse().unwrap());
            let all = releases(name);
            let next =
                (offset + 1 < all.len()).then(|| format!("{path}?limit=1&offset={}", offset + 1));
            json!({"meta": {"count": all.len()}, "links": {"next": next}, "data": [{"version": all[offset].2}]})
        }
        ["v3", "plugin", "index", "acme", name, "versions", version] => json!({
            "namespace": {"name": "acme"}, "collection": {"name": name}, "version": version, "href": path,
            "download_url": format!("{own}{api}/plugin/artifacts/{name}/{version}/acme-{name}-{version}.tar.gz"),
            "artifact": {"sha256": hex::encode(Sha256::digest(collection(name, version)))},
            "metadata": {"dependencies": dependencies(name, version)},
        }),
        ["v3", "plugin", "artifacts", name, version, file] => {
            return Answer::Redirect(format!("{store}/{name}/{version}/{file}?signature=1"));
        }
        _ => return absent(),
    })
}

fn sign_on(form: &str) -> Answer {
    let mut fields: Vec<_> = form.split('&').collect();
    fields.sort_unstable();
    if fields
        != [
            "client_id=team-ci",
            "grant_type=refresh_token",
            &format!("refresh_token={REFRESH_TOKEN}"),
        ]
    {
        return Answer::Refusal(400, format!("invalid grant: {form}"));
    }
    Answer::Json(json!({"access_token": ACCESS_TOKEN, "expires_in": 900, "token_type": "Bearer"}))
}

fn absent() -> Answer {
    Answer::Refusal(404, "not found".into())
}

fn dependencies(name: &str, version: &str) -> Value {
    let release = RELEASES.into_iter().find(|it| (it.1, it.2) == (name, version)).unwrap();
    release.3.map_or_else(|| json!({}), |range| json!({"acme.base": range}))
}

pub fn collection(name: &str, version: &str) -> Vec<u8> {
    let files = json!({"files": [], "format": 1}).to_string();
    let manifest = json!({
        "collection_info": {"namespace": "acme", "name": name, "version": version, "dependencies": dependencies(name, version)},
        "file_manifest_file": {"name": "FILES.json", "chksum_sha256": hex::encode(Sha256::digest(&files))},
        "format": 1,
    });
    archive(&[("MANIFEST.json", &manifest.to_string()), ("FILES.json", &files)])
}

pub fn role(name: &str, version: &str) -> Vec<u8> {
    let meta = if name == "web" { "dependencies: [acme.common]" } else { "dependencies: []" };
    archive(&[("top/meta/main.yml", meta), ("top/tasks/main.yml", version)])
}

/// `answer` also gets the server's own address, which is returned.
fn serve(answer: impl Fn(&str, &Request) -> Answer + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    let own = address.clone();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let (status, location, body) = match answer(&own, &read(&stream)) {
                Answer::Json(page) => (200, String::new(), page.to_string().into()),
                Answer::File(bytes) => (200, String::new(), bytes),
                Answer::Redirect(to) => (302, format!("Location: {to}\r\n"), Vec::new()),
                Answer::Refusal(status, why) => (
                    status,
                    String::new(),
                    json!({"errors": [{"message": why}]}).to_string().into(),
                ),
            };
            let head = format!(
                "HTTP/1.1 {status} -\r\n{location}Content-Length: {}\r\nConnection: close\r\n\r\n",
                body.len()
            );
            drop(stream.write_all(&[head.as_bytes(), &body].concat()));
        }
    });
    address
}

fn read(stream: &TcpStream) -> Request {
    let mut reader = BufReader::new(stream);
    let lines = reader.by_ref().lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let header = |name: &str| {
        let mut fields = head.iter().filter_map(|line| line.split_once(": "));
        fields.find(|(own, _)| own.eq_ignore_ascii_case(name)).map_or("", |(_, value)| value)
    };
    let mut body = String::new();
    reader.take(header("content-length").parse().unwrap_or(0)).read_to_string(&mut body).unwrap();
    let path = head[0].split(' ').nth(1).unwrap().to_owned();
    Request { path, authorization: header("authorization").to_owned(), body }
}
