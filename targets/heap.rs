//! The heap of every binary here.

#![expect(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};

use libmimalloc_sys::{mi_option_set_default, mi_option_t};
use mimalloc::MiMalloc;

/// `mi_option_purge_delay`. The bindings lack the name, but mimalloc never renumbers an option.
const PURGE_DELAY: mi_option_t = 15;
const NEVER: std::ffi::c_long = -1;
/// Only the tables of a very large function have this many bytes.
const LARGE: usize = 2 << 20;

/// The system's allocator is slow with the many short-lived tables of each function. But it grows a
/// large one without a copy, and gives its memory back.
struct Heap;

#[global_allocator]
static HEAP: Heap = Heap;

// SAFETY: a block's size says which allocator it belongs to, and each keeps the contract.
unsafe impl GlobalAlloc for Heap {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        unsafe { if layout.size() < LARGE { MiMalloc.alloc(layout) } else { System.alloc(layout) } }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match layout.size() < LARGE {
            true => unsafe { MiMalloc.dealloc(block, layout) },
            false => unsafe { System.dealloc(block, layout) },
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        match (layout.size() < LARGE, size < LARGE) {
            (true, true) => unsafe { MiMalloc.realloc(block, layout, size) },
            (false, false) => unsafe { System.realloc(block, layout, size) },
            _ => unsafe {
                let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                if !moved.is_null() {
                    moved.copy_from_nonoverlapping(block, size.min(layout.size()));
                    self.dealloc(block, layout);
                }
                moved
            },
        }
    }
}

/// Memory that one function frees is needed by the next. mimalloc would give it back to the system
/// after 10 ms, and then take a fault for every page. This must come first in `main`.
pub fn keep_freed_memory() {
    // SAFETY: no other thread has started, so none reads the option meanwhile.
    unsafe { mi_option_set_default(PURGE_DELAY, NEVER) }
}
