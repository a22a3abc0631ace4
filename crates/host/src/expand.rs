//! `~` as the target account sees it.

use super::{Host, HostError};

impl dyn Host + '_ {
    /// Only `~other` costs a round trip.
    pub fn expand_home(&self, path: &str) -> Result<String, HostError> {
        let Some(rest) = path.strip_prefix('~') else { return Ok(path.to_owned()) };
        let (user, tail) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let session = self.session()?;
        let home = if user.is_empty() {
            Some(session.env.get("HOME").unwrap_or(&session.home).clone())
        } else if user == session.user {
            Some(session.home.clone())
        } else {
            self.account(user)?.map(|account| account.home)
        };
        let Some(home) = home else { return Ok(path.to_owned()) };
        let expanded = format!("{}{tail}", home.trim_end_matches('/'));
        Ok(if expanded.is_empty() { "/".to_owned() } else { expanded })
    }
}
