//! The ways to carry out a tied instruction whose use and result have different units.

use super::graph::{Web, Wish};
use crate::engine::colour::Cost;
use crate::engine::context::Context;
use crate::engine::spill::Plan;
use crate::engine::ssa::{PortId, StepId};
use crate::tables::Unit;

/// A three-address form is no slower than a tied one, but may be a little longer.
const THREE_ADDRESS_DISCOUNT: Cost = 10;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Untying {
    /// The use is moved to the port's unit first.
    Moved { port: PortId, from: Unit },
    /// This variant reads the use where it is. It has no tie.
    ThreeAddress { variant: u8, port: PortId, from: Unit },
    /// This variant ties the `partner`'s use instead, so the two ports have exchanged their reads.
    Commuted { variant: u8, port: PortId, partner: PortId },
}

/// A tie of one lane in a single instruction.
#[derive(Clone, Copy)]
pub(super) struct Tie {
    pub step: StepId,
    pub port: PortId,
    pub used: Web,
    pub partner: Option<Partner>,
    three_address: Option<u8>,
}

/// The use that could take over a tie.
#[derive(Clone, Copy)]
pub(super) struct Partner {
    variant: u8,
    pub port: PortId,
    pub web: Web,
}

impl Tie {
    /// The tie at a port, as yet without its webs, unless nothing could come of undoing it.
    pub fn at(
        cx: &Context,
        plan: &Plan,
        step: StepId,
        id: PortId,
        has_moves: bool,
    ) -> Option<Self> {
        let (info, port) = (cx.ssa.step(step), &cx.ssa.ports[id]);
        if !info.is_single_instruction() || info.writes.len() > 1 || port.early {
            return None;
        }
        let mut tie = Self { step, port: id, used: Web::NONE, partner: None, three_address: None };
        if plan.folds[step].is_none() && !port.updates {
            let (commuted, three_address) = cx.untied_variants(step, id);
            tie.partner = commuted.map(|(variant, port)| Partner { variant, port, web: Web::NONE });
            tie.three_address = three_address;
        }
        (has_moves || tie.partner.is_some() || tie.three_address.is_some()).then_some(tie)
    }

    pub fn wish(&self, result: Web, move_cost: Cost) -> Wish {
        let others = [self.used, self.partner.map_or(self.used, |partner| partner.web)];
        let cost = if self.three_address.is_some() {
            move_cost / THREE_ADDRESS_DISCOUNT
        } else {
            move_cost
        };
        Wish { web: result, others, cost }
    }

    pub fn untying(&self, units: &[Unit], result: Unit) -> Option<Untying> {
        let (port, from) = (self.port, units[self.used]);
        let partner = self.partner.filter(|partner| units[partner.web] == result);
        (from != result).then_some(match (partner, self.three_address) {
            (Some(Partner { variant, port: partner, .. }), _) => {
                Untying::Commuted { variant, port, partner }
            }
            (None, Some(variant)) => Untying::ThreeAddress { variant, port, from },
            (None, None) => Untying::Moved { port, from },
        })
    }
}
