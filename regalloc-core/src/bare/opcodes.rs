//! The few opcodes in which every bare function is put to the engine. They belong to no machine,
//! and leave each operand's class to its virtual register.

use crate::tables::{Arg, Fold, OpcodeId, OpcodeInfo, OperandInfo, Role, Template, Traits};

macro_rules! opcodes {
    ($($(#[$doc:meta])* $name:ident($($operand:ident),*) $traits:expr, $folds:expr;)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Position {
            $($name,)*
        }

        $($(#[$doc])* pub(super) const $name: OpcodeId = OpcodeId::new(Position::$name as usize);)*

        pub(super) static OPCODES: &[OpcodeInfo] =
            &[$(opcode(stringify!($name), &[$($operand),*], $traits, $folds)),*];
    };
}

// Sorted by name, as a target's opcodes are.
opcodes! {
    /// Passes an argument, or takes a value to or from the register that an operand asks for.
    ASSIGN(DEF, USE) Traits::COPY, &[];
    /// An instruction of the caller's that may be repeated.
    CONSTANT(DEF) Traits::REMAT, &[];
    /// Reads a result from the stack, at the offset where its instruction left it.
    FETCH(DEF, OTHER) Traits::empty(), &[];
    /// Finds a value in its home.
    FIND() Traits::VARIADIC, &[];
    /// Leads to each entry of a function that has several.
    FORK() Traits::TERMINATOR.union(Traits::BARRIER), &[];
    GOTO(OTHER) Traits::TERMINATOR.union(Traits::BARRIER), &[];
    /// An instruction of the caller's.
    INST() Traits::VARIADIC, &[];
    /// One whose first operand has become a slot.
    INST_ON_SLOT(OTHER) Traits::VARIADIC, &[];
    /// One that can read its first operand from a slot.
    INST_READING(USE) Traits::VARIADIC, &folds(Some(0), None);
    /// One that can write its first operand to a slot.
    INST_WRITING(DEF) Traits::VARIADIC, &folds(None, Some(0));
    RELOAD(DEF, OTHER) Traits::empty(), &[];
    SPILL(USE, OTHER) Traits::empty(), &[];
    /// Writes a value to the stack, at the offset where the next instruction reads it.
    STASH(USE, OTHER) Traits::empty(), &[];
    TRANSFER(DEF, USE) Traits::empty(), &[];
}

const DEF: OperandInfo = operand("result", Role::Def);
const USE: OperandInfo = operand("source", Role::Use);
const OTHER: OperandInfo = operand("place", Role::Other);

const fn operand(name: &'static str, role: Role) -> OperandInfo {
    OperandInfo { name, role, classes: &[], is_optional: false, tied_to: None, numbers: None }
}

const fn opcode(
    name: &'static str,
    operands: &'static [OperandInfo],
    traits: Traits,
    folds: &'static [Fold],
) -> OpcodeInfo {
    OpcodeInfo {
        name,
        operands,
        implicit_defs: &[],
        implicit_uses: &[],
        traits,
        flagless: None,
        extended: None,
        rebanked: None,
        lanewise: None,
        shorter: None,
        folds,
        variants: &[],
        address: None,
        sum: None,
        refusal: None,
    }
}

/// One for each size of register, widest first, so that the first to fit a value is its own.
const fn folds(load: Option<u8>, store: Option<u8>) -> [Fold; 7] {
    const fn fold(load: Option<u8>, store: Option<u8>, bytes: u8) -> Fold {
        let form = Template { opcode: INST_ON_SLOT, args: &[Arg::Slot] };
        Fold { load, twin: None, store, tie: None, bytes, align: 1, when: None, form }
    }
    [
        fold(load, store, 64),
        fold(load, store, 32),
        fold(load, store, 16),
        fold(load, store, 8),
        fold(load, store, 4),
        fold(load, store, 2),
        fold(load, store, 1),
    ]
}

/// Whether an instruction with this opcode is one of the caller's.
#[inline]
pub(super) fn is_callers(opcode: Option<OpcodeId>) -> bool {
    matches!(opcode, Some(INST | INST_READING | INST_WRITING | INST_ON_SLOT | CONSTANT))
}
