//! What an instruction is, beyond its opcode and the operands that LLVM shows.

use crate::ir::{Flags, Function, Inst, InstId, Operand, RegOperand, Register, Span};
use crate::tables::{OpcodeId, OpcodeInfo, RegId, Target, Traits};

/// Appends to the last block the instruction whose operands are those of `function` from `first`
/// on. `traits` are the instance's own, with [`Traits::LOADS`] if it has any memory operand. An error
/// says why its opcode is refused.
///
/// The implicit operands that the description lists are added if they are missing.
#[inline]
pub fn complete_inst(
    target: &Target,
    function: &mut Function,
    opcode: Option<OpcodeId>,
    first: usize,
    mut traits: Traits,
) -> Result<(), String> {
    let described = opcode.map(|opcode| &target.opcodes[opcode]);
    // An access to memory is not repeated on the word of a description that forgets it.
    let repeats =
        |it: &OpcodeInfo| it.traits & (Traits::REMAT | Traits::NEVER_STORED) == Traits::REMAT;
    if !described.is_some_and(repeats) {
        traits.remove(Traits::LOADS);
    }
    if let Some(opcode) = described {
        if let Some(reason) = opcode.refusal {
            return Err(format!("`{}` is not supported: {reason}", opcode.name));
        }
        let defs = opcode.implicit_defs.iter().map(|&reg| (reg, Flags::IMPLICIT | Flags::DEF));
        let uses = opcode.implicit_uses.iter().map(|&reg| (reg, Flags::IMPLICIT));
        for (reg, flags) in defs.chain(uses) {
            if !finds_implicit(target, &mut function.operands[first..], reg, flags) {
                function.operands.push(Operand::physical(reg, flags));
            }
        }
        traits |= opcode.traits;
    }
    if traits.contains(Traits::UNIQUE) {
        add_cfi_scratch(target, function, first);
    }
    let operands = Span::new(first, function.operands.len());
    function.push_inst(Inst { opcode, traits, operands });
    Ok(())
}

/// A call that carries a marker may be one whose callee LLVM will check.
#[cold]
fn add_cfi_scratch(target: &Target, function: &mut Function, first: usize) {
    if !function.operands[first..].iter().any(|operand| matches!(operand, Operand::Mask(_))) {
        return;
    }
    for &reg in target.llvm.iter().flat_map(|llvm| llvm.cfi_scratch) {
        let writes_it = |operand: &Operand| match *operand {
            Operand::Reg(RegOperand { reg: Register::Physical(it), flags, .. }) => {
                flags.contains(Flags::DEF) && target.regs[it].overlaps(&target.regs[reg])
            }
            _ => false,
        };
        if !function.operands[first..].iter().any(writes_it) {
            let flags = Flags::IMPLICIT | Flags::DEF | Flags::DEAD;
            function.operands.push(Operand::physical(reg, flags));
        }
    }
}

/// Whether this implicit operand is among `operands`. LLVM may have narrowed it to its first lanes,
/// as it does a lane mask for a small wave, but reads back only the whole.
#[inline]
fn finds_implicit(target: &Target, operands: &mut [Operand], reg: RegId, flags: Flags) -> bool {
    let regs = target.regs;
    let mut narrowed = None;
    for operand in operands {
        if let Operand::Reg(RegOperand { reg: Register::Physical(it), flags: has, .. }) = operand
            && *has & (Flags::IMPLICIT | Flags::DEF) == flags
        {
            if *it == reg {
                return true;
            } else if regs[*it].unit == regs[reg].unit && regs[*it].lanes < regs[reg].lanes {
                narrowed.get_or_insert(it);
            }
        }
    }
    narrowed.map(|part| *part = reg).is_some()
}

/// Nothing can be assumed of an instruction that may park threads, or wake them.
pub fn refuse_undescribed_mask_writes<'n>(
    target: &Target,
    function: &Function,
    name_of: impl FnOnce(InstId) -> &'n str,
) -> Result<(), (InstId, String)> {
    let is_refused = |&inst: &InstId| {
        let mut regs = function.operands_of(inst).iter().filter_map(Operand::as_reg);
        function.insts[inst].opcode.is_none() && regs.any(|it| it.writes_mask(target))
    };
    let Some(inst) = (0..function.insts.len()).map(InstId::new).find(is_refused) else {
        return Ok(());
    };
    let message = format!(
        "the description of {} lacks `{}`, and what it does to the execution mask cannot be \
         guessed",
        target.name,
        name_of(inst)
    );
    Err((inst, message))
}

/// A memory operand that is a load, and neither volatile nor atomic.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    /// It is marked both `dereferenceable` and `invariant`.
    pub is_marked: bool,
    /// What it reads.
    pub place: Place,
}

/// What a load reads.
#[derive(Clone, Copy, Debug)]
pub enum Place {
    /// The constant pool, the GOT or a jump table.
    Constants,
    /// A fixed stack object, such as an incoming argument.
    FixedObject {
        /// LLVM says that it never changes.
        is_immutable: bool,
    },
    /// Anything else.
    Other,
}

impl Access {
    /// Whether the memory is always readable and never changes. An instruction is
    /// [`Traits::INVARIANT`] if that holds for all of its memory operands.
    ///
    /// A tail call puts its arguments where the function's own were, through objects of its own
    /// that overlap theirs, and no mark takes account of that. So `writes_fixed_objects` must hold
    /// for a function that has a tail call, or stores to any fixed object.
    #[inline]
    pub fn is_invariant(self, writes_fixed_objects: bool) -> bool {
        match self.place {
            Place::Constants => true,
            Place::FixedObject { is_immutable } => is_immutable && !writes_fixed_objects,
            Place::Other => self.is_marked,
        }
    }
}
