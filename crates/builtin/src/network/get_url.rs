use std::io::Read;
use std::time::{Duration, Instant};

use refit_host::{FileKind, HostError};
use refit_http::StatusCode;
use refit_module::{Context, Failure, FromParam, Module, ModuleResult, Params};
use refit_value::map;
use refit_value::{Map, Value};

use super::http::{Client, Request, Response};
use crate::files::shared::path::{base_name, join};
use crate::files::shared::{Checksum, Content, NodeFile, Permissions, Writing};

const LONGEST_CHECKSUM_FILE: u64 = 16 << 20;

/// Downloads a file to the node. The request leaves from the node.
#[derive(Params)]
pub struct GetUrl {
    /// An `http`, `https` or `file` URL.
    url: String,
    /// The file to write, or a folder for it.
    dest: String,
    /// `ALGORITHM:SUM`, or `ALGORITHM:URL` of a list of sums. A file that has the sum is not downloaded.
    #[param(default = "")]
    checksum: String,
    /// Download even if the server's file is no newer.
    force: bool,
    /// The longest silence to wait through.
    #[param(default = 10)]
    timeout: Duration,
    /// The folder that the download goes to first.
    tmp_dest: Option<String>,
    /// Keep the old content in a file with a timestamp in its name.
    backup: bool,
    #[param(flatten)]
    client: Client,
    #[param(flatten)]
    permissions: Permissions,
}

refit_module::register!(GetUrl);

impl Module for GetUrl {
    const NAMES: &[&str] = &["ansible.builtin.get_url"];

    fn lacks(arguments: &Map) -> Option<String> {
        let of_checksum = || {
            let (algorithm, sum) = arguments.get("checksum")?.as_str()?.split_once(':')?;
            let is_lacked =
                ["sha3_", "sha512_", "blake2"].iter().any(|it| algorithm.starts_with(it));
            (is_lacked || sum.starts_with("ftp://")).then(|| "this `checksum`".into())
        };
        Client::lacks(arguments).or_else(of_checksum)
    }

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let started = Instant::now();
        let about = map! { "url" => &self.url, "dest" => cx.path(&self.dest)? };
        let elapsed = || started.elapsed().as_secs();
        self.download(cx)
            .map(|outcome| outcome.with("url", &self.url).with("elapsed", elapsed()))
            .map_err(|failure| failure.with_all(about).with("elapsed", elapsed()))
    }
}

impl GetUrl {
    fn download(&self, cx: &Context<'_>) -> ModuleResult {
        let expected = self.expected_checksum(cx)?;
        let sha1 = Checksum::Sha1.on_node();
        let mut file = NodeFile::through(cx, &cx.path(&self.dest)?, sha1)?;
        let mut request = Request::get(&self.url, self.timeout);
        match (&file.metadata, &expected) {
            _ if self.force || !file.is(FileKind::File) => {}
            (_, Some((algorithm, sum))) if checksum(cx, *algorithm, &file.path)? == *sum => {
                let unknown =
                    map! { "checksum_src" => Value::Null, "checksum_dest" => Value::Null };
                return Ok(self.keep(cx, file, "file already exists")?.with_all(unknown));
            }
            (Some(old), None) => request.if_modified_since(old.modified.seconds),
            _ => {}
        }
        if cx.check {
            request.method = "HEAD".into();
        }
        let mut response = self.client.send(cx, request)?;
        let (status, message) = (response.http.status.as_u16(), response.message());
        if response.http.status == StatusCode::NOT_MODIFIED {
            return Ok(self.keep(cx, file, &message)?.with("status_code", status));
        }
        succeeded(&response)?;
        if file.is(FileKind::Directory) {
            file = NodeFile::through(cx, &join(&file.path, &response.file_name()), sha1)?;
        }
        file.require_folder(cx)?;
        let folder = self.tmp_dest.as_ref().map(|folder| cx.path(folder)).transpose()?;
        let scratch = response.save(cx, folder)?;
        if let Some((algorithm, sum)) = expected.filter(|_| !cx.check) {
            let actual = checksum(cx, algorithm, &scratch.path)?;
            if actual != sum {
                let path = &scratch.path;
                return Err(Failure::new(format!(
                    "The checksum for {path} did not match {sum}; it was {actual}."
                )));
            }
        }
        let before = file.checksum().map(str::to_owned);
        let writing = Writing { backup: self.backup, ..self.permissions.clone().into() };
        let content = Content::of_remote(cx, &scratch.path)?;
        let installed = file.install(cx, &content, &writing)?;
        let mut outcome = file.outcome(cx, "dest").with_all(map! {
            "msg" => message,
            "src" => &scratch.path,
            "checksum_src" => installed.checksum,
            "checksum_dest" => before,
        });
        if !cx.check {
            let status = (!self.url.starts_with("file:")).then_some(status);
            outcome = outcome.with("status_code", status).with("md5sum", content.md5sum(cx)?);
        }
        Ok(outcome.with_some("backup_file", installed.backup))
    }

