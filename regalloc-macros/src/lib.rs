//! Turns a target description into tables and typed instructions.
