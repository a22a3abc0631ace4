//! `--notify-url`: posts the outcome.

use std::thread;
use std::time::Duration;

use refit_event::Sink;
use refit_http::{Body, Client, Method, Request, Settings, take_login};
use refit_value::source::Diagnostic;
use url::Url;

const TIMEOUT: Duration = Duration::from_secs(10);
/// The waits before the second and third attempts.
const PAUSES: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(2)];
/// Shorter parts of a URL are words such as `services`, which must not be masked everywhere.
const SHORTEST_TOKEN: usize = 16;

pub struct Webhook {
    url: Url,
}

impl Webhook {
    /// Whoever knows a webhook's URL can use it, so the sink learns it as a secret.
    pub fn new(text: &str, sink: &dyn Sink) -> Result<Self, Diagnostic> {
        sink.learn_secret(text);
        let url = Url::parse(text)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or_else(|| Diagnostic::invalid("--notify-url is not an http or https URL"))?;
        let (_, password) = take_login(&mut url.clone()).unwrap_or_default();
        sink.learn_secret(&password);
        let parts = [url.path(), url.query().unwrap_or(""), url.username()];
        let tokens = parts.into_iter().flat_map(|part| part.split(['/', '&', '=']));
        tokens.filter(|it| it.len() >= SHORTEST_TOKEN).for_each(|it| sink.learn_secret(it));
        Ok(Self { url })
    }

    pub fn post(&self, body: &serde_json::Value) -> Result<(), Diagnostic> {
        // A redirect would turn the POST into a GET, and pass for a delivery.
        let (settings, body) = (Settings::of_jump_host(TIMEOUT), body.to_string());
        let mut pauses = PAUSES.into_iter();
        loop {
            let client = Client::new(settings.clone().within(TIMEOUT));
            let mut request = Request::new(Method::POST, self.url.clone())
                .carrying("application/json", Body::Bytes(body.as_bytes()));
            let (fault, may_pass) = match client.send(&mut request).map(|answer| answer.status) {
                Ok(status) if status.is_success() => return Ok(()),
                Ok(status) => {
                    (format!("it answered {status}"), status.is_server_error() || status == 429)
                }
                Err(error) => (error.fault.to_string(), true),
            };
            let Some(pause) = pauses.next().filter(|_| may_pass) else {
                let host = self.url.host_str().unwrap_or_default();
                let fault = format!("--notify-url: cannot notify {host}: {fault}");
                return Err(Diagnostic::invalid(fault));
            };
            thread::sleep(pause);
        }
    }
}
