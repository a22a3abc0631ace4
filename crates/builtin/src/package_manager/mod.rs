//! How apt, dnf and zypper are called, and how their output is read.
//!
//! [`PackageManager`] does what all three can do on a node: refresh, upgrade, hold. A [`View`]
//! downloads and installs through a private copy of the node's sources. Both follow a `Driver`,
//! which each of `apt`, `dnf` and `zypper` fills in. Those files also have the transactions that
//! Ansible's module of the same name needs, and `dpkg` and `rpm` read the package databases.
//!
//! A manager's commands go through a `Runner`, which sets the environment and waits for the lock.
//! One that fails becomes a [`PackageError`], whose [`Fault`] says why.

pub(crate) mod apt;
pub(crate) mod dnf;
pub(crate) mod dpkg;
mod driver;
mod error;
mod manager;
mod package;
pub(crate) mod rpm;
mod runner;
mod sources;
mod view;
pub(crate) mod zypper;

pub use error::{Fault, PackageError};
pub use manager::{ManagerKind, PackageManager, system_manager};
pub use package::Package;
pub(crate) use runner::Runner;
pub use runner::open_scratch;
pub use sources::{NewRepository, Repository, SourceEntry, SourceFile};
pub use view::View;
