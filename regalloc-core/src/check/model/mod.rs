//! The machine, the function and the allocation, as the checker sees them.

pub(crate) mod addresses;
pub(crate) mod bytes;
pub(crate) mod machine;
pub(crate) mod recipes;
pub(crate) mod subject;
pub(crate) mod template;
pub(crate) mod view;
