//! Many hosts, and much output.
