//! Reads, replaces and edits the files of `refit vault`, so that none is ever half written.

use std::fs;
use std::io::{self, IsTerminal, Read};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;
use std::process::Command;

use refit_config::AtomicFile;
use refit_value::source::Diagnostic;
use refit_value::source::bounded::{self, MAX_DATA_BYTES};

use crate::plain;

pub const STANDARD_STREAM: &str = "-";
const PRIVATE_FOLDER: u32 = 0o700;

fn failed(verb: &str, path: &Path) -> impl Fn(io::Error) -> Diagnostic {
    move |error| Diagnostic::invalid(format!("cannot {verb} {}: {error}", path.display()))
}

pub fn read(path: &Path) -> Result<Vec<u8>, Diagnostic> {
    if path != Path::new(STANDARD_STREAM) {
        return bounded::read(path, MAX_DATA_BYTES).map_err(failed("read", path));
    }
    if io::stdin().is_terminal() {
        plain::note("Reading standard input; end it with Ctrl-D.");
    }
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes).map_err(failed("read", path))?;
    Ok(bytes)
}

pub fn write(path: &Path, content: &[u8]) -> Result<(), Diagnostic> {
    if path == Path::new(STANDARD_STREAM) {
        return plain::print(content);
    }
    replace(path, content).map_err(failed("write", path))
}

/// Follows links, and keeps the mode and owner. A new file is private.
fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    let old = path.metadata().ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return fs::write(path, content);
    }
    let target = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let new = AtomicFile::with_content(&target, 0o600, content)?;
    if let Some(old) = old {
        // Only root can give a file away; anyone else becomes its owner, as with an editor.
        let _ = fchown(new.file(), Some(old.uid()), Some(old.gid()));
        new.file().set_permissions(old.permissions())?;
    }
    new.commit()
}

pub fn create_folder_of(path: &Path) -> Result<(), Diagnostic> {
    let folder = path.parent().unwrap_or(Path::new(""));
    fs::create_dir_all(folder).map_err(failed("create", folder))
}

/// Gives what the user makes of `content`. The copy, and the editor's backups of it, are in a
/// private folder that is then removed.
pub fn edit(path: &Path, content: &[u8], editor: &str) -> Result<Vec<u8>, Diagnostic> {
    let failed = failed("edit", path);
    let private = fs::Permissions::from_mode(PRIVATE_FOLDER);
    let folder = tempfile::Builder::new().permissions(private).tempdir().map_err(&failed)?;
    let copy = folder.path().join(path.file_name().unwrap_or("vault".as_ref()));
    fs::write(&copy, content).map_err(&failed)?;
    let words = shlex::split(editor).unwrap_or_default();
    let status = match words.split_first() {
        Some((program, arguments)) => Command::new(program).args(arguments).arg(&copy).status(),
        None => Err(io::Error::other("it is not a command")),
    };
    match status {
        Ok(status) if status.success() => fs::read(&copy).map_err(&failed),
        Ok(status) => Err(failed(io::Error::other(format!("`{editor}` failed ({status})")))),
        Err(error) => Err(failed(io::Error::other(format!("`{editor}` does not run: {error}")))
            .help("name an editor in EDITOR")),
    }
}
