//! `refit roles`.

mod galaxy;
mod hub;
mod link;
mod local;
mod logins;

use flate2::Compression;
use flate2::write::GzEncoder;
use tar::{Builder, EntryType, Header};

use crate::support::Project;
use crate::support::project::Output;

fn project(requirements: &str) -> Project {
    Project::new()
        .file("ansible.cfg", "[defaults]\nroles_path = roles\ncollections_path = collections\n")
        .file("requirements.yml", requirements)
}

fn install(project: &Project, more: &[&str]) -> Output {
    project.refit(["roles", "install", "-r", "requirements.yml"].iter().chain(more))
}

fn forget_cache(project: &Project) {
    std::fs::remove_dir_all(project.home().join(".cache/refit")).unwrap();
}

/// A tar.gz of names and contents. Content that starts with `-> ` makes a link.
fn archive(entries: &[(&str, &str)]) -> Vec<u8> {
    let mut builder = Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    for (name, content) in entries {
        let mut header = Header::new_gnu();
        // `set_path` would refuse the names that some tests need.
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        let mut content = *content;
        if let Some(target) = content.strip_prefix("-> ") {
            header.set_entry_type(EntryType::Symlink);
            header.set_link_name(target).unwrap();
            content = "";
        }
        header.set_mode(0o644);
        header.set_size(content.len() as u64);
        header.set_cksum();
        builder.append(&header, content.as_bytes()).unwrap();
    }
    builder.into_inner().unwrap().finish().unwrap()
}
