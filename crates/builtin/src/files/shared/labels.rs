//! A file's SELinux context and `chattr` flags.

use refit_host::Command;
use refit_module::{Context, Failure, Params};

use super::Changes;
use super::path::as_operand;

#[derive(Params, Clone, Default, PartialEq, Eq)]
pub struct Labels {
    /// The user of the SELinux context. `_default` takes it from the policy.
    seuser: Option<String>,
    /// The role of the SELinux context.
    serole: Option<String>,
    /// The type of the SELinux context.
    setype: Option<String>,
    /// The level of the SELinux context.
    selevel: Option<String>,
    /// Flags as `chattr` takes them, such as `+i`.
    #[param(alias = "attr")]
    attributes: Option<String>,
}

impl Labels {
    /// Says if that changed anything.
    pub fn enforce(
        &self,
        cx: &Context<'_>,
        path: &str,
        changes: &mut Changes,
    ) -> Result<bool, Failure> {
        let path = as_operand(path);
        let relabelled = self.enforce_context(cx, &path, changes)?;
        Ok(self.enforce_flags(cx, &path, changes)? || relabelled)
    }

    /// As in Ansible, a context means nothing on a node without SELinux.
    fn enforce_context(
        &self,
        cx: &Context<'_>,
        path: &str,
        changes: &mut Changes,
    ) -> Result<bool, Failure> {
        let parts = [&self.seuser, &self.serole, &self.setype, &self.selevel].map(Option::as_deref);
        if parts == [None; 4] || cx.host()?.stat("/sys/fs/selinux/enforce")?.is_none() {
            return Ok(false);
        }
        let ask = |argv: &[&str]| -> Result<String, Failure> {
            let ran = cx.query(Command::new(argv.iter().copied()))?;
            Ok(ran.or_fail("cannot read the SELinux context")?.stdout.trim().to_owned())
        };
        let current = ask(&["stat", "-c", "%C", path])?;
        let uses_policy = parts.contains(&Some("_default"));
        let policy =
            if uses_policy { ask(&["matchpathcon", "-n", path])? } else { current.clone() };
        let known = current.splitn(4, ':').zip(policy.splitn(4, ':'));
        let wanted = parts.into_iter().zip(known).map(|(part, (current, policy))| match part {
            Some("_default") => policy,
            part => part.unwrap_or(current),
        });
        let wanted = wanted.collect::<Vec<_>>().join(":");
        if wanted != current {
            let command = Command::new(["chcon", "-h", "--", &wanted, path]);
            cx.change(|| cx.run(command)?.or_fail("invalid selinux context"))?;
            let [before, after] = [&current, &wanted].map(|it| it.splitn(4, ':').collect());
            changes.add("secontext", before, after);
        }
        Ok(wanted != current)
    }

    fn enforce_flags(
        &self,
        cx: &Context<'_>,
        path: &str,
        changes: &mut Changes,
    ) -> Result<bool, Failure> {
        let Some(wanted) = &self.attributes else { return Ok(false) };
        let flags = wanted.trim_start_matches(['+', '-', '=']);
        if !flags.chars().all(|flag| flag.is_ascii_alphabetic()) {
            return Err(Failure::new(format!("attributes must be flags of chattr, got: {wanted}")));
        }
        let listed = cx.query(Command::new(["lsattr", "-d", path]))?.or_fail("lsattr failed")?;
        let current = listed.stdout.split(' ').next().unwrap_or_default().replace('-', "");
        let has_all = flags.chars().all(|flag| current.contains(flag));
        let (operator, is_met) = match wanted.chars().next() {
            Some('+') => ('+', has_all),
            Some('-') => ('-', !flags.chars().any(|flag| current.contains(flag))),
            // The file system decides whether a file has extents.
            _ => ('=', has_all && current.chars().all(|flag| flag == 'e' || flags.contains(flag))),
        };
        if !is_met {
            let command = Command::new(["chattr", &format!("{operator}{flags}"), path]);
            cx.change(|| cx.run(command)?.or_fail("chattr failed"))?;
            changes.add("attributes", current.into(), format!("{operator}{flags}").into());
        }
        Ok(!is_met)
    }
}
