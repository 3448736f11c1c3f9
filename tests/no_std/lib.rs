//! Fails to compile, with "duplicate lang item", if anything that it depends on links `std`.
//!
//! A build of the whole workspace turns `std` on for others' sake. So the panic handler is there
//! only under `-C panic=abort`, with which `.ci/run` builds this package alone.
//!
//! The examples in the documentation of `regalloc-core` take their target from here too, since
//! asking `regalloc-targets` for one would make every test build compile the types of all four.

#![no_std]

/// The smallest of the bundled targets.
pub mod riscv64 {
    regalloc_macros::target!("../../targets/riscv64/target.toml");
}

#[cfg(panic = "abort")]
#[panic_handler]
fn halt(_: &core::panic::PanicInfo) -> ! {
    loop {
        core::hint::spin_loop();
    }
}
