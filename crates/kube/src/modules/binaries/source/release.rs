//! Plain binaries, laid out as the official downloads are, and read on the jump host.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use refit_event::Sink;
use refit_module::{Context, Failure, RunEnd, RunScoped};
use refit_value::Map;
use url::Url;

use crate::Version;
use crate::modules::images::{Access, Watcher};
use crate::registry::{Archive, Digest, Error, Member, Verified};

pub fn binary_path(version: Version, architecture: &str, name: &str) -> String {
    format!("{}/bin/linux/{architecture}/{name}", version.tag())
}

pub enum Release {
    Folder(PathBuf),
    Bundle(Archive),
    Web(Url, Box<Access>),
}

/// A run downloads each file once, however many nodes need it.
#[derive(Default)]
struct Downloads(Mutex<HashMap<Url, Member>>);

impl RunScoped for Downloads {
    fn finish(&self, _: &RunEnd<'_>, _: &dyn Sink) {
        self.0.lock().clear();
    }
}

impl Release {
    pub fn bundle(path: &Path) -> Result<Self, Failure> {
        Ok(Self::Bundle(Archive::open(path)?))
    }

    /// A folder or a URL. `access` is as for `image_push`.
    pub fn at(cx: &Context<'_>, place: &str, access: Map) -> Result<Self, Failure> {
        if !place.contains("://") {
            return Ok(Self::Folder(place.into()));
        }
        Watcher::of(cx).hide_password_in(place);
        match Url::parse(&format!("{}/", place.trim_end_matches('/'))) {
            Ok(url) if matches!(url.scheme(), "http" | "https") => {
                Ok(Self::Web(url, Box::new(Access::from_settings(access)?)))
            }
            _ => {
                Err(Failure::new(format!("'{place}' is neither a folder nor an HTTP or HTTPS URL")))
            }
        }
    }

    /// A web server cannot be listed, so it offers only its newest patch.
    pub fn versions(&self, cx: &Context<'_>, series: &str) -> Result<Vec<Version>, Failure> {
        let names: BTreeSet<String> = match self {
            Self::Folder(folder) => {
                let entries = fs::read_dir(folder).map_err(|error| Error::file(folder, error))?;
                entries
                    .flatten()
                    .map(|entry| entry.file_name().to_string_lossy().into_owned())
                    .collect()
            }
            Self::Bundle(archive) => archive
                .member_names()
                .filter_map(|name| name.split('/').next())
                .map(str::to_owned)
                .collect(),
            Self::Web(..) => match self.text(cx, &format!("stable-{series}.txt")) {
                Err(Error::NotFound { .. }) => BTreeSet::new(),
                text => BTreeSet::from([text?]),
            },
        };
        Ok(names.iter().filter_map(|name| name.parse().ok()).collect())
    }

    pub fn checksum(&self, cx: &Context<'_>, path: &str) -> Result<Digest, Failure> {
        self.checksum_in(cx, &format!("{path}.sha256"))
    }

    pub fn checksum_in(&self, cx: &Context<'_>, file: &str) -> Result<Digest, Failure> {
        Digest::from_checksum(&self.text(cx, file)?)
            .map_err(|error| Failure::new(format!("{file}: {error}")))
    }

    /// The size, and a reader that fails before its end if the checksum is wrong.
    pub fn open(
        &self,
        cx: &Context<'_>,
        path: &str,
        checksum: &Digest,
    ) -> Result<(u64, Verified<Member>), Failure> {
        let member = self.member(cx, path)?;
        let size = member.size();
        Ok((size, Verified::new(member, checksum, size)))
    }

    fn text(&self, cx: &Context<'_>, path: &str) -> Result<String, Error> {
        let mut text = String::new();
        let read = self.member(cx, path)?.take(1024).read_to_string(&mut text);
        read.map(|_| text).map_err(|error| Error::file(Path::new(path), error))
    }

    fn member(&self, cx: &Context<'_>, path: &str) -> Result<Member, Error> {
        match self {
            Self::Folder(folder) => {
                let file = folder.join(path);
                File::open(&file).and_then(Member::whole).map_err(|error| Error::file(&file, error))
            }
            Self::Bundle(archive) => archive.member(path),
            Self::Web(base, access) => {
                let url = base.join(path).map_err(|error| Error::file(Path::new(path), error))?;
                let downloads = cx.run_state::<Downloads>();
                let mut downloads = downloads.0.lock();
                if let Some(member) = downloads.get(&url) {
                    return Ok(member.clone());
                }
                let member = download(cx, access, &url)?;
                downloads.insert(url, member.clone());
                Ok(member)
            }
        }
    }
}

fn download(cx: &Context<'_>, access: &Access, url: &Url) -> Result<Member, Error> {
    let watcher = Watcher::of(cx);
    let client =
        access.client(&watcher, HashMap::new()).map_err(|failure| Error::Setup(failure.message))?;
    let local =
        |error: io::Error| Error::from_io(error, |error| Error::file(&std::env::temp_dir(), error));
    access.retry(&watcher).run(|| {
        let mut file = tempfile::tempfile().map_err(local)?;
        io::copy(&mut client.download(url)?, &mut file).map_err(local)?;
        Member::whole(file).map_err(local)
    })
}
