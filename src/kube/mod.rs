//! Kubernetes mechanisms, free of playbook notions.
