//! Flags become checked settings; one file a command.
