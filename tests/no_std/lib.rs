//! Fails to compile, with "duplicate lang item", if anything that it depends on links `std`.
//!
//! A build of the whole workspace turns `std` on for others' sake. So the panic handler is there
//! only under `-C panic=abort`, with which `.ci/run` builds this package alone.

#![no_std]

pub use regalloc_core::Allocator;
pub use regalloc_targets::riscv64::Inst;

#[cfg(panic = "abort")]
#[panic_handler]
fn halt(_: &core::panic::PanicInfo) -> ! {
    loop {
        core::hint::spin_loop();
    }
}
