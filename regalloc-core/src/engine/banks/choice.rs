//! Sends groups to the overflow bank until the ordinary one has room, or no more are worth it.

use super::crossings;
use super::groups::{Groups, owners};
use super::load::Load;
use super::overflow::Overflow;
use super::rewritten::Rewritten;
use crate::engine::analyse::Context;
use crate::engine::techniques::Technique;
use crate::engine::threads::Peak;
use crate::prelude::*;

/// The share of the ordinary bank to leave for temporaries and for the gaps between tuples.
const SLACK_SHARE: usize = 8;

/// The function with some registers in the overflow bank, if that is better.
pub(crate) fn choose(cx: &Context, peaks: &[Peak]) -> Option<Rewritten> {
    let crossing = cx.machine.forms.crossing.filter(|_| cx.uses(Technique::Overflow))?;
    let is_crowded = peaks[crossing.from].least() > cx.machine.bank(crossing.from).len;
    if cx.machine.bank(crossing.to).len == 0 || !is_crowded && peaks[crossing.to].all == 0 {
        return None;
    }
    let overflow = Load::is_affordable(cx, peaks).then(|| Overflow::new(cx, crossing))?;
    let Groups { leaders, costs } = Groups::new(&overflow);
    let slack = if is_crowded { cx.machine.bank(crossing.from).len / SLACK_SHARE } else { 0 };
    let owners = owners(cx, |vreg| leaders[vreg]);
    let is_chosen =
        Load::new(cx, (crossing.from, Some(crossing.to)), &owners, slack).relieve(&costs);
    let is_moved = Vec::from_iter(leaders.iter().map(|&it| is_chosen[it]));
    is_moved.contains(&true).then(|| crossings::rewrite(&overflow, &is_moved))
}
