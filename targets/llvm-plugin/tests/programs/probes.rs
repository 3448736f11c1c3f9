//! Rust probes every large frame, in a loop that overwrites a register.

use std::hint::black_box;
use std::ptr::{read_volatile, write_volatile};

#[inline(never)]
#[unsafe(no_mangle)]
unsafe fn reverse(p: *mut u64) {
    let v: [u64; 8] = std::array::from_fn(|n| unsafe { read_volatile(p.add(n)) });
    if v[0] == 0 {
        return;
    }
    let mut big = std::mem::MaybeUninit::<[u8; 65536]>::uninit();
    black_box(&mut big);
    std::thread::yield_now();
    (0..8).for_each(|n| unsafe { write_volatile(p.add(n), v[7 - n]) });
}

fn main() {
    let mut v = [1, 2, 3, 4, 5, 6, 7, 8];
    unsafe { reverse(black_box(v.as_mut_ptr())) };
    println!("{v:?}");
}
