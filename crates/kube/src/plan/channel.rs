//! Asks a release channel for its version, from the jump host.

use std::time::Duration;

use ureq::http::StatusCode;
use url::Url;

const TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Debug, thiserror::Error)]
pub enum ChannelError {
    #[error("the channel cannot be reached: {0}")]
    Unreachable(#[from] ureq::Error),
    #[error("the channel answers {0}, and not 302 with a version at the end of its Location")]
    NoVersion(StatusCode),
}

pub fn version_of(channel: &Url) -> Result<String, ChannelError> {
    let response = refit_http::plain_client(TIMEOUT).get(channel.as_str()).call()?;
    let location = response.headers().get("location").and_then(|value| value.to_str().ok());
    let named = match response.status() {
        StatusCode::FOUND => location.and_then(|location| channel.join(location).ok()),
        status => status.is_success().then(|| channel.clone()),
    };
    named.as_ref().and_then(last_element).ok_or(ChannelError::NoVersion(response.status()))
}

fn last_element(url: &Url) -> Option<String> {
    let element = url.path_segments()?.rfind(|element| !element.is_empty())?;
    Some(percent_encoding::percent_decode_str(element).decode_utf8_lossy().into_owned())
}
