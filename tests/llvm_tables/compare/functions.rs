//! What each function may use.

use regalloc_core::mir;

use super::{Comparison, Differences};
use crate::probe;

impl Comparison<'_> {
    /// Each function of a MIR file must have the registers, and save the ones, that it does in
    /// LLVM. `mode_for` names the mode that goes with LLVM's features.
    pub fn functions(&self, text: &str, mode_for: fn(&[String]) -> &'static str) -> Differences {
        let mut found = Differences::default();
        let theirs = probe::functions(self.target, text);
        let ours = mir::parse(self.target, text).unwrap_or_else(|error| panic!("{error}"));
        found.equal("the file", "the number of functions", ours.len(), theirs.len());
        for function in &ours {
            let (name, setup) = (&function.name, &function.setup);
            let Some(llvm) = found.known(name, theirs.get(name)) else { continue };
            let mode = &self.target.modes[setup.mode];
            found.equal(name, "the mode", mode.name, mode_for(&llvm.features));

            // LLVM withholds what a subtarget lacks by never making a value of its class.
            let lacking = self.sharing_a_unit(mode.reserved);
            let mut reserved = self.described(&llvm.reserved);
            reserved.retain(|name| self.is_allocated(name));
            let mut ours = &self.sharing_a_unit(&setup.reserved) - &lacking;
            ours.retain(|name| self.is_allocated(name));
            found.same_names(name, "reserved", &ours, &(&reserved - &lacking));

            let saved = self.described(&llvm.callee_saved);
            found.same_names(name, "callee-saved", &self.names(&setup.callee_saved), &saved);
        }
        found
    }
}
