//! Writes the webs' new units back into the colouring.

use super::graph::{Graph, Web};
use super::shuffles::{Link, Links};
use super::ties::Untying;
use super::webs::Places;
use crate::engine::colour::{Colouring, Shuffle};
use crate::engine::context::Context;
use crate::engine::moves::{Move, Place, Source};
use crate::engine::ssa::StepKind;
use crate::engine::unit_set::UnitSet;
use crate::ir::Span;
use crate::prelude::*;
use crate::tables::Unit;

pub(super) fn apply(cx: &Context, graph: &Graph, places: &Places, colouring: &mut Colouring) {
    let banks = cx.machine.target.banks;
    let units: Vec<Unit> = (graph.webs.iter())
        .map(|web| banks[web.bank].first.plus(graph.webs[web.leader].colour.into()))
        .collect();
    write_boundaries(cx, places, &units, colouring);
    for (base, web) in colouring.bases.iter_mut().zip(&places.ports) {
        *base = web.some().map_or(*base, |web| units[web]);
    }
    for tie in &places.ties {
        let Some(untying) = tie.untying(&units, colouring.bases[tie.port]) else { continue };
        if let Untying::Commuted { partner, .. } = untying {
            colouring.bases[partner] = units[tie.used];
        }
        colouring.untyings[tie.step] = Some(untying);
    }
    colouring.shuffles.clear();
    colouring.moves.clear();
    let writer = Writer { cx, graph, places, units: &units };
    places.shuffles.iter().for_each(|shuffle| writer.add_shuffle(shuffle, colouring));
}

/// An edge brings what its end wants, but for its departures.
fn write_boundaries(cx: &Context, places: &Places, units: &[Unit], colouring: &mut Colouring) {
    let Colouring { entry, exit, .. } = colouring;
    entry.fill(None);
    places.arrivals.iter().for_each(|it| entry[it.position as usize] = Some(units[it.web]));
    exit.clear();
    for edge in &cx.cfg.edges {
        exit.extend_from_slice(&entry[cx.liveness.entry_row(edge.to)]);
    }
    for departure in &places.departures {
        exit[departure.position as usize] = departure.web.some().map(|web| units[web]);
    }
}

struct Writer<'a> {
    cx: &'a Context<'a>,
    graph: &'a Graph,
    places: &'a Places,
    /// For each web.
    units: &'a [Unit],
}

impl Writer<'_> {
    fn add_shuffle(&self, shuffle: &Links, out: &mut Colouring) {
        let links = &self.places.links[shuffle.links.range()];
        let receives = self.cx.ssa.step(shuffle.step).kind == StepKind::Receive;
        let start = out.moves.len();
        for next in links.iter().map(|link| self.as_move(link)) {
            if next.from != Source::Place(next.to) && !(receives && next.from == Source::Undefined)
            {
                out.moves.push(next);
            }
        }
        let moves = Span::new(start, out.moves.len());
        out.shuffle_of[shuffle.step] = (!moves.is_empty()).then_some(out.shuffles.len() as u32);
        if !moves.is_empty() {
            let busy = match may_need_a_spare(&out.moves[start..]) {
                true => self.busy(links) | self.cx.fixed(shuffle.step).units.closed_before,
                false => self.cx.machine.registers.allocatable,
            };
            out.shuffles.push(Shuffle { moves, busy });
        }
    }

    #[inline]
    fn as_move(&self, link: &Link) -> Move {
        let place = |web: Web| Place::Unit(self.units[web]);
        Move {
            to: link.to.some().map_or(link.original.to, place),
            from: match link.original.from {
                Source::Derived(value, _) => {
                    Source::Derived(value, link.ingredients.map(|web| self.units[web]))
                }
                source => link.from.some().map_or(source, |web| Source::Place(place(web))),
            },
            ..link.original
        }
    }

    /// The units that matter before or after a parallel move, in the banks that it has moves in.
    fn busy(&self, links: &[Link]) -> UnitSet {
        let ends = links.iter().flat_map(|link| [link.to, link.from]).filter_map(Web::some);
        let runs = links.chunk_by(|a, b| a.bystanders == b.bystanders);
        let bystanders = runs.flat_map(|run| run[0].bystanders.webs(self.graph));
        ends.chain(bystanders).map(|web| self.units[web]).collect()
    }
}

/// Only a cycle, or a move that no register takes part in, needs a unit to spare.
#[inline]
fn may_need_a_spare(moves: &[Move]) -> bool {
    let bit = |unit: Unit| 1u64 << (unit.index() % 64);
    let (mut written, mut read) = (0, 0);
    for next in moves {
        let Some(to) = next.to.unit() else { return true };
        written |= bit(to);
        read |= next.from.unit().map_or(0, bit);
    }
    (written & read).count_ones() > 1
}
