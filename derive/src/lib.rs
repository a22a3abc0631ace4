//! Derives that turn a struct into a module's parameters.
