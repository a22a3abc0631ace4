//! Modules for a node's facts, services, accounts and kernel.

mod authorized_key;
mod cron;
pub(super) mod facts;
mod getent;
mod group;
mod hostname;
mod modprobe;
mod mount;
pub(super) mod reboot;
mod service;
mod service_facts;
mod setup;
mod sysctl;
mod systemd;
pub(super) mod tools;
mod user;
mod wait_for_connection;

use super::Definition;

pub const MODULES: &[Definition] = &[
    Definition::of::<authorized_key::AuthorizedKey>(),
    Definition::of::<cron::Cron>(),
    Definition::of::<getent::Getent>(),
    Definition::of::<group::Group>(),
    Definition::of::<hostname::Hostname>(),
    Definition::of::<modprobe::Modprobe>(),
    Definition::of::<mount::Mount>(),
    Definition::of::<reboot::Reboot>(),
    Definition::of::<service::Service>(),
    Definition::of::<service_facts::ServiceFacts>(),
    Definition::of::<setup::Setup>(),
    Definition::of::<sysctl::Sysctl>(),
    Definition::of::<systemd::Systemd>(),
    Definition::of::<user::User>(),
    Definition::of::<wait_for_connection::WaitForConnection>(),
];
