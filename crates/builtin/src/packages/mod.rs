//! Modules for packages and their repositories. They decide what a task needs and turn its
//! parameters into options. `package_manager` runs the programs.

mod apt;
mod apt_repository;
mod deb822_repository;
mod dnf;
mod dpkg_selections;
mod package;
mod package_facts;
mod rpm;
mod yum_repository;
mod zypper;
