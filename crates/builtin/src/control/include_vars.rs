use std::path::{Path, PathBuf};

use refit_config::vault::Files;
use refit_module::{
    Choice, Context, Effect, Failure, HIDES_RESULT, Module, ModuleResult, Outcome, Params, Traits,
};
use refit_template::regex;
use refit_value::map;
use refit_value::{Map, Value};

/// Reads variables from a file, or from the files of a folder.
#[derive(Params)]
pub struct IncludeVars {
    /// The file, looked for in `vars/` first.
    #[param(alias = "_raw_params")]
    file: Option<String>,
    /// The folder, whose files are read in the order of their names.
    dir: Option<String>,
    /// Put all the variables under this one name.
    name: Option<String>,
    /// How many levels of the folder to read; 0 for all.
    #[param(default = 0)]
    depth: usize,
    /// Read only files whose name matches this regular expression.
    files_matching: Option<String>,
    /// Leave out files whose name ends with a match of any of these.
    ignore_files: Vec<String>,
    /// The extensions of variable files.
    #[param(default = "json,yaml,yml")]
    extensions: Vec<String>,
    /// Leave out files with other extensions, rather than fail.
    ignore_unknown_extensions: bool,
    /// Whether dicts replace earlier ones of the same name, or are merged into them.
    hash_behaviour: Option<HashBehaviour>,
}

#[derive(Choice, PartialEq)]
enum HashBehaviour {
    Replace,
    Merge,
}

refit_module::register!(IncludeVars);

impl Module for IncludeVars {
    const NAMES: &[&str] = &["ansible.builtin.include_vars"];
    const TRAITS: Traits = Traits::COMPUTING;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        // Ansible gives the reason as `message`.
        self.include(cx).map_err(|failure| {
            let message = failure.message.clone();
            failure.with("message", message)
        })
    }
}

impl IncludeVars {
    fn include(&self, cx: &Context<'_>) -> ModuleResult {
        let locate = |name: &str| {
            cx.templar
                .find_file("vars", name.trim_end())
                .map_err(|error| Failure::new(error.to_string()))
        };
        let paths = match (&self.file, &self.dir) {
            (Some(file), None) => vec![locate(file)?],
            (None, Some(dir)) => self.files_below(&locate(dir)?, &[])?,
            (None, None) => return Err(Failure::new("Could not find file: give `file` or `dir`")),
            _ => return Err(Failure::new("give exactly one of `file` and `dir`")),
        };
        let mut variables = Map::new();
        for path in &paths {
            variables.update(&cx.files.variables(path)?);
        }
        if let Some(name) = &self.name {
            variables = map! { name => variables };
        }
        if self.hash_behaviour == Some(HashBehaviour::Merge) {
            variables = over_current_values(&variables, cx)?;
        }
        let is_secret = paths.iter().any(|path| Files::is_encrypted(path));
        Ok(Outcome::unchanged()
            .with_some(HIDES_RESULT, is_secret.then_some(true))
            .with("ansible_included_var_files", paths)
            .with_effect(Effect::IncludeVariables(variables.into())))
    }

    /// The variable files of `folder`, then those of its subfolders. `above` holds the real paths
    /// of the folders that led here, so that links cannot lead in a circle.
    fn files_below(&self, folder: &Path, above: &[PathBuf]) -> Result<Vec<PathBuf>, Failure> {
        let unreadable =
            |error| Failure::new(format!("cannot read the folder {}: {error}", folder.display()));
        let real = folder.canonicalize().map_err(unreadable)?;
        if above.contains(&real) {
            return Ok(Vec::new());
        }
        let above = [above, &[real]].concat();
        let mut paths: Vec<_> =
            folder.read_dir().map_err(unreadable)?.flatten().map(|entry| entry.path()).collect();
        paths.sort();
        let (folders, files): (Vec<_>, Vec<_>) = paths.into_iter().partition(|path| path.is_dir());
        let mut found = Vec::new();
        for file in files {
            if self.wants(&file)? {
                found.push(file);
            }
        }
        for folder in folders.iter().filter(|_| above.len() != self.depth) {
            found.extend(self.files_below(folder, &above)?);
        }
        Ok(found)
    }

    fn wants(&self, file: &Path) -> Result<bool, Failure> {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let matches = |pattern: &str| {
            let found =
                regex::compile(pattern, regex::Flags::default()).and_then(|it| it.is_match(&name));
            found.map_err(|error| Failure::new(error.to_string()))
        };
        if self.files_matching.as_deref().map(matches).transpose()? == Some(false) {
            return Ok(false);
        }
        for pattern in &self.ignore_files {
            if matches(&format!("{pattern}$"))? {
                return Ok(false);
            }
        }
        let end = file.extension().unwrap_or_default();
        let known = self.extensions.iter().any(|known| end == known.as_str());
        if known || self.ignore_unknown_extensions {
            return Ok(known);
        }
        let (file, known) = (file.display(), self.extensions.join(", "));
        Err(Failure::new(format!("{file} does not have a valid extension: {known}")))
    }
}

fn over_current_values(variables: &Map, cx: &Context<'_>) -> Result<Map, Failure> {
    let mut merged = Map::new();
    for (name, _) in variables.named().filter(|(_, value)| value.as_map().is_some()) {
        merged.extend(cx.templar.variable(name)?.map(|current| (Value::from(name), current)));
    }
    merged.merge(variables);
    Ok(merged)
}
