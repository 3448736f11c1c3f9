//! What each function may use.

use crate::mir;
use crate::tables::{RegInfo, Setup};

use super::{Comparison, Differences};
use crate::cli::probe::{self, Probe};

type ModeFor = fn(&[String]) -> &'static str;

impl Comparison<'_> {
    /// Each function of a MIR file must have the registers, and save the ones, that it does in
    /// LLVM.
    pub fn reservations(&self, probe: &Probe, text: &str) -> Differences {
        self.each_function(probe, text, None)
    }

    /// Each must also be in the mode that `mode_for` names for its features in LLVM.
    pub fn functions(&self, probe: &Probe, text: &str, mode_for: ModeFor) -> Differences {
        self.each_function(probe, text, Some(mode_for))
    }

    fn each_function(&self, probe: &Probe, text: &str, mode_for: Option<ModeFor>) -> Differences {
        let mut found = Differences::default();
        let ours = mir::parse(self.target, text)
            .inspect_err(|error| found.note("the file", format!("it is refused here: {error}")));
        let theirs = probe
            .functions(text)
            .inspect_err(|error| found.note("the file", format!("LLVM refuses it: {error}")));
        let (Ok(ours), Ok(theirs)) = (ours, theirs) else { return found };
        found.equal("the file", "the number of functions", ours.len(), theirs.len());
        for function in &ours {
            let (name, setup) = (&function.name, &function.setup);
            let Some(llvm) = found.known(name, theirs.get(name)) else { continue };
            if let Some(mode_for) = mode_for {
                let mode = self.target.modes[setup.mode].name;
                found.equal(name, "the mode", mode, mode_for(&llvm.features));
            }
            self.setup(name, setup, llvm, &mut found);
        }
        found
    }

    fn setup(&self, name: &str, setup: &Setup, llvm: &probe::Function, found: &mut Differences) {
        // LLVM withholds what a subtarget lacks by never making a value of its class.
        let lacking = self.sharing_a_unit(self.target.modes[setup.mode].reserved);
        let mut reserved = self.described(&llvm.reserved);
        // A tuple is reserved if one of its lanes is.
        reserved.retain(|it| self.is_allocated(it) && self.target.regs[self.regs[it].0].lanes == 1);
        // Some back ends reserve a register without naming its parts.
        let whole = reserved.iter().filter_map(|&it| self.llvm.registers.get(it));
        let parts = Vec::from_iter(whole.flat_map(|it| it.parts.values()).map(String::as_str));
        reserved.extend(parts.into_iter().filter(|it| self.is_allocated(it)));
        let mut ours = &self.sharing_a_unit(&setup.reserved) - &lacking;
        ours.retain(|name| self.is_allocated(name));
        found.same_names(name, "reserved", &ours, &(&reserved - &lacking));

        let (mut ours, mut saved) =
            (self.names(&setup.callee_saved), self.described(&llvm.callee_saved));
        // LLVM may also list the tuples whose lanes are all saved.
        let is_covered = |reg: &RegInfo| {
            reg.units().all(|unit| {
                setup
                    .callee_saved
                    .iter()
                    .any(|&it| (self.target.regs[it].unit, self.target.regs[it].lanes) == (unit, 1))
            })
        };
        for names in [&mut ours, &mut saved] {
            names.retain(|it| {
                self.target.regs[self.regs[it].0].lanes == 1
                    || !is_covered(&self.target.regs[self.regs[it].0])
            });
        }
        found.same_names(name, "callee-saved", &ours, &saved);
    }
}
