use std::io::Read;
use std::time::{Duration, Instant};

use refit_host::FileKind;
use refit_module::{
    Choice, Context, Failure, Module, ModuleResult, Outcome, Params, Purpose, lacked_value,
};
use refit_template::JsonStyle;
use refit_value::bytes::from_text;
use refit_value::map;
use refit_value::{Map, Value};

use super::http::{Client, Redirects, Request, Response, SendError};
use crate::files::shared::path::join;
use crate::files::shared::{Content, NodeFile, Permissions};

/// The most of a body that a result holds.
const LONGEST_CONTENT: u64 = 64 << 20;
/// The methods that HTTP lets a client send twice.
const REPEATABLE: [&str; 6] = ["GET", "HEAD", "OPTIONS", "TRACE", "PUT", "DELETE"];

/// Makes an HTTP request from the node.
#[derive(Params)]
pub struct Uri {
    /// The `http` or `https` URL.
    url: String,
    /// The method.
    #[param(default = "GET")]
    method: String,
    /// What to send.
    body: Option<Value>,
    /// How `body` is encoded.
    #[param(default = "raw")]
    body_format: BodyFormat,
    /// A file to send instead of `body`, sought under `files/`.
    src: Option<String>,
    /// `src` is on the node.
    remote_src: bool,
    /// The statuses that mean success.
    #[param(default = 200)]
    status_code: Vec<i64>,
    /// Return the body as `content`. A JSON body is always returned as `json`.
    return_content: bool,
    /// Save the body in this file or folder on the node.
    dest: Option<String>,
    /// Which redirects to follow.
    #[param(default = "safe")]
    follow_redirects: Redirects,
    /// Ask for a fresh copy.
    force: bool,
    /// The longest silence to wait through.
    #[param(default = 30)]
    timeout: Duration,
    /// Connect to this Unix socket instead of the URL's host.
    unix_socket: Option<String>,
    /// Do nothing if this path exists.
    creates: Option<String>,
    /// Do nothing unless this path exists.
    removes: Option<String>,
    #[param(flatten)]
    client: Client,
    #[param(flatten)]
    permissions: Permissions,
}

#[derive(Choice)]
enum BodyFormat {
    Raw,
    Json,
    #[param(name = "form-urlencoded")]
    Form,
}

refit_module::register!(Uri);

impl Module for Uri {
    const NAMES: &[&str] = &["ansible.builtin.uri"];
    const SUPPORTS_CHECK: bool = false;

    fn lacks(arguments: &Map) -> Option<String> {
        Client::lacks(arguments)
            .or_else(|| lacked_value(arguments, "body_format", &["form-multipart"]))
    }

    fn run_for_plugin(arguments: Map, cx: &Context<'_>) -> ModuleResult {
        Self { remote_src: true, ..Self::from_arguments("uri", arguments)? }.run(cx)
    }

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        for (path, skip_if, why) in
            [(&self.creates, true, "exists"), (&self.removes, false, "does not exist")]
        {
            if let Some(path) = path
                && cx.host()?.stat(&cx.path(path)?)?.is_some() == skip_if
            {
                return Ok(
                    Outcome::unchanged().with("stdout", format!("skipped, since '{path}' {why}"))
                );
            }
        }
        let started = Instant::now();
        let dest = self
            .dest
            .as_ref()
            .map(|dest| NodeFile::inspect(cx, &cx.path(dest)?, NodeFile::FOLLOWING));
        let dest = dest.transpose()?;
        let request = self.request(cx, dest.as_ref())?;
        if !REPEATABLE.contains(&request.method.as_str()) {
            let host = cx.host()?;
            // A node that cannot be reached has sent nothing, and must leave no doubt about that.
            host.session()?;
            if cx.journal.ticket(&host, Purpose::Request)?.is_assumed_done {
                return Ok(Outcome::unchanged().with("url", &self.url));
            }
        }
        let mut values = match self.client.send(cx, request) {
            Ok(response) => self.receive(cx, response, dest)?,
            Err(SendError::Unanswered(message)) => {
                let about = map! { "url" => &self.url, "redirected" => false, "content" => "" };
                about.with("status", -1).with("msg", message)
            }
            Err(SendError::Failed(failure)) => return Err(failure),
        };
        values.set("elapsed", started.elapsed().as_secs());
        let status = values.get("status").and_then(Value::to_int).unwrap_or(-1);
        if !self.return_content {
            values.take("content");
        }
        if self.status_code.contains(&status) {
            return Ok(Outcome::new(cx.changed()).with_all(values));
        }
        let (wanted, why) = (Value::from(self.status_code), values.take("msg").unwrap_or_default());
        Err(Failure::new(format!("Status code was {status} and not {wanted}: {why}"))
            .with_all(values))
    }
}

