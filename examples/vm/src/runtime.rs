//! What compiled code calls. It passes the machine, the site that it is at, and its spill area.

use std::cell::Cell;

use crate::heap::Word;
use crate::native::{Location, Site};
use crate::state::{Vm, Waiting};

fn while_waiting<T>(vm: &Vm, waiting: Waiting, work: impl FnOnce() -> T) -> T {
    vm.waiting.borrow_mut().push(waiting);
    let result = work();
    vm.waiting.borrow_mut().pop();
    result
}

pub extern "C" fn collect(vm: &Vm, site: &Site, spill_area: *const Cell<Word>) {
    while_waiting(vm, Waiting { site, spill_area }, || vm.collect(vm.options.room));
}

pub extern "C" fn call(vm: &Vm, site: &Site, spill_area: *const Cell<Word>, callee: usize) -> Word {
    let arguments = &vm.arguments[..vm.program[callee].params];
    while_waiting(vm, Waiting { site, spill_area }, || (vm.call)(vm, callee, arguments))
}

/// Puts the live locals back into the interpreter's `frame`. The code then returns.
///
/// # Safety
///
/// `spill_area` and `frame` must be those of code that is at this exit.
pub unsafe extern "C" fn deoptimise(
    vm: &Vm,
    site: &Site,
    spill_area: *const Word,
    frame: *const Cell<Word>,
    registers: &[Word; 16],
) {
    // SAFETY: the site's locations are within these.
    let (slot, home) = unsafe { (|word| *spill_area.add(word), |local| &*frame.add(local)) };
    // All are read before any is written, since a local may be at home in another.
    let words = Vec::from_iter(site.locals.iter().map(|&(_, location)| match location {
        Location::Register(number) => registers[number],
        Location::Spilled(word) => slot(word),
        Location::Home(local) => home(local).get(),
        Location::Constant(word) => word,
    }));
    site.locals.iter().zip(words).for_each(|(&(local, _), word)| home(local).set(word));
    vm.resumption.set(Some(site.pc));
    vm.stopped_at.borrow_mut().insert(site);
}
