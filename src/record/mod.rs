//! Events become the run folder and console output.