impl Uri {
    fn request(&self, cx: &Context<'_>, dest: Option<&NodeFile>) -> Result<Request, Failure> {
        let mut request = Request {
            method: self.method.to_uppercase(),
            body: self.body(cx)?,
            redirects: self.follow_redirects,
            unix_socket: self.unix_socket.clone(),
            ..Request::get(&self.url, self.timeout)
        };
        let content_type = match self.body_format {
            BodyFormat::Json => Some("application/json"),
            BodyFormat::Raw if request.body.is_none() => None,
            BodyFormat::Form | BodyFormat::Raw => Some("application/x-www-form-urlencoded"),
        };
        request.headers.extend(content_type.map(|kind| ("Content-Type".into(), kind.into())));
        match dest.and_then(|dest| dest.metadata.as_ref()) {
            _ if self.force => request.headers.push(("Cache-Control".into(), "no-cache".into())),
            Some(old) if old.kind == FileKind::File => {
                request.if_modified_since(old.modified.seconds);
            }
            _ => {}
        }
        Ok(request)
    }

    fn body(&self, cx: &Context<'_>) -> Result<Option<Vec<u8>>, Failure> {
        let text = match (&self.src, &self.body, &self.body_format) {
            (Some(_), Some(_), _) => {
                return Err(Failure::new("parameters are mutually exclusive: body|src"));
            }
            (Some(src), ..) if self.remote_src => {
                return Ok(Some(cx.host()?.read(&cx.path(src)?)?));
            }
            (Some(src), ..) => {
                return Ok(Some(cx.files.bytes(&cx.templar.find_file("files", src)?)?));
            }
            (None, None, _) => return Ok(None),
            (None, Some(Value::Str(text)), _) => text.to_string(),
            (None, Some(data), BodyFormat::Raw) if data.spelling().is_some() => data.to_string(),
            (None, Some(data), BodyFormat::Json)
                if data.spelling().is_some_and(|text| Value::from_json(text).is_ok()) =>
            {
                data.to_string()
            }
            (None, Some(fields), BodyFormat::Form) => form(fields),
            (None, Some(other), _) => JsonStyle::default().dump(other),
        };
        Ok(Some(from_text(&text)))
    }

    fn receive(
        &self,
        cx: &Context<'_>,
        mut response: Response,
        dest: Option<NodeFile>,
    ) -> Result<Map, Failure> {
        let status = response.http.status.as_u16();
        let mut values = headers(&response.http);
        let mut body = Vec::new();
        if let Some(mut file) = dest.filter(|_| self.status_code.contains(&status.into())) {
            if file.is(FileKind::Directory) {
                file.path = join(&file.path, &response.file_name());
            }
            file = NodeFile::inspect(cx, &file.path, NodeFile::WITH_CHECKSUM)?;
            if status != 304 {
                let scratch = response.save(cx, None)?;
                file.write(
                    cx,
                    &Content::of_remote(cx, &scratch.path)?,
                    &self.permissions.clone().into(),
                )?;
            }
            if self.return_content {
                body = cx.host()?.read(&file.path)?;
            }
            values.extend(file.values().with("path", &file.path));
        } else {
            let read = response.http.by_ref().take(LONGEST_CONTENT + 1).read_to_end(&mut body);
            read.map_err(|error| Failure::new(format!("the response was cut short: {error}")))?;
            if body.len() as u64 > LONGEST_CONTENT {
                return Err(Failure::new(
                    "the response is larger than 64 MiB; save it with `dest`",
                ));
            }
        }
        let content = String::from_utf8_lossy(&body);
        let kind = response.http.header("content-type").and_then(|kind| kind.split(';').next());
        if kind.is_some_and(|kind| kind.trim().ends_with("json") || kind == "text/javascript") {
            values.extend(Value::from_json(&content).ok().map(|json| ("json".into(), json)));
        }
        let url = if response.redirected { response.http.url.as_str() } else { &self.url };
        values.extend(map! {
            "status" => status,
            "url" => url,
            "msg" => response.message(),
            "redirected" => response.redirected,
            "content" => &*content,
        });
        Ok(values)
    }
}

/// Each header under its name in snake case, and the cookies. A header is left out if its name
/// means something to the engine, so that a server cannot fail a task or set a fact.
fn headers(response: &refit_http::Response) -> Map {
    let mut values = Map::new();
    for name in response.headers.keys() {
        let key = name.as_str().replace('-', "_");
        if !key.trim_start_matches('_').starts_with("ansible_")
            && !["changed", "failed", "skipped", "unreachable", "rc", "json"]
                .contains(&key.as_str())
        {
            values.set(key, response.header_values(name.as_str()).collect::<Vec<_>>().join(", "));
        }
    }
    if response.status.is_success() {
        let cookies: Vec<_> = response
            .header_values("set-cookie")
            .filter_map(|cookie| cookie.split(';').next())
            .collect();
        values.set(
            "cookies",
            cookies.iter().filter_map(|cookie| cookie.split_once('=')).collect::<Map>(),
        );
        values.set("cookies_string", cookies.join("; "));
    }
    values
}

/// From a dict or a list of pairs. A list of values repeats its name.
fn form(fields: &Value) -> String {
    let of_map = fields.as_map().into_iter().flat_map(|map| map.iter());
    let of_list = fields.as_list().unwrap_or_default().iter();
    let of_list = of_list.filter_map(|pair| pair.as_list()?.first().zip(pair.as_list()?.get(1)));
    let mut form = url::form_urlencoded::Serializer::new(String::new());
    for (name, values) in of_map.chain(of_list) {
        form.extend_pairs(
            values.one_or_many().iter().map(|value| (name.to_string(), value.to_string())),
        );
    }
    form.finish()
}
