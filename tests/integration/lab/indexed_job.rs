//! Slices of a run as an Indexed Job.
