//! Allocates captured functions again, for profiling and for checking without Cranelift.

use std::env;
use std::path::Path;

use allocators::{Capture, Figures, Kind};
use anyhow::{Result, bail};

const USAGE: &str =
    "usage: allocators CAPTURE (ours | fast | ion | fastalloc | compare | check)...";

fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [path, actions @ ..] = &arguments[..] else { bail!(USAGE) };
    let capture = Capture::load(Path::new(path))?;
    println!("{} functions, {} instructions", capture.0.len(), capture.instructions());
    for action in actions {
        match Kind::ALL.into_iter().find(|kind| kind.to_string() == *action) {
            Some(kind) => measure(kind, &capture)?,
            None if action == "compare" => compare(&capture)?,
            None if action == "check" => check(&capture)?,
            None => bail!(USAGE),
        }
    }
    Ok(())
}

fn measure(kind: Kind, capture: &Capture) -> Result<()> {
    let Figures { time, moves, spills, reloads } = Figures::measure(kind, capture)?;
    let time = time.as_nanos() / capture.instructions().max(1) as u128;
    println!("{kind}: {time} ns an instruction, {moves} moves, {spills} spills, {reloads} reloads");
    Ok(())
}

fn compare(capture: &Capture) -> Result<()> {
    for (name, capture, runs) in [("all", capture, 5), ("small", &capture.small(), 25)] {
        let [ours, fast, ion, fastalloc] = Figures::compare(capture, runs)?
            .map(|it| it.time.as_nanos() as f64 / capture.instructions() as f64);
        println!(
            "{name}, {} functions: ours {ours:.0}, fast {fast:.0}, ion {ion:.0}, fastalloc {fastalloc:.0} ns an instruction; {:.2} and {:.2} times as fast as ion",
            capture.0.len(),
            ion / ours,
            ion / fast
        );
    }
    Ok(())
}

fn check(capture: &Capture) -> Result<()> {
    allocators::prove(capture)?;
    println!("both checkers accept every allocation");
    Ok(())
}
