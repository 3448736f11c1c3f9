//! Opens the cycles among an edge's moves, where a cycle costs more than as many moves in a chain.
//!
//! ```text
//!     a = a % b                 t = a % b
//!     a, b = b, a        =>     a, b = b, t
//! ```
//!
//! On a back edge, the first source of a chain also gets a unit that nothing else has. The chain can
//! then be hoisted to where that value is not live yet, and is one move shorter there.

use smallvec::SmallVec;

use super::painter::Painter;
use super::palette;
use crate::engine::analyse::cfg::{Edge, EdgeId};
use crate::engine::assign::cost::{Cost, cost_of};
use crate::engine::assign::moves::Move;
use crate::engine::assign::webs::{Colours, Web};

/// What an attempt may spend.
const BUDGET: usize = 100;

/// Moves that are real, each a destination and a source.
type Pairs = SmallVec<[[Web; 2]; 16]>;

/// The moves of one edge and bank are mostly in a row.
pub(super) fn open(painter: &mut Painter, on_edges: &[(EdgeId, Move<Web>)]) {
    let cx = painter.cx;
    for moves in on_edges.chunk_by(|a, b| a.0 == b.0 && a.1.bank == b.1.bank) {
        let (edge, bank) = (&cx.cfg.edges[moves[0].0], moves[0].1.bank);
        let (are_dear, goes_back) =
            (cx.machine.forms.cost_of_cycle(bank, 2) > 2, edge.to <= edge.from);
        if moves.len() < 2 || !(are_dear || goes_back) {
            continue;
        }
        let (pairs, written) = real_moves(painter, moves);
        if are_dear && pairs.len() > 1 {
            open_cycles(painter, edge, pairs.clone(), written);
        }
        if goes_back && pairs.len() > 1 {
            isolate_heads(painter, edge, &pairs, written);
        }
    }
}

/// Also returns the colours of all destinations.
fn real_moves(painter: &Painter, moves: &[(EdgeId, Move<Web>)]) -> (Pairs, Colours) {
    let (mut pairs, mut written) = (Pairs::new(), 0);
    for (to, from) in moves.iter().filter_map(|(_, it)| it.to.register().zip(it.from.register())) {
        let [to, from] = [to, from].map(|web| painter.graph.webs[web].leader);
        written |= colour(painter, to);
        if colour(painter, to) != colour(painter, from) {
            pairs.push([to, from]);
        }
    }
    (pairs, written)
}

fn open_cycles(painter: &mut Painter, edge: &Edge, mut pairs: Pairs, written: Colours) {
    // The sources that are defined last are the shortest, and so the easiest to move.
    pairs.sort_unstable_by_key(|&[_, from]| from);
    keep_cycles(painter, &mut pairs);
    // It spares a move, but must not bring about another that runs as often.
    let gain = cost_of(edge.frequency) * 3 / 4;
    for pair @ [_, source] in pairs.clone().into_iter().rev() {
        if pairs.contains(&pair) && set_apart(painter, source, !written, gain) {
            keep_cycles(painter, &mut pairs);
        }
    }
}

fn isolate_heads(painter: &mut Painter, edge: &Edge, pairs: &Pairs, written: Colours) {
    // The gain is unsure, so it pays for little more than a longer encoding.
    let gain = 1 + cost_of(edge.frequency) / 64;
    for &[_, source] in pairs {
        if colour(painter, source) & written == 0 {
            let unused = painter.palette.unused(painter.graph.webs[source].section);
            set_apart(painter, source, unused & !written, gain);
        }
    }
}

/// Gives a web a free one of `colours`, if that costs less than `gain`.
fn set_apart(painter: &mut Painter, web: Web, colours: Colours, gain: Cost) -> bool {
    let info = &painter.graph.webs[web];
    let free = painter.graph.windows.free_among(info, colours);
    let colour = palette::best(painter.cx, &painter.graph.sections[info.section], free);
    colour.is_some_and(|it| painter.attempt_within(web, it, gain, BUDGET))
}

fn colour(painter: &Painter, web: Web) -> Colours {
    1 << painter.graph.webs[web].colour
}

/// Leaves the moves that are in cycles.
fn keep_cycles(painter: &Painter, pairs: &mut Pairs) {
    let mut count = usize::MAX;
    while core::mem::replace(&mut count, pairs.len()) != pairs.len() {
        let read = pairs.iter().fold(0, |all, &[_, from]| all | colour(painter, from));
        pairs.retain(|&mut [to, _]| colour(painter, to) & read != 0);
    }
}