    fn keep(&self, cx: &Context<'_>, mut file: NodeFile, message: &str) -> ModuleResult {
        let suffix =
            if file.enforce(cx, &self.permissions)? { " but file attributes changed" } else { "" };
        Ok(file.outcome(cx, "dest").with("msg", format!("{message}{suffix}")))
    }

    fn expected_checksum(&self, cx: &Context<'_>) -> Result<Option<(Checksum, String)>, Failure> {
        if self.checksum.is_empty() {
            return Ok(None);
        }
        let parts = self.checksum.split_once(':');
        let parts = parts.and_then(|(name, sum)| Some((Checksum::from_param(&name.into())?, sum)));
        let (algorithm, sum) = parts.ok_or_else(|| {
            Failure::new("The checksum parameter has to be in format <algorithm>:<checksum>")
        })?;
        let sum = if sum.contains("://") { self.listed_checksum(cx, sum)? } else { sum.into() };
        let sum: String = sum.to_lowercase().chars().filter(|c| c.is_alphanumeric()).collect();
        if sum.is_empty() || !sum.chars().all(|c| c.is_ascii_hexdigit()) {
            return Err(Failure::new("The checksum format is invalid"));
        }
        Ok(Some((algorithm, sum)))
    }

    /// From a file as `sha256sum` writes it, in either style, or one that holds a sum alone.
    fn listed_checksum(&self, cx: &Context<'_>, url: &str) -> Result<String, Failure> {
        let response = self.client.send(cx, Request::get(url, self.timeout))?;
        succeeded(&response)?;
        let mut list = String::new();
        response
            .http
            .take(LONGEST_CHECKSUM_FILE)
            .read_to_string(&mut list)
            .map_err(HostError::from)?;
        let name = base_name(self.url.split('?').next().unwrap_or_default());
        let sum = list.lines().find_map(|line| match line.trim().split_once(' ') {
            None => Some(line).filter(|line| line.trim() == list.trim()),
            Some((sum, rest)) => {
                let listed = rest.trim_start_matches([' ', '*']).trim_start_matches("./");
                rest.strip_prefix(&format!("({name}) = ")).or((listed == name).then_some(sum))
            }
        });
        let missing =
            || Failure::new(format!("Unable to find a checksum for file '{name}' in '{url}'"));
        sum.map(str::to_owned).ok_or_else(missing)
    }
}

fn succeeded(response: &Response) -> Result<(), Failure> {
    if response.http.status.is_success() {
        return Ok(());
    }
    let failure = Failure::new("Request failed").with("status_code", response.http.status.as_u16());
    Err(failure.with("response", response.message()))
}

fn checksum(cx: &Context<'_>, algorithm: Checksum, path: &str) -> Result<String, Failure> {
    Ok(algorithm.compute(&*cx.host()?, path)?)
}
