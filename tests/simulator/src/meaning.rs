//! Which opcodes are interpreted, and as what.

use crate::word::Word;

pub type Logic = fn(Word, Word) -> Word;

#[derive(Clone, Copy)]
pub enum Meaning {
    Nothing,
    Undefine,
    /// Copies the input at this position.
    Move(usize),
    /// A move that reaches parked threads too.
    WholeWaveMove,
    PackedMove,
    /// Two hashes, each of the lanes of the sources that the modifiers choose for it.
    PackedPair,
    /// A hash in these bits of the result. The others are those of the tied input.
    Mixed(u32),
    Swap,
    Logic(Logic),
    /// Saves exec, then combines the input with it.
    SaveExec(Logic),
    ScalarSelect,
    /// Selects between the inputs at these positions by the thread's bit of the mask at the third.
    VectorSelect([usize; 3]),
    FindFirstOne,
    ShiftOne,
    /// For an integer test of equality, its outcome on equal inputs.
    Compare(Option<bool>),
    Jump,
    /// Jumps if the condition is nonzero, or if it is zero.
    Branch(Condition, bool),
    /// With the name of the mask of preserved registers among its inputs.
    Call,
    Return,
    EnterWholeWave,
    ExitWholeWave,
    SetInactive,
    ReadFirstThread,
    ReadThread,
    WriteThread,
    /// Takes its first source from the thread that its controls name.
    Dpp,
    Permute(Permutation),
    /// A hash of the inputs and the thread's number.
    CountThreads,
    /// A hash of the inputs.
    Pure,
    /// The same, but the low lane of the result depends only on the low lanes of the inputs.
    Carrying,
    /// Shows its inputs to the world, and takes its results from there.
    Effect,
}

#[derive(Clone, Copy)]
pub enum Condition {
    Scc,
    Vcc,
    Exec,
}

#[derive(Clone, Copy)]
pub enum Permutation {
    WithinRow,
    AcrossRows,
    AcrossHalves,
    ByAddress,
}

impl Meaning {
    /// `memory` is the instruction's memory operand, if it has one.
    pub fn of(opcode: &str, has_outputs: bool, memory: Option<&str>) -> Self {
        let opcode = opcode.strip_suffix("_term").unwrap_or(opcode);
        // An invariant load may be repeated or left out like any computation.
        let touches_memory = memory.is_some_and(|memory| !memory.contains("invariant load"));
        let opaque = if touches_memory || !has_outputs { Self::Effect } else { Self::Pure };
        Self::by_name(opcode, has_outputs).or_else(|| Self::by_family(opcode)).unwrap_or(opaque)
    }

