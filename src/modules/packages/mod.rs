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
use super::Definition;

pub const MODULES: &[Definition] = &[
    Definition::of::<apt::Apt>(),
    Definition::of::<apt_repository::AptRepository>(),
    Definition::of::<deb822_repository::Deb822Repository>(),
    Definition::of::<dnf::Dnf>(),
    Definition::of::<dpkg_selections::DpkgSelections>(),
    Definition::of::<package::Package>(),
    Definition::of::<package_facts::PackageFacts>(),
    Definition::of::<yum_repository::YumRepository>(),
    Definition::of::<zypper::Zypper>(),
];
