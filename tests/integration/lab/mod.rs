//! Upgrades of a real kubeadm cluster, in the lab that `docs/lab.md` describes.
//!
//! Each takes minutes and the whole machine, so all are ignored by default:
//! `scripts/test` runs `lab::quick::`, and `scripts/test --full` runs all but the soak.

mod backup;
mod budgets;
mod causes;
mod certificates;
mod cluster;
mod external_etcd;
mod facts;
mod failures;
mod harness;
mod indexed_job;
mod kubectl;
mod kubelets;
mod kubespray_nodes;
mod lived_in;
mod nodes;
mod options;
mod patch;
mod plan;
mod preflight;
mod previous_release;
mod quick;
mod reboot;
mod reconfigure;
mod rehearsal;
mod restore;
mod run;
mod runtime;
mod secrets;
mod shapes;
mod soak;
