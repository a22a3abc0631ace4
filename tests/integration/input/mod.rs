//! Files as people save them, and input past the limits.