    fn by_name(opcode: &str, has_outputs: bool) -> Option<Self> {
        Some(match opcode {
            "KILL" if has_outputs => Self::Move(0),
            "KILL" | "BUNDLE" => Self::Nothing,
            "IMPLICIT_DEF" => Self::Undefine,
            "COPY" | "S_MOV_B32" | "S_MOV_B64" | "S_MOV_B64_IMM_PSEUDO" | "S_MOVK_I32" => {
                Self::Move(0)
            }
            "V_MOV_B32_e32" | "V_MOV_B32_e64" | "V_MOV_B64_e32" | "V_MOV_B64_PSEUDO" => {
                Self::Move(0)
            }
            "AV_MOV_B32_IMM_PSEUDO" | "AV_MOV_B64_IMM_PSEUDO" | "V_MOV_B16_t16_e32" => {
                Self::Move(0)
            }
            "V_MOV_B16_t16_e64" => Self::Move(1),
            "WWM_COPY" => Self::WholeWaveMove,
            "V_PK_MOV_B32" => Self::PackedMove,
            "V_SWAP_B32" | "V_SWAP_B16" => Self::Swap,
            "V_XOR_B32_e32" | "V_XOR_B32_e64" => Self::Logic(|a, b| a ^ b),
            "S_CSELECT_B32" | "S_CSELECT_B64" => Self::ScalarSelect,
            "V_CNDMASK_B32_e32" => Self::VectorSelect([0, 1, 2]),
            "V_CNDMASK_B32_e64" | "V_CNDMASK_B16_t16_e64" => Self::VectorSelect([1, 3, 4]),
            "S_FF1_I32_B32" | "S_FF1_I32_B64" => Self::FindFirstOne,
            "S_LSHL_B32" | "S_LSHL_B64" => Self::ShiftOne,
            "S_BRANCH" => Self::Jump,
            "S_CBRANCH_SCC0" => Self::Branch(Condition::Scc, false),
            "S_CBRANCH_SCC1" => Self::Branch(Condition::Scc, true),
            "S_CBRANCH_VCCZ" => Self::Branch(Condition::Vcc, false),
            "S_CBRANCH_VCCNZ" => Self::Branch(Condition::Vcc, true),
            "S_CBRANCH_EXECZ" => Self::Branch(Condition::Exec, false),
            "S_CBRANCH_EXECNZ" => Self::Branch(Condition::Exec, true),
            "SI_CALL" => Self::Call,
            "S_ENDPGM" | "SI_RETURN" | "SI_RETURN_TO_EPILOG" => Self::Return,
            "INLINEASM" => Self::Effect,
            "ENTER_STRICT_WWM" => Self::EnterWholeWave,
            "EXIT_STRICT_WWM" => Self::ExitWholeWave,
            "V_SET_INACTIVE_B32" => Self::SetInactive,
            "V_READFIRSTLANE_B32" => Self::ReadFirstThread,
            "V_READLANE_B32" | "SI_RESTORE_S32_FROM_VGPR" => Self::ReadThread,
            "V_WRITELANE_B32" | "SI_SPILL_S32_TO_VGPR" => Self::WriteThread,
            "V_PERMLANE16_B32_e64" => Self::Permute(Permutation::WithinRow),
            "V_PERMLANEX16_B32_e64" => Self::Permute(Permutation::AcrossRows),
            "V_PERMLANE64_B32" => Self::Permute(Permutation::AcrossHalves),
            "DS_BPERMUTE_B32" => Self::Permute(Permutation::ByAddress),
            _ => return None,
        })
    }

    fn by_family(opcode: &str) -> Option<Self> {
        let words: Vec<_> = opcode.split('_').collect();
        Some(match words[..] {
            ["DBG", ..] => Self::Nothing,
            ["SI", "SPILL", "WWM", ..] => Self::WholeWaveMove,
            ["SI", "SPILL", ..] | ["V", "ACCVGPR", ..] => Self::Move(0),
            ["SI", "TCRETURN", ..] => Self::Return,
            ["S", name, "B32" | "B64"] => Self::Logic(logic(name)?),
            ["S", name, "SAVEEXEC", _] => Self::SaveExec(logic(name)?),
            ["S" | "V", "CMP" | "CMPK", test, kind, ..] => {
                let is_equality = matches!(test, "EQ" | "NE" | "LG") && !kind.starts_with('F');
                Self::Compare(is_equality.then_some(test == "EQ"))
            }
            ["S", "BITCMP0" | "BITCMP1", _] => Self::Compare(None),
            ["V", "MAD", "U64" | "I64", ..] | ["V", "LSHLREV", "B64", ..] => Self::Carrying,
            ["V", "LSHL", "ADD", "U64", ..] => Self::Carrying,
            ["V", "PK", _, "F32"] => Self::PackedPair,
            ["V", _, "MIXLO", "F16"] => Self::Mixed(0xffff),
            ["V", _, "MIXHI", "F16"] => Self::Mixed(!0xffff),
            ["V", "MBCNT", ..] => Self::CountThreads,
            ["V", .., "dpp"] => Self::Dpp,
            _ => return None,
        })
    }
}

fn logic(name: &str) -> Option<Logic> {
    Some(match name {
        "AND" => |a, b| a & b,
        "OR" => |a, b| a | b,
        "XOR" => |a, b| a ^ b,
        "NAND" => |a, b| !(a & b),
        "NOR" => |a, b| !(a | b),
        "XNOR" => |a, b| !(a ^ b),
        "ANDN2" => |a, b| a & !b,
        "ORN2" => |a, b| a | !b,
        "NOT" => |a, _| !a,
        _ => return None,
    })
}
