//! `~` and `$VAR` as the target account sees them.

use super::{Host, HostError};
use crate::config::expand_variables;

impl dyn Host + '_ {
    /// Expands variables, then `~`, as Ansible does for a path parameter. Only `~other` costs a round trip.
    pub fn expand_path(&self, path: &str) -> Result<String, HostError> {
        if !path.contains(['$', '~']) {
            return Ok(path.to_owned());
        }
        let session = self.session()?;
        self.expand_home(&expand_variables(path, |name| session.env.get(name).cloned()))
    }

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
