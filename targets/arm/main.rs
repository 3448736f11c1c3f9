//! The 32-bit Arm register allocator.

#[path = "../heap.rs"]
mod heap;

fn main() -> std::process::ExitCode {
    heap::keep_freed_memory();
    regalloc_core::cli::main(&regalloc_targets::arm::TARGET)
}
