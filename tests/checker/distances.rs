//! Faults that lie hundreds of blocks from the read that shows them.

use crate::case::Case;
use crate::written::written;
use regalloc_core::CheckErrorKind::{LiveIn, Value};
use regalloc_core::ir::BlockId;

const BLOCKS: usize = 200;
const READER: usize = 100;
/// The checker takes blocks 64 at a time. These are around the seams, on both sides of the read.
const PLACES: [usize; 8] = [1, 63, 64, 65, 127, 128, 191, BLOCKS];

/// A loop of many blocks, each of which may skip the next. One in the middle reads a register and
/// a slot that were filled before the loop, and `block` has `code`.
fn long_loop(block: usize, code: &str) -> Case {
    let mut listing = "bb.0:\nsuccessors: %bb.1\n%0:sreg@s0 = S_IN\n%1:sreg@s1 = S_IN\n\
                       + S_SAVE %stack.0, $s1\n"
        .to_owned();
    for number in 1..=BLOCKS {
        let (next, other) = (number + 1, if number + 2 > BLOCKS { 1 } else { number + 2 });
        listing +=
            &format!("bb.{number}:\nsuccessors: %bb.{next}, %bb.{other}\n%2:sreg@s2 = S_IN\n");
        if number == READER {
            listing += "+ $s1 = S_RESTORE %stack.0\nS_OUT %0@s0\nS_OUT %1@s1\n";
        }
        listing += &format!("{}\nBRANCH %bb.{other}\n", if number == block { code } else { "" });
    }
    written(&format!("{listing}bb.{}:\nRET", BLOCKS + 1))
}

#[test]
fn a_write_is_seen_from_afar() {
    for block in PLACES {
        long_loop(block, "+ $s3 = COPY $s0\n+ $s0 = COPY $s3").is_accepted();
        long_loop(block, "+ $s0 = COPY $s2").is_rejected(Value, "reads %0");
        long_loop(block, "+ S_SAVE %stack.0, $s2").is_rejected(Value, "reads %1");
        long_loop(block, "%1:sreg@s3 = S_IN").is_rejected(Value, "reads %1");
        long_loop(block, "CALL nothing").is_rejected(Value, "clobbered by");
    }
}

#[test]
fn every_block_on_the_way_lists_the_register() {
    let case = long_loop(0, "");
    for block in PLACES {
        let mut case = case.clone();
        case.allocation.blocks[BlockId::new(block)].live_ins.clear();
        case.is_rejected(LiveIn, &format!("not a live-in of block {block}"));
    }
}
