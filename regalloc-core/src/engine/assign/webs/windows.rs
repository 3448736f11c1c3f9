//! Which webs interfere, as a row of small bit matrices.
//!
//! A *window* is a stretch of the function in which one bank has 64 *seats*. A web takes a seat
//! whenever it comes to life, and one in each further window that it lives into. Sets of seats are
//! then single words: those that overlap a given one, and those that have a given colour. Their
//! intersection is what stands in a web's way, found with one operation for each window that the
//! web reaches into, however many webs it interferes with.
//!
//! Seats are handed out in order. One therefore overlaps those that were live when it was taken,
//! and the run of those that are taken before it is given up. That is two words to note for each
//! seat, whatever the pressure.

use super::web::{Colour, Colours, Web, WebInfo, at};
use crate::engine::collections::ones_in;
use crate::prelude::*;

const SEATS: usize = u64::BITS as usize;

/// One bit for each seat of a window.
type Seats = u64;

#[derive(Clone, Debug)]
struct Window {
    /// The seats that have been taken.
    taken: Seats,
    webs: [Web; SEATS],
    /// For each seat, those that it overlaps. Until it is left, the bits of earlier seats are
    /// inverted.
    overlaps: [Seats; SEATS],
    /// For each colour, the seats that have it.
    coloured: [Seats; SEATS],
}

/// The part of a web that lies in one window.
#[derive(Clone, Copy, Debug)]
struct Piece {
    window: u32,
    next: u32,
    seats: Seats,
    overlaps: Seats,
}

#[derive(Debug, Default)]
pub(crate) struct Windows {
    windows: Vec<Window>,
    pieces: Vec<Piece>,
}

/// The window that one bank is filling.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cursor {
    window: usize,
    taken: Seats,
    live: Seats,
}

impl Cursor {
    /// With no seat left, the first web opens a window.
    pub const FULL: Self = Self { window: 0, taken: Seats::MAX, live: 0 };

    #[inline]
    pub fn is_full(&self) -> bool {
        self.taken == Seats::MAX
    }
}

impl Windows {
    pub(super) fn clear(&mut self) {
        self.windows.clear();
        self.pieces.clear();
    }

    /// All seats of the last must have been left.
    pub(super) fn open(&mut self) -> Cursor {
        self.windows.push(Window {
            taken: 0,
            webs: [Web::NONE; SEATS],
            overlaps: [0; SEATS],
            coloured: [0; SEATS],
        });
        Cursor { window: self.windows.len() - 1, taken: 0, live: 0 }
    }

    #[inline(always)]
    pub(super) fn take_seat(&mut self, cursor: &mut Cursor, web: Web) -> u8 {
        let (window, bit) = (&mut self.windows[cursor.window], cursor.taken + 1);
        let seat = bit.trailing_zeros() as u8;
        cursor.taken |= bit;
        (window.taken, window.webs[at(seat)], window.overlaps[at(seat)]) =
            (cursor.taken, web, cursor.live ^ cursor.taken);
        cursor.live |= bit;
        seat
    }

    #[inline(always)]
    pub(super) fn leave_seat(&mut self, cursor: &mut Cursor, seat: u8) {
        self.windows[cursor.window].overlaps[at(seat)] ^= cursor.taken;
        cursor.live ^= 1 << at(seat);
    }

    /// Takes back the overlap of two live seats.
    pub(super) fn part(&mut self, cursor: &Cursor, a: u8, b: u8) {
        let overlaps = &mut self.windows[cursor.window].overlaps;
        overlaps[at(a)] ^= 1 << b;
        overlaps[at(b)] ^= 1 << a;
    }

    /// Gives the seats to the leaders of their webs, and gathers them into pieces.
    pub(super) fn chain_pieces(&mut self, webs: &mut [WebInfo]) {
        for (window, Window { taken, webs: seated, overlaps, coloured }) in
            (0..).zip(&mut self.windows)
        {
            for (seat, (web, &overlaps)) in
                seated.iter_mut().zip(&*overlaps).enumerate().take(taken.trailing_ones() as usize)
            {
                *web = webs[*web].leader;
                let (info, seats) = (&mut webs[*web], 1 << seat);
                coloured[at(info.colour)] |= seats;
                if let Some(piece) =
                    self.pieces.get_mut(info.first_piece as usize).filter(|it| it.window == window)
                {
                    piece.seats |= seats;
                    piece.overlaps |= overlaps;
                } else {
                    let next = core::mem::replace(&mut info.first_piece, self.pieces.len() as u32);
                    info.size = info.size.saturating_add(1);
                    self.pieces.push(Piece { window, next, seats, overlaps });
                }
            }
        }
    }

    /// Calls `visit` for each web of one colour that interferes with `web`, maybe more than once,
    /// until it returns false. Returns whether it never did.
    #[inline]
    pub fn all_interfering(
        &self,
        web: &WebInfo,
        colour: Colour,
        mut visit: impl FnMut(Web) -> bool,
    ) -> bool {
        chain(&self.pieces, web).all(|piece| {
            let window = &self.windows[piece.window as usize];
            ones_in(piece.overlaps & window.coloured[at(colour)])
                .all(|seat| visit(window.webs[seat % SEATS]))
        })
    }

    /// The allowed ones among `colours` that nothing has which interferes with `web`.
    #[inline]
    pub fn free_among(&self, web: &WebInfo, colours: Colours) -> Colours {
        let mut free = web.allowed & colours;
        for piece in chain(&self.pieces, web) {
            let coloured = &self.windows[piece.window as usize].coloured;
            for colour in ones_in(free) {
                free ^= Colours::from(coloured[colour % SEATS] & piece.overlaps != 0) << colour;
            }
            if free == 0 {
                break;
            }
        }
        free
    }

    #[inline]
    pub fn paint(&mut self, web: &mut WebInfo, new: Colour) {
        let old = core::mem::replace(&mut web.colour, new);
        for piece in chain(&self.pieces, web) {
            let coloured = &mut self.windows[piece.window as usize].coloured;
            coloured[at(old)] ^= piece.seats;
            coloured[at(new)] ^= piece.seats;
        }
    }
}

#[inline]
fn chain<'a>(pieces: &'a [Piece], web: &WebInfo) -> impl Iterator<Item = &'a Piece> + use<'a> {
    let mut next = web.first_piece;
    core::iter::from_fn(move || pieces.get(next as usize).inspect(|piece| next = piece.next))
}
