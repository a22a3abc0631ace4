use refit_host::{Inspect, Request};
use refit_module::{Context, Failure, Params};

/// Where a command runs, and the files that make it needless.
#[derive(Params)]
pub struct Guards {
    /// The folder to run in.
    chdir: Option<String>,
    /// Do not run if a file matches this pattern.
    creates: Option<String>,
    /// Do not run unless a file matches this pattern.
    removes: Option<String>,
}

impl Guards {
    pub fn folder(&self, cx: &Context<'_>) -> Result<Option<String>, Failure> {
        given(self.chdir.as_deref()).map(|folder| cx.path(folder)).transpose()
    }

    /// Whether check mode can tell if the command would run.
    pub fn can_foresee(&self) -> bool {
        given(self.creates.as_deref()).or(given(self.removes.as_deref())).is_some()
    }

    /// The pattern that makes the command needless, with "exists" or "does not exist".
    pub fn objection(&self, cx: &Context<'_>) -> Result<Option<(String, &'static str)>, Failure> {
        // A command that is still running may have made the file itself.
        if cx.journal.resumes_command() {
            return Ok(None);
        }
        let guards = [(&self.creates, true, "exists"), (&self.removes, false, "does not exist")];
        for (pattern, objects_if_found, state) in guards {
            let Some(pattern) = given(pattern.as_deref()) else { continue };
            let pattern = cx.path(pattern)?;
            if self.finds(cx, &pattern)? == objects_if_found {
                return Ok(Some((pattern, state)));
            }
        }
        Ok(None)
    }

    fn finds(&self, cx: &Context<'_>, pattern: &str) -> Result<bool, Failure> {
        let Some(folder) = self.folder(cx)? else {
            return Ok(!cx.host()?.glob(pattern)?.is_empty());
        };
        let base = if pattern.starts_with('/') {
            String::new()
        } else {
            glob::Pattern::escape(&folder) + "/"
        };
        let inspect = Request::Inspect {
            path: folder.clone(),
            how: Inspect { follow: true, checksum: None },
        };
        let [found, matches] =
            cx.host()?.ask([inspect, Request::Glob { pattern: base + pattern }])?;
        found.metadata()?.ok_or_else(|| cannot_enter(&folder, "No such file or directory"))?;
        Ok(!matches.paths()?.is_empty())
    }
}

pub fn cannot_enter(folder: &str, reason: &str) -> Failure {
    Failure::new(format!("Unable to change directory before execution: {folder}: {reason}"))
}

pub fn given(text: Option<&str>) -> Option<&str> {
    text.filter(|text| !text.is_empty())
}
