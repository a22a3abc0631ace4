//! Basic authentication, from the task, the URL or `.netrc`.

use refit_http::{basic_authorization, take_login};
use refit_module::{Context, Failure};
use url::Url;

use super::Client;

pub struct Login {
    pub header: (String, String),
    /// Whether to send it before the server asks.
    pub at_once: bool,
}

impl Client {
    /// Takes any credentials out of `url`.
    pub(super) fn login(&self, cx: &Context<'_>, url: &mut Url) -> Result<Option<Login>, Failure> {
        let user = self.url_username.clone().filter(|user| !user.is_empty());
        let given = user.map(|user| (user, self.url_password.clone().unwrap_or_default()));
        let in_url = take_login(url).filter(|(user, _)| !user.is_empty());
        let (mut found, mut at_once) = (given.or(in_url), self.force_basic_auth);
        let has_header =
            self.headers.named().any(|(name, _)| name.eq_ignore_ascii_case("authorization"));
        if found.is_none() && self.use_netrc && !has_header {
            let path = cx.node_variable("NETRC")?.map_or_else(|| cx.path("~/.netrc"), Ok)?;
            let netrc = cx.host()?.read(&path).unwrap_or_default();
            found = in_netrc(&String::from_utf8_lossy(&netrc), url.host_str().unwrap_or_default());
            at_once = true;
        }
        Ok(found.map(|(user, password)| {
            cx.sink().learn_secret(&password);
            Login {
                header: ("Authorization".into(), basic_authorization(&user, &password)),
                at_once,
            }
        }))
    }
}

fn in_netrc(netrc: &str, host: &str) -> Option<(String, String)> {
    let words = shlex::split(netrc)?;
    let named = words.windows(2).position(|pair| pair == ["machine", host]).map(|at| at + 2);
    let start = named.or_else(|| Some(words.iter().position(|word| word == "default")? + 1))?;
    let entry = words[start..]
        .chunks_exact(2)
        .take_while(|pair| pair[0] != "machine" && pair[0] != "default");
    let value = |key: &str| entry.clone().find(|pair| pair[0] == key).map(|pair| pair[1].clone());
    Some((value("login")?, value("password")?))
}
