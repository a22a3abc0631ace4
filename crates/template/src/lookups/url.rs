//! The `url` lookup, which fetches from the jump host.

use std::time::Duration;

use refit_http::{Client, Method, Proxies, Redirects, Request, Settings, Trust};
use refit_value::{Value, bytes};

use super::each_term;
use crate::Consulted;
use crate::Result;
use crate::call::{Argument, Call};
use crate::object::Object;
use crate::plugins::Table;
use crate::python::strings::lines;

pub const LOOKUPS: Table = &[("url", fetch)];

const MAX_BODY_BYTES: u64 = 128 << 20;
/// A server that trickles its answer is given up on after this many times `timeout`.
const MAX_TIMEOUTS: u32 = 32;

fn fetch(mut call: Call<'_>) -> Result<Object> {
    call.cx.mark_volatile();
    call.cx.step().consulted(Consulted::Lookup("url"));
    let (settings, headers) = (settings(&mut call)?, headers(&mut call)?);
    let follows = !matches!(
        call.option("follow_redirects").string_or("all")?.as_str(),
        "none" | "no" | "False"
    );
    let split_lines = call.option("split_lines").flag_or(true)?;
    // Nothing is cached, and credentials always go with the first request.
    _ = ["force", "force_basic_auth"].map(|name| call.option(name));
    each_term(call, |url| {
        let client = Client::new(settings.clone().within(settings.idle_timeout * MAX_TIMEOUTS));
        let body = get(&client, url, &headers, follows)
            .map_err(|why| invalid!("cannot fetch {url}: {why}"))?;
        let text = bytes::to_text(&body);
        let parts = if split_lines { lines(&text, false) } else { vec![text.as_str()] };
        Ok(parts.into_iter().map(Object::from).collect::<Vec<_>>())
    })
}

fn get(
    client: &Client,
    url: &str,
    headers: &[(String, String)],
    follows: bool,
) -> std::result::Result<Vec<u8>, Box<dyn std::error::Error>> {
    let mut request = Request::new(Method::GET, url.parse()?);
    headers.iter().for_each(|(name, value)| request.set_header(name, value));
    let fault = |error: refit_http::Error| error.fault;
    let mut response = client.send(&mut request).map_err(fault)?;
    while follows && request.follow(&response, Redirects::Browser).map_err(fault)? {
        response = client.send(&mut request).map_err(fault)?;
    }
    match response.status.as_u16() {
        // A redirect that was not followed is a failure too, as in Ansible.
        status @ 300.. => Err(format!("http status: {status}").into()),
        _ => Ok(response.decompressed().read_all(MAX_BODY_BYTES)?),
    }
}

fn settings(call: &mut Call<'_>) -> Result<Settings> {
    let trust = trust(&call.option("ca_path"))?;
    let trust = trust.verifying(call.option("validate_certs").flag_or(true)?);
    let seconds = call.option("timeout").count_or(10)?.min(1 << 20) as u64;
    let uses_proxy = call.option("use_proxy").flag_or(true)?;
    let proxies = if uses_proxy { Proxies::from_environment() } else { Proxies::default() };
    Ok(Settings { trust, proxies, idle_timeout: Duration::from_secs(seconds), deadline: None })
}

fn trust(ca_path: &Argument<'_>) -> Result<Trust> {
    let Some(path) = ca_path.optional().map(Argument::text).transpose()? else {
        return Ok(Trust::system());
    };
    let pem = std::fs::read(&*path).map_err(|why| invalid!("cannot read {path}: {why}"))?;
    Ok(Trust::only(&pem))
}

fn headers(call: &mut Call<'_>) -> Result<Vec<(String, String)>> {
    let given = call.option("headers").optional().map_or(Ok(Value::Null), Argument::value)?;
    let given = given.as_map().into_iter().flat_map(|map| map.iter());
    let agent = call.option("http_agent").string_or("ansible-httpget")?.to_string();
    let mut headers = vec![("User-Agent".to_owned(), agent)];
    headers.extend(given.map(|(name, value)| (name.to_string(), value.to_string())));
    let (user, password) =
        (call.option("username").string_or("")?, call.option("password").string_or("")?);
    if !user.is_empty() {
        call.cx.services().learn_secret(&password);
        headers.push(("Authorization".into(), refit_http::basic_authorization(&user, &password)));
    }
    Ok(headers)
}
