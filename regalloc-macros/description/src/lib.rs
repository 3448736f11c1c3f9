//! Parses, checks and emits target descriptions.
