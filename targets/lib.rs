//! The targets that come with the allocator.
