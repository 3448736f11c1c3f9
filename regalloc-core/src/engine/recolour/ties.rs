//! The ways to carry out a tied instruction whose use and result have different units.

use super::graph::{Web, Wish};
use super::webs::Places;
use crate::Technique;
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
    pub fn plain(
        cx: &Context,
        plan: &Plan,
        places: &Places,
        step: StepId,
        id: PortId,
        used: Web,
    ) -> Option<Self> {
        let (ssa, port) = (cx.ssa, &cx.ssa.ports[id]);
        let is_only_result =
            ssa.ports_of(step).iter().filter(|port| port.is_written()).count() == 1;
        if !(matches!(ssa.reads(port), [value] if value.is_defined())
            && is_only_result
            && !port.early
            && ssa.step(step).is_single_instruction())
        {
            return None;
        }
        let mut tie = Self { step, port: id, used, partner: None, three_address: None };
        if plan.folds[step].is_none() && !port.updates {
            tie.partner = cx.commuted(step, id).and_then(|(variant, port)| {
                Some(Partner { variant, port, web: places.ports[port].some()? })
            });
            tie.three_address = cx.three_address(step).filter(|_| cx.uses(Technique::ThreeAddress));
        }
        Some(tie)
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
