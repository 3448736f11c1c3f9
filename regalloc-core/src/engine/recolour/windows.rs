//! Which webs interfere, as a row of small bit matrices.
//!
//! A *window* is a stretch of the function in which one bank has 64 *seats*. A web takes a seat
//! whenever it comes to life, and one in each further window that it lives into. Sets of seats are
//! then single words: those that overlap a given one, and those that have a given colour. Their
//! intersection is what stands in a web's way, found with one operation for each window that the
//! web reaches into, however many webs it interferes with.

use super::graph::{Colour, Colours, Graph, Web, each_bit};
use crate::entity::entity;

pub(super) const SEATS: usize = u64::BITS as usize;

/// One bit for each seat of a window.
pub(super) type Seats = u64;

entity! {
    pub(super) struct PieceId(u32);
}

impl PieceId {
    pub const END: Self = Self(u32::MAX);
}

/// A seat or a colour as an index that is plainly within bounds.
#[inline]
pub(super) fn at(position: u8) -> usize {
    usize::from(position) % SEATS
}

#[derive(Clone)]
pub(super) struct Window {
    /// How many seats are taken.
    pub len: u8,
    pub webs: [Web; SEATS],
    /// For each seat, those that it overlaps.
    pub overlaps: [Seats; SEATS],
    /// For each colour, the seats that have it.
    pub coloured: [Seats; SEATS],
}

impl Window {
    pub const EMPTY: Self =
        Self { len: 0, webs: [Web::NONE; SEATS], overlaps: [0; SEATS], coloured: [0; SEATS] };
}

/// The part of a web that lies in one window.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    window: u32,
    next: PieceId,
    seats: Seats,
    overlaps: Seats,
}

impl Graph {
    /// Gives the seats to the leaders of their webs, and gathers them into pieces.
    pub(super) fn chain_pieces(&mut self) {
        let Self { webs, windows, pieces, .. } = self;
        pieces.reserve(windows.iter().map(|window| usize::from(window.len)).sum());
        for (window, Window { len, webs: seated, overlaps, coloured }) in (0..).zip(windows) {
            for seat in 0..*len {
                let web = webs[seated[at(seat)]].leader;
                seated[at(seat)] = web;
                let (info, seats, overlaps) = (&mut webs[web], 1 << seat, overlaps[at(seat)]);
                coloured[at(info.colour)] |= seats;
                let latest = pieces.get_mut(info.first_piece.index());
                if let Some(piece) = latest.filter(|piece| piece.window == window) {
                    piece.seats |= seats;
                    piece.overlaps |= overlaps;
                } else {
                    let next =
                        core::mem::replace(&mut info.first_piece, PieceId::new(pieces.len()));
                    info.size = info.size.saturating_add(1);
                    pieces.push(Piece { window, next, seats, overlaps });
                }
            }
        }
    }

    /// Calls `visit` for each web of one colour that interferes with `web`, maybe more than once,
    /// until it returns false. Returns whether it never did.
    #[inline]
    pub fn all_rivals(&self, web: Web, colour: Colour, mut visit: impl FnMut(Web) -> bool) -> bool {
        chain(&self.pieces, self.webs[web].first_piece).all(|piece| {
            let window = &self.windows[piece.window as usize];
            each_bit(piece.overlaps & window.coloured[at(colour)])
                .all(|seat| visit(window.webs[at(seat)]))
        })
    }

    /// The allowed ones among `colours` that nothing has which interferes with `web`.
    #[inline]
    pub fn free_among(&self, web: Web, colours: Colours) -> Colours {
        let mut free = self.webs[web].allowed & colours;
        for piece in chain(&self.pieces, self.webs[web].first_piece) {
            let coloured = &self.windows[piece.window as usize].coloured;
            for colour in each_bit(free) {
                free ^= Colours::from(coloured[at(colour)] & piece.overlaps != 0) << colour;
            }
            if free == 0 {
                break;
            }
        }
        free
    }

    #[inline]
    pub fn paint(&mut self, web: Web, new: Colour) {
        let info = &mut self.webs[web];
        let old = core::mem::replace(&mut info.colour, new);
        for piece in chain(&self.pieces, info.first_piece) {
            let coloured = &mut self.windows[piece.window as usize].coloured;
            coloured[at(old)] ^= piece.seats;
            coloured[at(new)] ^= piece.seats;
        }
    }
}

#[inline]
fn chain(pieces: &[Piece], mut next: PieceId) -> impl Iterator<Item = &Piece> {
    core::iter::from_fn(move || {
        let piece = pieces.get(next.index())?;
        next = piece.next;
        Some(piece)
    })
}
