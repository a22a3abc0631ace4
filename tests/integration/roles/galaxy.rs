//! Installs from a stand-in for Galaxy on loopback.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use serde_json::json;
use sha2::{Digest, Sha256};

use super::{archive, forget_cache, install, project};

struct Galaxy {
    listener: TcpListener,
    pages: HashMap<String, Vec<u8>>,
}

impl Galaxy {
    fn new() -> Self {
        Self { listener: TcpListener::bind("127.0.0.1:0").unwrap(), pages: HashMap::new() }
    }

    fn address(&self) -> String {
        format!("http://{}", self.listener.local_addr().unwrap())
    }

    fn json(&mut self, path: &str, page: serde_json::Value) {
        self.pages.insert(path.into(), page.to_string().into());
    }

    /// Each version is on a page of its own, and needs `dependencies`.
    fn collection(&mut self, name: &str, versions: &[&str], dependencies: serde_json::Value) {
        let list = format!("/api/v3/collections/acme/{name}/versions/");
        let mut page = format!("{list}?limit=100");
        for version in versions {
            let next = format!("{list}?after={version}");
            self.json(&page, json!({"data": [{"version": version}], "links": {"next": next}}));
            page = next;
            let info = json!({"namespace": "acme", "name": name, "version": version, "dependencies": dependencies});
            let packed =
                archive(&[("MANIFEST.json", &json!({"collection_info": info}).to_string())]);
            let (url, sha256) =
                (format!("/{name}-{version}.tar.gz"), hex::encode(Sha256::digest(&packed)));
            self.json(
                &format!("{list}{version}/"),
                json!({"download_url": url, "artifact": {"sha256": sha256}}),
            );
            self.pages.insert(url, packed);
        }
        self.json(&page, json!({"data": [], "links": {"next": null}}));
    }

    fn serve(self) -> String {
        let address = self.address();
        std::thread::spawn(move || {
            for mut stream in self.listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let page = head.first().and_then(|line| self.pages.get(line.split(' ').nth(1)?));
                let (status, body) =
                    page.map_or(("404 Not Found", &[][..]), |page| ("200 OK", page.as_slice()));
                let head = format!(
                    "HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
                    body.len()
                );
                drop(stream.write_all(&[head.as_bytes(), body].concat()));
            }
        });
        address
    }
}

#[test]
fn a_role_is_found_by_its_name_and_locked_to_its_archive() {
    let mut galaxy = Galaxy::new();
    galaxy.json("/api/v1/roles/?owner__username=acme&name=web", json!({"results": [{"id": 7}]}));
    let releases = ["1.10.0", "1.9.0"].map(|version| {
        galaxy.pages.insert(format!("/{version}"), archive(&[("web/tasks/main.yml", version)]));
        json!({"name": version, "download_url": format!("{}/{version}", galaxy.address())})
    });
    galaxy.json("/api/v1/roles/7/versions/?page_size=100", json!({"results": releases}));
    let project = project("[acme.web, {src: acme.web, version: 1.9.0, name: old}]")
        .env("ANSIBLE_GALAXY_SERVER", galaxy.serve());
    install(&project, &[]).succeeds();
    forget_cache(&project);
    std::fs::remove_dir_all(project.path("roles")).unwrap();
    install(&project, &["--locked"]).succeeds();
    assert_eq!(project.read("roles/acme.web/tasks/main.yml"), "1.10.0");
    assert_eq!(project.read("roles/old/tasks/main.yml"), "1.9.0");
    project.refit(["roles", "install", "acme.absent"]).exits(1).says("the role acme.absent");
}

#[test]
fn collections_get_the_newest_versions_that_all_their_dependents_allow() {
    let mut galaxy = Galaxy::new();
    galaxy.collection("base", &["1.0.0", "1.5.0", "2.0.0"], json!({}));
    galaxy.collection("app", &["1.0.0"], json!({"acme.base": "<2.0.0"}));
    galaxy.collection("swapped", &["1.0.0"], json!({}));
    galaxy.pages.insert("/swapped-1.0.0.tar.gz".into(), archive(&[("MANIFEST.json", "{}")]));
    let project =
        project("collections: [acme.base, acme.app]").env("ANSIBLE_GALAXY_SERVER", galaxy.serve());
    install(&project, &[]).succeeds().says("acme.base 1.5.0").says("acme.app 1.0.0");

    project.write(
        "requirements.yml",
        "collections: [{name: acme.base, version: '>=2.0.0'}, acme.app]",
    );
    install(&project, &[]).exits(1).says("no version that fits `>=2.0.0,<2.0.0`");
    project.refit(["roles", "install", "--collection", "acme.swapped"]).exits(1).says("checksum");
    project.refit(["roles", "list"]).says("acme.base 1.5.0").never_says("swapped");
}

#[test]
fn a_password_in_an_address_is_neither_locked_nor_shown() {
    let mut galaxy = Galaxy::new();
    galaxy.pages.insert("/web.tar.gz".into(), archive(&[("tasks/main.yml", "[]")]));
    let address = galaxy.serve().replace("://", "://ci:tangerine@");
    let project = project(&format!("- src: {address}/web.tar.gz"));
    install(&project, &[]).succeeds().never_says("tangerine");
    assert!(!project.read("requirements.lock").contains("tangerine"));
    project.write("requirements.yml", format!("- src: {address}/absent.tar.gz"));
    install(&project, &[]).exits(1).says("absent.tar.gz").never_says("tangerine");
}

#[test]
fn the_first_of_server_list_is_asked_and_the_latest_candidate_is_taken() {
    let mut galaxy = Galaxy::new();
    galaxy.collection("base", &["1.0.0-rc.10", "1.0.0-rc.9"], json!({}));
    // Should the list be passed over, nothing leaves the machine.
    let project = project("collections: [{name: acme.base, version: '>=1.0.0-rc.1'}]")
        .env("ANSIBLE_GALAXY_SERVER", "http://127.0.0.1:9")
        .env("ANSIBLE_GALAXY_SERVER_LIST", "own,public")
        .env("ANSIBLE_GALAXY_SERVER_PUBLIC_URL", "http://127.0.0.1:9");
    let settings = project.read("ansible.cfg");
    let url = galaxy.serve();
    project.write("ansible.cfg", format!("{settings}[galaxy_server.own]\nurl = {url}\n"));
    install(&project, &[]).succeeds().says("acme.base 1.0.0-rc.10");
}
