//! Panics that are caught, after the destructors of the frames in between have run.

use std::hint::black_box;
use std::panic;

struct Noisy(u64);

impl Drop for Noisy {
    fn drop(&mut self) {
        println!("dropped {:x}", self.0);
    }
}

#[inline(never)]
fn step(value: u64) -> u64 {
    let next = value.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(23) + 1;
    assert!(!next.is_multiple_of(13), "{next:x} is unlucky");
    next
}

fn descend(seed: u64, depth: u32) -> u64 {
    let mut guards = [1, 2, 3, 4, 5, 6, 7].map(|factor| Noisy(seed.wrapping_mul(factor)));
    let mut trail = vec![seed];
    for guard in &mut guards[..3] {
        guard.0 = step(guard.0 ^ trail[trail.len() - 1]);
        trail.push(guard.0);
    }
    if depth == 0 { trail[3] } else { descend(step(trail[2]), depth - 1) ^ guards[6].0 }
}

fn main() {
    panic::set_hook(Box::new(|_| {}));
    for seed in 0..24 {
        match panic::catch_unwind(|| descend(black_box(seed), 2)) {
            Ok(value) => println!("returned {value:x}"),
            Err(payload) => println!("caught {:?}", payload.downcast_ref::<String>()),
        }
    }
}
