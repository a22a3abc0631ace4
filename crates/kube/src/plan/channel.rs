//! Asks a release channel for its version, from the jump host.

use std::time::Duration;

use refit_http::{Client, Fault, Method, Request, Settings, StatusCode};
use url::Url;

const TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Debug, thiserror::Error)]
pub enum ChannelError {
    #[error("the channel cannot be reached: {0}")]
    Unreachable(#[from] Fault),
    #[error("the channel answers {0}, and not 302 with a version at the end of its Location")]
    NoVersion(StatusCode),
}

pub fn version_of(channel: &Url) -> Result<String, ChannelError> {
    let client = Client::new(Settings::of_jump_host(TIMEOUT).within(TIMEOUT));
    let response = client.send(&mut Request::new(Method::GET, channel.clone()));
    let response = response.map_err(|error| error.fault)?;
    let named = match response.status {
        StatusCode::FOUND => response.location().ok(),
        status => status.is_success().then(|| channel.clone()),
    };
    named.as_ref().and_then(last_element).ok_or(ChannelError::NoVersion(response.status))
}

fn last_element(url: &Url) -> Option<String> {
    let element = url.path_segments()?.rfind(|element| !element.is_empty())?;
    Some(percent_encoding::percent_decode_str(element).decode_utf8_lossy().into_owned())
}
