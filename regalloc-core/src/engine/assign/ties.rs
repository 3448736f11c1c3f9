//! The ways to carry out a tied instruction whose use and result have different units.

use super::cost::Cost;
use super::webs::{Web, WebAffinity};
use crate::engine::analyse::Context;
use crate::engine::analyse::ssa::{PortId, StepId};
use crate::engine::analyse::variants::{self, Untied};
use crate::tables::Unit;

/// A three-address form is no slower than a tied one, but may be a little longer.
const THREE_ADDRESS_DISCOUNT: Cost = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Untying {
    /// The use is moved to the result's unit first.
    Moved,
    /// This variant reads the use where it is. It has no tie.
    ThreeAddress(u8),
    /// This variant ties the use at another port instead.
    Commuted(u8, PortId),
}

/// A tie of one lane in a single instruction.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tie {
    pub port: PortId,
    forms: Untied,
}

impl Tie {
    /// The tie at a port, unless nothing could come of undoing it.
    #[inline]
    pub(super) fn at(
        cx: &Context,
        id: StepId,
        port: PortId,
        is_folded: bool,
        has_moves: bool,
    ) -> Option<Self> {
        let (step, info) = (cx.ssa.step(id), &cx.ssa.ports[port]);
        if step.sole_instruction().is_none() || step.write_count > 1 || info.early {
            return None;
        }
        let forms = if is_folded || info.updates {
            Untied::default()
        } else {
            variants::untied(cx, id, port)
        };
        (has_moves || forms.commuted.is_some() || forms.three_address.is_some())
            .then_some(Self { port, forms })
    }

    /// The lane of the use that could take over the tie.
    #[inline]
    pub(super) fn partner(&self, cx: &Context) -> Option<usize> {
        self.forms.commuted.map(|(_, port)| cx.ssa.ports[port].reads().start)
    }

    /// `lanes` has the web of each lane.
    #[inline]
    pub(super) fn affinity(&self, cx: &Context, lanes: &[Web], move_cost: Cost) -> WebAffinity {
        let port = &cx.ssa.ports[self.port];
        let used = port.reads().start;
        let cost = if self.forms.three_address.is_some() {
            move_cost / THREE_ADDRESS_DISCOUNT
        } else {
            move_cost
        };
        WebAffinity {
            web: lanes[port.writes().start],
            others: [lanes[used], lanes[self.partner(cx).unwrap_or(used)]],
            cost,
        }
    }

    /// `lanes` has the unit of each lane.
    #[inline]
    pub fn untying(&self, cx: &Context, lanes: &[Unit]) -> Option<Untying> {
        let port = &cx.ssa.ports[self.port];
        let result =
            Some(lanes[port.writes().start]).filter(|&it| it != lanes[port.reads().start])?;
        Some(match (self.forms.commuted, self.forms.three_address) {
            (Some((variant, other)), _) if lanes[cx.ssa.ports[other].reads().start] == result => {
                Untying::Commuted(variant, other)
            }
            (_, Some(variant)) => Untying::ThreeAddress(variant),
            (_, None) => Untying::Moved,
        })
    }
}
