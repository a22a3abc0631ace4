//! Modules for a node's facts, services, accounts and kernel.

pub mod absence;
mod authorized_key;
mod cron;
mod crontab;
pub mod facts;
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
mod user;
mod wait_for_connection;
