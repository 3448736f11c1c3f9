//! Writes the webs' new units back into the colouring.

use super::graph::{Graph, Web};
use super::ties::Untying;
use super::webs::{Link, Links, Places};
use crate::engine::colour::{Colouring, Shuffle};
use crate::engine::context::Context;
use crate::engine::moves::{Move, Place, Source};
use crate::engine::ssa::StepKind;
use crate::ir::Span;

pub(super) fn apply(cx: &Context, graph: &Graph, places: &Places, colouring: &mut Colouring) {
    let unit_of = |web: &Option<Web>| web.map(|web| graph.unit_of(web));
    colouring.entry = places.entry.iter().map(unit_of).collect();
    colouring.exit = places.exit.iter().map(unit_of).collect();
    for (base, web) in colouring.bases.iter_mut().zip(&places.ports) {
        *base = unit_of(web).unwrap_or(*base);
    }
    for tie in &places.ties {
        let untying = tie.untying(graph, colouring.bases[tie.port]);
        if let Some(Untying::Commuted { partner, .. }) = untying {
            colouring.bases[partner] = graph.unit_of(tie.used);
        }
        colouring.untyings[tie.step] = untying;
    }
    let webs = cx.machine.target.unit_count()..graph.webs.len();
    colouring.used = webs.map(|web| graph.unit_of(Web::new(web))).collect();
    colouring.shuffle_of.fill(None);
    colouring.shuffles.clear();
    colouring.moves.clear();
    places.shuffles.iter().for_each(|shuffle| add_shuffle(cx, graph, places, shuffle, colouring));
}

fn add_shuffle(cx: &Context, graph: &Graph, places: &Places, shuffle: &Links, out: &mut Colouring) {
    let links = &places.links[shuffle.links.range()];
    let receives = cx.ssa.step(shuffle.step).kind == StepKind::Receive;
    let moves = links.iter().map(|link| link.as_move(graph));
    let is_needed = |next: &Move| {
        next.from != Source::Place(next.to) && !(receives && next.from == Source::Undefined)
    };
    let moves = Span::append(&mut out.moves, moves.filter(is_needed));
    if !moves.is_empty() {
        let mut busy = cx.fixed(shuffle.step).units.closed_before;
        let webs = places.bystanders[shuffle.bystanders.range()].iter().copied();
        busy.extend(
            webs.chain(links.iter().filter_map(|link| link.to)).map(|web| graph.unit_of(web)),
        );
        out.shuffle_of[shuffle.step] = Some(out.shuffles.len() as u32);
        out.shuffles.push(Shuffle { moves, busy });
    }
}

impl Link {
    fn as_move(&self, graph: &Graph) -> Move {
        let place = |web| Place::Unit(graph.unit_of(web));
        Move {
            to: self.to.map_or(self.original.to, place),
            from: match (self.original.from, self.from) {
                (Source::Derived(value, _), _) => {
                    Source::Derived(value, self.ingredients.map(|web| graph.unit_of(web)))
                }
                (source, web) => web.map_or(source, |web| Source::Place(place(web))),
            },
            ..self.original
        }
    }
}
