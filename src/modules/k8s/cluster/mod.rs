//! Modules that look at a cluster and change it. All need `connect` first, and those
//! about one node mean the task's host.

mod backup;
mod checkpoint;
mod connect;
mod control_plane;
mod cordon;
mod diagnostics;
mod drain;
mod health;
mod kubeadm;
mod lease;
mod node;
pub(super) mod params;
mod plan;
mod record;
pub(super) mod session;
mod watchers;

use crate::modules::Definition;

pub const MODULES: &[Definition] = &[
    Definition::of::<backup::Backup>(),
    Definition::of::<backup::PruneBackups>(),
    Definition::of::<checkpoint::Checkpoint>(),
    Definition::of::<connect::Connect>(),
    Definition::of::<control_plane::ControlPlaneWait>(),
    Definition::of::<control_plane::EtcdQuorum>(),
    Definition::of::<cordon::Cordon>(),
    Definition::of::<cordon::Uncordon>(),
    Definition::of::<diagnostics::Diagnostics>(),
    Definition::of::<drain::Drain>(),
    Definition::of::<drain::DrainCheck>(),
    Definition::of::<health::HealthBaseline>(),
    Definition::of::<health::HealthWait>(),
    Definition::of::<kubeadm::KubeadmUpgrade>(),
    Definition::of::<lease::Lease>(),
    Definition::of::<node::NodeInfo>(),
    Definition::of::<node::NodeWait>(),
    Definition::of::<node::RestoreLabels>(),
    Definition::of::<plan::Plan>(),
    Definition::of::<record::Record>(),
    Definition::of::<watchers::EndpointWatchers>(),
];
