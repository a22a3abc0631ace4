//! Modules for a node's facts, services, accounts and kernel.

pub(super) mod absence;
mod authorized_key;
mod cron;
mod crontab;
pub(super) mod facts;
mod gather_facts;
mod getent;
mod group;
mod hostname;
mod modprobe;
mod mount;
mod reboot;
mod service;
mod service_facts;
mod setup;
mod sysctl;
mod systemd;
pub(super) mod tools;
mod user;
mod wait_for_connection;
