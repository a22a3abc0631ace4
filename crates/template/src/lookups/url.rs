//! The `url` lookup, which fetches from the jump host.

use std::time::Duration;

use base64::Engine;
use refit_value::{Value, bytes};
use ureq::tls::Certificate;

use super::each_term;
use crate::Consulted;
use crate::Result;
use crate::call::{Argument, Call};
use crate::object::Object;
use crate::plugins::Table;
use crate::python::strings::lines;

pub const LOOKUPS: Table = &[("url", fetch)];

const MAX_BODY_BYTES: u64 = 128 << 20;

fn fetch(mut call: Call<'_>) -> Result<Object> {
    call.cx.mark_volatile();
    call.cx.step().consulted(Consulted::Lookup("url"));
    let (client, headers) = (client(&mut call)?, headers(&mut call)?);
    let split_lines = call.option("split_lines").flag_or(true)?;
    // Nothing is cached, and credentials always go with the first request.
    _ = ["force", "force_basic_auth"].map(|name| call.option(name));
    each_term(call, |url| {
        let request = headers
            .iter()
            .fold(client.get(url), |request, (name, value)| request.header(name, value));
        let body = (request.call())
            .and_then(|response| {
                response.into_body().into_with_config().limit(MAX_BODY_BYTES).read_to_vec()
            })
            .map_err(|why| invalid!("cannot fetch {url}: {why}"))?;
        let text = bytes::to_text(&body);
        let parts = if split_lines { lines(&text, false) } else { vec![text.as_str()] };
        Ok(parts.into_iter().map(Object::from).collect::<Vec<_>>())
    })
}

fn client(call: &mut Call<'_>) -> Result<ureq::Agent> {
    let tls = refit_http::trusting(&authorities(&call.option("ca_path"))?)
        .disable_verification(!call.option("validate_certs").flag_or(true)?);
    let timeout =
        Some(Duration::from_secs(call.option("timeout").count_or(10)?.min(1 << 20) as u64));
    let uses_proxy = call.option("use_proxy").flag_or(true)?;
    let follows = !matches!(
        call.option("follow_redirects").string_or("all")?.as_str(),
        "none" | "no" | "False"
    );
    let config = ureq::Agent::config_builder()
        .tls_config(tls.build())
        .proxy(ureq::Proxy::try_from_env().filter(|_| uses_proxy))
        .user_agent(call.option("http_agent").string_or("ansible-httpget")?.as_str())
        .max_redirects(if follows { 10 } else { 0 })
        .timeout_connect(timeout)
        .timeout_recv_response(timeout)
        .timeout_recv_body(timeout.map(|timeout| timeout * 30));
    Ok(config.build().into())
}

fn authorities(path: &Argument<'_>) -> Result<Vec<Certificate<'static>>> {
    let Some(path) = path.optional().map(Argument::text).transpose()? else {
        return Ok(refit_http::system_authorities());
    };
    let pem = std::fs::read(&*path).map_err(|why| invalid!("cannot read {path}: {why}"))?;
    Ok(refit_http::certificates(&pem))
}

fn headers(call: &mut Call<'_>) -> Result<Vec<(String, String)>> {
    let given = call.option("headers").optional().map_or(Ok(Value::Null), Argument::value)?;
    let given = given.as_map().into_iter().flat_map(|map| map.iter());
    let mut headers: Vec<_> =
        given.map(|(name, value)| (name.to_string(), value.to_string())).collect();
    let (user, password) =
        (call.option("username").string_or("")?, call.option("password").string_or("")?);
    if !user.is_empty() {
        call.cx.services().learn_secret(&password);
        let token = base64::engine::general_purpose::STANDARD.encode(format!("{user}:{password}"));
        headers.push(("Authorization".into(), format!("Basic {token}")));
    }
    Ok(headers)
}
