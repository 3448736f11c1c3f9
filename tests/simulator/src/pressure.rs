//! How many vector lanes are live at once, which is what an allocator has to fit.

use fixedbitset::FixedBitSet;

use crate::code::{File, Function, Input, Inst, Part, Place};

impl Function<'_> {
    /// The most VGPR lanes that are live between two instructions. A copy counts beside its source,
    /// and a constant although it could be made again, so an allocator may need fewer.
    pub fn peak_of_live_lanes(&self) -> usize {
        let mut live_in = vec![FixedBitSet::with_capacity(self.vector_lanes); self.blocks.len()];
        let (mut peak, mut changed) = (0, true);
        while changed {
            changed = false;
            for (position, block) in self.blocks.iter().enumerate().rev() {
                let mut live = FixedBitSet::with_capacity(self.vector_lanes);
                self.successors(position).for_each(|next| live.union_with(&live_in[next]));
                let mut count = live.count_ones(..);
                for inst in block.insts.iter().rev() {
                    count = step_back(inst, &mut live, count);
                    peak = peak.max(count);
                }
                changed |= live != live_in[position];
                live_in[position] = live;
            }
        }
        peak
    }
}

/// Turns the lanes live after `inst`, and their `count`, into those before it.
fn step_back(inst: &Inst, live: &mut FixedBitSet, mut count: usize) -> usize {
    let vgprs = |place: Place| place.range().filter(move |_| place.file == File::Vector);
    for output in &inst.outputs {
        // Writing half of a lane leaves the other half live.
        let is_whole = output.place.part == Part::Whole;
        for lane in output.ends.or(is_whole.then_some(output.place)).into_iter().flat_map(vgprs) {
            count -= usize::from(live.contains(lane));
            live.remove(lane);
        }
    }
    for input in &inst.inputs {
        if let Input::Register(place) = *input {
            count += vgprs(place).filter(|&lane| !live.put(lane)).count();
        }
    }
    count
}
