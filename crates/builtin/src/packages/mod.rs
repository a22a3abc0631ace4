//! Modules for packages and their repositories. They drive the node's own package manager.

mod apt;
mod apt_repository;
mod deb822_repository;
mod dnf;
mod dpkg_selections;
mod lock;
mod package;
mod package_facts;
mod rpm;
mod yum_repository;
mod zypper;

pub use self::lock::when_unlocked;
