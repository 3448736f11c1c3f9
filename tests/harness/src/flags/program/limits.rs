//! What programs avoid, because LLVM 22 gets it wrong with any allocator or because no allocation
//! exists. Otherwise it would be skipped, or fail wherever stock clang happens to be lucky.

use super::Program;
use super::signature::Signature;
use super::types::Type;
use crate::Level;
use crate::flags::target::Target;

impl Program<'_> {
    /// Whether a function may have this convention. `is_leaf` says that it is a mere trasher.
    pub fn allows_convention(&self, convention: &str, is_leaf: bool) -> bool {
        match (self.settings.target, convention) {
            // The callee overwrites the base pointer, and reserved registers pass arguments.
            (Target::AArch64, "preserve_none") => {
                !self.has_dynamic_frames && !self.settings.has_any("-ffixed-x")
            }
            // The callee ends with `vzeroupper`.
            (Target::X86_64, "preserve_all") => is_leaf || self.settings.level < Level::V3,
            // See `must_spare`.
            (Target::AArch64, "preserve_all") => is_leaf,
            _ => true,
        }
    }

    /// Whether a trasher must leave alone a register that it would have to restore anyway. If it
    /// saves all that `preserve_all` keeps, the last ones are beyond the reach of `stp`.
    pub fn must_spare(&self, signature: &Signature, register: &str) -> bool {
        self.settings.target == Target::AArch64
            && signature.convention == Some("preserve_all")
            && (8..32).any(|number| register == format!("d{number}"))
    }

    /// Where x86-64 saves every vector register, it takes saving for the last use of an argument,
    /// and restores over the result.
    pub fn allows_passing_floats(&self, convention: Option<&str>) -> bool {
        self.settings.target != Target::X86_64
            || !matches!(convention, Some("preserve_all" | "no_caller_saved_registers"))
    }

    /// Under a limit, arguments must leave a register to copy through. These conventions pass
    /// integers in nearly all, and a far call takes a base and an index.
    pub fn most_parameters(&self, convention: Option<&str>) -> usize {
        let calls_through_two =
            self.settings.target == Target::X86_64 && self.settings.has("-mcmodel=large");
        match (self.settings.max_registers, convention) {
            (Some(most), _) if calls_through_two => most - 3,
            (Some(most), Some("preserve_none" | "regcall")) => most - 2,
            _ => usize::MAX,
        }
    }

    /// Under a limit, the same goes for floats and vectors in every convention.
    pub fn most_float_parameters(&self) -> usize {
        self.settings.max_registers.map_or(usize::MAX, |most| most - 2)
    }

    /// RISC-V's loop around a byte takes six registers at once, and an argument may hold another.
    pub fn allows_atomic(&self, ty: Type) -> bool {
        let has_few = self.settings.max_registers.is_some_and(|most| most < 7);
        !(self.settings.target == Target::RiscV64 && ty == Type::U8 && has_few)
    }

    /// x86-64's loop that probes while it aligns the stack does not satisfy the verifier.
    pub fn allows_page_alignment(&self) -> bool {
        self.settings.target != Target::X86_64 || !self.settings.has("-fstack-clash-protection")
    }

    pub fn allows_musttail(&self, signature: &Signature) -> bool {
        match (self.settings.target, signature.convention) {
            (_, Some("aarch64_vector_pcs" | "no_caller_saved_registers")) => false,
            // The epilogue would restore over the arguments.
            (Target::X86_64, Some("preserve_most" | "preserve_all")) => {
                signature.parameters.is_empty()
            }
            // A vector is passed by a pointer into the frame that is given up.
            (Target::X86_64, Some("ms_abi")) if signature.parameters.contains(&Type::U32x4) => {
                false
            }
            // Arguments on the stack are beyond these.
            (Target::X86_64, Some(_)) => signature.parameters.len() < 4,
            (Target::RiscV64, _) => signature.parameters.len() < 8,
            _ => true,
        }
    }

    pub fn allows_tail_call(&self, signature: &Signature) -> bool {
        let is_always_indirect = self.settings.has("-mcmodel=large");
        !signature.is_variadic && (!is_always_indirect || self.allows_indirect_tail_call(signature))
    }

    /// A limit on registers may leave none of the few that can hold the target.
    pub fn allows_indirect_tail_call(&self, signature: &Signature) -> bool {
        let settings = self.settings;
        let needs_x16_or_x17 = settings.has_any("-mbranch-protection=bti")
            || settings.has("-mbranch-protection=standard");
        // Arguments take the best registers, and the callee-saved ones are of no use.
        settings
            .max_registers
            .is_none_or(|most| !needs_x16_or_x17 && 2 * signature.parameters.len() + 6 <= most)
    }
}
