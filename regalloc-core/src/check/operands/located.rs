//! The rules on operands that an instruction only locates. That each holds its value beforehand is
//! demanded as for any use. Here is proved that it still does afterwards, unless it is a root.

use super::constraints::{check_allocatable, show, slot_fits};
use super::pairing::{Pair, Place};
use super::site::Site;
use crate::check::error::{CheckErrorKind::*, Checked};
use crate::check::model::bytes::bytes_of;
use crate::check::model::machine::share_unit;
use crate::ir::{Flags, InstId, Operand};
use crate::prelude::*;
use crate::tables::RegId;

pub(crate) fn check(site: &Site, id: InstId, pairs: &[Pair]) -> Checked {
    let located = || pairs.iter().filter(|pair| pair.input.is_located());
    for pair in located() {
        match pair.place {
            Place::Reg(reg) => check_register(site, id, pairs, pair, reg)?,
            Place::Slot(slot, bytes) => {
                let bank = site.subject.shape(pair.input.reg).bank;
                slot_fits(site, slot, bank, (1, bytes.count_ones() as u8), 1)?;
            }
            Place::Constant(_) => {}
            Place::Replaced => {
                return Err(site.fault(Stream, format!("{} is nowhere", show(site, pair))));
            }
        }
        check_root(site, located(), pair)?;
    }
    Ok(())
}

fn check_register(site: &Site, id: InstId, pairs: &[Pair], pair: &Pair, reg: RegId) -> Checked {
    let (subject, info) = (site.subject, site.subject.reg(reg));
    check_allocatable(site, reg)?;
    let shape = (subject.shape(pair.input.reg).bank, 1, 0, pair.view.width);
    let is_written = pairs
        .iter()
        .filter(|it| it.input.is_def())
        .filter_map(Pair::reg)
        .any(|it| share_unit(subject.reg(it), info));
    let is_lost_by = |operand: &Operand| {
        let Operand::Mask(mask) = *operand else { return false };
        let kept = subject.function.masks[mask].preserved.iter().map(|&it| subject.reg(it));
        pair.view.read
            & !kept.filter(|it| share_unit(it, info)).fold(0, |all, it| all | bytes_of(it))
            != 0
    };
    let is_lost = is_written || subject.function.operands_of(id).iter().any(is_lost_by);
    let (kind, problem) = if (info.bank, info.lanes, info.offset, info.bytes) != shape {
        (Class, "has the wrong shape")
    } else if pair.input.is_def() {
        (Class, "is a root, and must be in a slot")
    } else if pair.flags.contains(Flags::RENAMABLE) {
        (Class, "is located, but a later pass may choose another register")
    } else if is_lost && !pair.flags.contains(Flags::UNDEF) {
        (Overlap, "is located, but does not outlast the instruction")
    } else {
        return Ok(());
    };
    Err(site.fault(kind, format!("{} {problem}", show(site, pair))))
}

/// A root's slot is that of its result and of each located use of its register, and of nothing else.
fn check_root<'a>(
    site: &Site,
    located: impl Iterator<Item = &'a Pair> + Clone,
    pair: &Pair,
) -> Checked {
    let slot = |it: &Pair| if let Place::Slot(slot, _) = it.place { Some(slot) } else { None };
    let own = root_of(located.clone(), pair);
    for root in located.filter(|it| it.input.is_def()) {
        let belongs = own == root.position;
        if belongs != (slot(pair) == slot(root)) {
            let (kind, verb) = if belongs { (Tie, "is not in") } else { (Overlap, "is in") };
            let (pair, root) = (show(site, pair), show(site, root));
            return Err(site.fault(kind, format!("{pair} {verb} the slot of the root {root}")));
        }
    }
    Ok(())
}

/// The position of the def that a located operand is, or that it or a namesake is tied to, or else
/// of a namesake that is a def with no tie.
fn root_of<'a>(located: impl Iterator<Item = &'a Pair> + Clone, pair: &Pair) -> Option<usize> {
    if pair.input.is_def() {
        return pair.position;
    }
    let tie = |it: &Pair| it.input.tied_to.map(usize::from);
    let has_its_name =
        |it: &&Pair| (it.input.reg, it.input.sub) == (pair.input.reg, pair.input.sub);
    let mut namesakes = located.clone().filter(has_its_name);
    tie(pair).or_else(|| namesakes.clone().find_map(tie)).or_else(|| {
        let def = namesakes.find(|it| it.input.is_def())?.position;
        def.filter(|_| located.clone().all(|it| tie(it) != def))
    })
}
