//! Calls, flags and numbers on AMDGPU.

use regalloc_core::Malformed;
use regalloc_core::ir::{InstId, Operand};
use regalloc_core::typed::Optional;
use regalloc_targets::amdgpu::{Inst, Machine, Reg};

use crate::{assert_encodes, mistake};

#[test]
fn the_scalar_condition_outlives_no_call() {
    let found = mistake::<Machine>(|builder| {
        let (a, address) =
            (builder.argument(Reg::sgpr4).into(), builder.argument(Reg::sgpr6_sgpr7));
        let (d, link) = (builder.value(), builder.value());
        builder.push(Inst::S_CMP_EQ_U32 { a, b: a });
        builder.push(Inst::SI_CALL { link, address, callee: Operand::Imm(0) });
        builder.push(Inst::S_CSELECT_B32 { d, a, b: a });
    });
    assert_eq!(found, Some((Malformed::FlagsDestroyed { reg: "scc", by: InstId::new(1) }, "scc")));
}

#[test]
fn immediates_and_constant_sources_keep_to_their_widths() {
    assert_encodes::<Machine>(&[-32768, 32767], &[32768], |it, k| Inst::S_MOVK_I32 {
        d: it.value(),
        k,
    });
    assert_encodes::<Machine>(&[-1, u32::MAX.into()], &[1 << 32, -1 << 32], |it, k| {
        Inst::S_MOV_B32 { d: it.value(), a: Optional::Imm(k) }
    });
}
