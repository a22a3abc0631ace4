//! Renewing certificates. Only the restart and the waits need `refit.k8s.connect`, since the API
//! may be down until the certificates are renewed.

mod kubelet;
mod params;
mod renew;
mod rescue;
mod restart;
mod review;
