//! What an allocation adds to its function, weighted by frequencies that owe nothing to the engine.

use std::collections::HashSet;

use regalloc_core::ir::{Allocation, BlockId, Function, InstId, Operand, Origin, Register};
use regalloc_core::tables::{Target, Traits};

/// So many sweeps follow a loop for about as many iterations. They bound the weight of one that never ends.
const SWEEPS: usize = 500;

/// The instructions and stack accesses that are added for each instruction executed, times the size of
/// the function. So a large function counts for more, and one deep nest does not outweigh a program.
pub fn of(target: &Target, function: &Function, allocation: &Allocation) -> f64 {
    let is_silent =
        |inst: InstId| function.insts[inst].traits.intersects(Traits::DEBUG | Traits::COPY);
    let (mut added, mut executed, mut size) =
        (4.0 * saves(target, function, allocation) as f64, 1.0, 0.0);
    for (block, frequency) in (0..).map(BlockId::new).zip(frequencies(allocation)) {
        for inst in allocation.insts_of(block) {
            added += frequency * price(function, inst.origin);
            if inst.origin.in_place_of().is_some_and(|it| !is_silent(it)) {
                (executed, size) = (executed + frequency, size + 1.0);
            }
        }
    }
    size * added / executed
}

/// An instruction and an access count one each.
fn price(function: &Function, origin: Origin) -> f64 {
    match origin {
        Origin::Kept(inst) if function.insts[inst].traits.contains(Traits::COPY) => 1.0,
        Origin::Kept(_)
        | Origin::Variant(..)
        | Origin::Extended(_)
        | Origin::Rebanked(_)
        | Origin::Undefined => 0.0,
        Origin::Spill(_) | Origin::Reload(_) | Origin::RematToSlot(..) => 2.0,
        _ => 1.0,
    }
}

/// How many callee-saved registers are written, each of which costs a spill and a reload.
fn saves(target: &Target, function: &Function, allocation: &Allocation) -> usize {
    let defs = allocation.operands.iter().filter_map(Operand::as_reg).filter(|it| it.is_def());
    let written: HashSet<_> = defs
        .filter_map(|def| match def.reg {
            Register::Physical(reg) => Some(target.regs[reg].units()),
            Register::Virtual(_) => None,
        })
        .flatten()
        .collect();
    function
        .setup
        .callee_saved
        .iter()
        .filter(|&&reg| written.contains(&target.regs[reg].unit))
        .count()
}

/// One call's worth of flow is poured into the entry, and passed on in the order of the layout.
fn frequencies(allocation: &Allocation) -> Vec<f64> {
    let mut total = vec![0.0; allocation.blocks.len()];
    let mut waiting = total.clone();
    waiting[0] = 1.0;
    for &block in std::iter::repeat_n(&allocation.layout, SWEEPS).flatten() {
        let (flow, edges) =
            (std::mem::take(&mut waiting[block]), &allocation.blocks[block].successors);
        total[block] += flow;
        let weights = edges.iter().map(|edge| f64::from(edge.weight.unwrap_or(1).max(1)));
        let sum: f64 = weights.clone().sum();
        edges
            .iter()
            .zip(weights)
            .for_each(|(edge, weight)| waiting[edge.block] += flow * weight / sum);
    }
    total
}

#[cfg(test)]
mod tests {
    use regalloc_core::{Allocator, mir};
    use regalloc_targets::x86_64::TARGET;

    #[test]
    fn a_move_in_a_loop_counts_as_often_as_the_loop_runs() {
        let text = "---\nname: f\nbody: |\n  bb.0:\n    successors: %bb.1\n  bb.1:\n    \
                    successors: %bb.1(3), %bb.2(1)\n    $rax = COPY $rsp\n    \
                    JCC_1 %bb.1, 5, implicit undef $eflags\n  bb.2:\n    RET 0\n...\n";
        let function = &mir::parse(&TARGET, text).unwrap()[0];
        let allocation = Allocator::new(&TARGET).allocate(function).unwrap();
        // Two instructions, four moves, and five executed besides the entry itself.
        assert!((super::of(&TARGET, function, &allocation) - 2.0 * 4.0 / 6.0).abs() < 1e-9);
    }
}
