//! `~` and `$VAR` as the target account sees them.

use super::{Host, HostError};

impl dyn Host + '_ {
    /// Expands variables, then `~`, as Ansible does for a path parameter. Only `~other` costs a round trip.
    pub fn expand_path(&self, path: &str) -> Result<String, HostError> {
        if !path.contains(['$', '~']) {
            return Ok(path.to_owned());
        }
        let session = self.session()?;
        self.expand_home(&expand_variables(path, |name| session.env.get(name).map(String::as_str)))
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

/// Replaces `$NAME` and `${NAME}`, and leaves unknown ones as written.
pub fn expand_variables<'a>(text: &str, lookup: impl Fn(&str) -> Option<&'a str>) -> String {
    let mut expanded = String::with_capacity(text.len());
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('$') {
        expanded.push_str(before);
        let (name, tail) = after
            .strip_prefix('{')
            .and_then(|braced| braced.split_once('}'))
            .unwrap_or_else(|| {
                after.split_at(
                    after
                        .find(|c: char| !c.is_ascii_alphanumeric() && c != '_')
                        .unwrap_or(after.len()),
                )
            });
        if let Some(value) = lookup(name) {
            expanded.push_str(value);
            rest = tail;
        } else {
            expanded.push('$');
            rest = after;
        }
    }
    expanded + rest
}

#[cfg(test)]
mod tests {
    use super::expand_variables;

    #[test]
    fn known_variables_are_replaced_and_the_rest_kept() {
        let expanded =
            expand_variables("$A/${A}x $Ax ${B} $ ${A", |name| (name == "A").then_some("$A"));
        assert_eq!(expanded, "$A/$Ax $Ax ${B} $ ${A");
    }
}
