//! Empty: cargo wants a target, and this package only pins C sources.
