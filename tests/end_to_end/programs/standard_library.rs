//! Threads, channels, hashing, formatting, trait objects and 128-bit arithmetic from std.

use std::collections::{BTreeSet, BinaryHeap, HashMap};
use std::fmt::Display;
use std::sync::mpsc;
use std::thread;

fn residues(base: u128) -> impl Iterator<Item = u128> {
    std::iter::successors(Some(base), move |power| Some(power * base % 0xffff_ffff_ffff_ffc5))
}

fn main() {
    let (sender, receiver) = mpsc::channel();
    thread::scope(|scope| {
        for base in 2..6 {
            let sender = sender.clone();
            scope.spawn(move || residues(base).take(500).try_for_each(|n| sender.send(n)));
        }
    });
    drop(sender);

    let mut by_ending = HashMap::<String, BinaryHeap<u128>>::new();
    for number in receiver {
        by_ending.entry(format!("{:02x}", number % 37)).or_default().push(number);
    }
    for ending in by_ending.keys().collect::<BTreeSet<_>>() {
        let largest = by_ending[ending].peek().copied().unwrap_or_default();
        let fields: [Box<dyn Display>; 3] =
            [Box::new(ending.to_uppercase()), Box::new(largest), Box::new((largest as f64).sqrt())];
        println!("{}", fields.map(|field| format!("{field:>22}")).concat());
    }
}
