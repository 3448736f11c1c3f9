//! What the engine knows about a machine, as plain data.
//!
//! `regalloc-macros` writes these tables from a description and has checked them, so the engine
//! trusts them. Their layout is a contract between the two crates, which are released together.

mod costs;
mod evaluator;
mod hand_off;
mod instructions;
mod policy;
mod registers;
mod rewrites;
mod setup;
mod templates;

pub use costs::*;
#[doc(hidden)]
pub use hand_off::*;
pub use instructions::*;
pub use policy::Facts;
#[doc(hidden)]
pub use policy::{Amendment, Budget, Expr, Guarded, Implications, Operator, Policy};
pub use registers::*;
pub use rewrites::*;
pub use setup::*;
pub use templates::*;

/// A whole machine.
#[derive(Clone, Debug)]
pub struct Target {
    /// The name in the description, as in `regalloc-<name>`.
    pub name: &'static str,
    /// Indexed by [`BankId`].
    pub banks: &'static [Bank],
    /// Indexed by [`RegId`].
    pub regs: &'static [RegInfo],
    /// Indexed by [`SubRegId`].
    pub sub_regs: &'static [SubRegInfo],
    /// Indexed by [`ClassId`].
    pub classes: &'static [ClassInfo],
    /// The named call masks.
    pub masks: &'static [MaskInfo],
    /// Indexed by [`ModeId`].
    pub modes: &'static [ModeInfo],
    /// Indexed by [`OpcodeId`], and sorted by name.
    pub opcodes: &'static [OpcodeInfo],
    /// Class rules that depend on an instruction's other operands.
    pub neighbour_rules: &'static [NeighbourRule],
    /// A narrow value is not the start of a wide one in memory, so each access takes a whole slot.
    pub whole_slots: bool,
    /// An unconditional jump to [`Arg::Block`].
    pub jump: Template,
    /// Marks [`Arg::Dest`] as holding no particular value, if the machine has a way to say so.
    pub undefined: Option<Template>,
    /// What added code costs.
    pub costs: Costs,
    /// How a function's facts choose its mode and reserved registers.
    #[doc(hidden)]
    pub policy: Policy,
    /// How to take over from LLVM and hand back, for a machine that LLVM has.
    #[doc(hidden)]
    pub llvm: Option<HandOff>,
}

impl Target {
    /// The opcode with this name.
    pub fn opcode_named(&self, name: &str) -> Option<OpcodeId> {
        self.opcodes.binary_search_by(|opcode| opcode.name.cmp(name)).ok().map(OpcodeId::new)
    }

    /// The unconditional jump of a mode.
    pub fn jump_in(&self, mode: ModeId) -> Template {
        self.modes[mode].jump.unwrap_or(self.jump)
    }

    /// The register with this name.
    pub fn reg_named(&self, name: &str) -> Option<RegId> {
        self.regs.iter().position(|reg| reg.name == name).map(RegId::new)
    }

    /// The class with this name.
    pub fn class_named(&self, name: &str) -> Option<ClassId> {
        self.classes.iter().position(|class| class.name == name).map(ClassId::new)
    }

    /// The bank with this name.
    pub fn bank_named(&self, name: &str) -> Option<BankId> {
        self.banks.iter().position(|bank| bank.name == name).map(BankId::new)
    }

    /// The message for a register, class or index that the description lacks.
    #[cfg(feature = "mir")]
    #[cold]
    pub(crate) fn lacks(&self, kind: &str, name: &str) -> String {
        let bare = name.trim_start_matches('$');
        let mut left_out = self.llvm.iter().flat_map(|llvm| llvm.left_out);
        match left_out.find(|(_, prefixes)| prefixes.iter().any(|it| bare.starts_with(it))) {
            Some((what, _)) => format!("{what} is not supported ({kind} `{name}`)"),
            None => format!("{} has no {kind} `{name}`", self.name),
        }
    }

    /// How many units all banks have together.
    pub fn unit_count(&self) -> usize {
        self.banks.last().map_or(0, |bank| bank.units().end)
    }
}
