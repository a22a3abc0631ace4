//! Tests of paths on the jump host, of vaults, and of URLs.

use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::Result;
use crate::call::Call;
use crate::object::Object;
use crate::plugins::Table;
use crate::python::url::Url;

pub const TESTS: Table = &[
    ("directory", |call| path_is(call, Path::is_dir)),
    ("is_dir", |call| path_is(call, Path::is_dir)),
    ("file", |call| path_is(call, Path::is_file)),
    ("is_file", |call| path_is(call, Path::is_file)),
    ("link", |call| path_is(call, Path::is_symlink)),
    ("is_link", |call| path_is(call, Path::is_symlink)),
    ("abs", is_absolute),
    ("is_abs", is_absolute),
    ("mount", |call| path_is(call, is_mount)),
    ("is_mount", |call| path_is(call, is_mount)),
    ("exists", |call| path_is(call, Path::exists)),
    ("link_exists", |call| path_is(call, |path| path.symlink_metadata().is_ok())),
    ("same_file", same_file),
    ("is_same_file", same_file),
    ("vaulted_file", |call| path_is(call, is_vaulted)),
    ("vault_encrypted", |call| {
        let value = call.only()?.raw()?;
        let is_sealed = value.vault_text().is_some();
        Ok((is_sealed || matches!(value.defined()?, Object::Str(text) if text.is_decrypted()))
            .into())
    }),
    ("uri", |call| is_uri(call, |_| true)),
    ("url", |call| is_uri(call, |url| !url.netloc.is_empty() || url.scheme == "file")),
    ("urn", |call| is_uri(call, |url| url.scheme == "urn")),
];

fn path_is(call: Call<'_>, holds: fn(&Path) -> bool) -> Result<Object> {
    let (cx, path) = (call.cx, call.only()?.text()?);
    cx.step().tested_path(&path);
    Ok(holds(Path::new(path.as_str())).into())
}

fn is_absolute(call: Call<'_>) -> Result<Object> {
    Ok(Path::new(call.only()?.text()?.as_str()).is_absolute().into())
}

fn is_vaulted(path: &Path) -> bool {
    let mut start = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(64).read_to_end(&mut start));
    read.is_ok() && refit_config::vault::is_encrypted(&start)
}

fn is_mount(path: &Path) -> bool {
    let (Ok(own), Ok(parent)) = (path.symlink_metadata(), path.join("..").metadata()) else {
        return false;
    };
    own.is_dir() && (own.dev() != parent.dev() || own.ino() == parent.ino())
}

fn same_file(call: Call<'_>) -> Result<Object> {
    let [first, second] = call.bind(["f1", "f2"])?.map(|path| -> Result<_> {
        let (cx, path) = (path.cx, path.text()?);
        cx.step().tested_path(&path);
        let found = std::fs::metadata(&*path).map_err(|why| invalid!("{path}: {why}"))?;
        Ok((found.dev(), found.ino()))
    });
    Ok((first? == second?).into())
}

fn is_uri(call: Call<'_>, holds: fn(&Url<'_>) -> bool) -> Result<Object> {
    let [text, schemes] = call.bind(["value", "schemes"])?;
    let text = text.string()?;
    let url = Url::split(&text);
    let is_allowed =
        !schemes.flag()? || schemes.raw()?.contains(schemes.cx, &url.scheme.as_str().into())?;
    Ok((is_allowed && holds(&url)).into())
}
