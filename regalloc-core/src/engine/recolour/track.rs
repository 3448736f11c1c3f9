//! The webs that are live in one bank at the point that the backward walk has reached.
//!
//! Seats are handed out in order. One therefore overlaps those that were live when it was taken,
//! and the run of those that are taken before it is given up. That is two words to note for each
//! seat, whatever the pressure.

use super::graph::{Colour, Colours, Graph, Web, each_bit};
use super::windows::{SEATS, Seats, Window, at};
use crate::engine::context::Context;
use crate::engine::unit_set::UnitSet;
use crate::tables::{BankId, Unit};

pub(super) struct Track {
    bank: BankId,
    first_unit: Unit,
    allocatable: Colours,
    pub lane_bytes: u8,
    /// The colours that are read later.
    pub live: Colours,
    /// For each of those.
    webs: [Web; SEATS],
    seats: [u8; SEATS],
    /// The position in [`Graph::windows`] of the window being filled.
    window: usize,
    taken: Seats,
    live_seats: Seats,
}

/// The webs of one bank that were live at some point.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Snapshot {
    window: u32,
    seats: Seats,
}

impl Snapshot {
    pub fn webs(self, graph: &Graph) -> impl Iterator<Item = Web> {
        each_bit(self.seats).map(move |seat| graph.windows[self.window as usize].webs[at(seat)])
    }
}

impl Track {
    pub fn new(cx: &Context, bank: BankId) -> Self {
        let info = &cx.machine.target.banks[bank];
        Self {
            bank,
            first_unit: info.first,
            allocatable: cx.machine.registers.banks[bank].word_from(info.first),
            lane_bytes: info.lane_bytes,
            live: 0,
            webs: [Web::NONE; SEATS],
            seats: [0; SEATS],
            window: 0,
            // With no seat left, the first web opens a window.
            taken: Seats::MAX,
            live_seats: 0,
        }
    }

    #[inline]
    pub fn colour_of(&self, unit: Unit) -> Colour {
        (unit.index() - self.first_unit.index()) as Colour
    }

    #[inline]
    pub fn colours_of(&self, units: &UnitSet) -> Colours {
        units.word_from(self.first_unit)
    }

    /// The web that is live in a colour, or [`Web::NONE`].
    #[inline]
    pub fn web(&self, colour: Colour) -> Web {
        self.webs[at(colour)]
    }

    pub fn snapshot(&self) -> Snapshot {
        Snapshot { window: self.window as u32, seats: self.live_seats }
    }

    /// The web that is live in `unit`, which starts here if there is none.
    #[inline(always)]
    pub fn read(&mut self, graph: &mut Graph, unit: Unit) -> Web {
        let colour = self.colour_of(unit);
        if self.web(colour) == Web::NONE {
            let web = graph.new_web(self.bank, colour, self.allocatable);
            self.revive(graph, colour, web);
        }
        self.web(colour)
    }

    #[inline(always)]
    pub fn revive(&mut self, graph: &mut Graph, colour: Colour, web: Web) {
        self.seats[at(colour)] = self.take_seat(graph, web);
        self.webs[at(colour)] = web;
        self.live |= 1 << at(colour);
    }

    #[inline(always)]
    pub fn end(&mut self, graph: &mut Graph, colour: Colour) {
        self.leave_seat(graph, self.seats[at(colour)]);
        self.webs[at(colour)] = Web::NONE;
        self.live &= !(1 << at(colour));
    }

    /// Makes `web`, which is not live, interfere with all that are but for some colours.
    pub fn separate(&mut self, graph: &mut Graph, web: Web, except: Colours) {
        let seat = self.take_seat(graph, web);
        each_bit(except & self.live).for_each(|it| self.part(graph, seat, self.seats[at(it)]));
        self.leave_seat(graph, seat);
    }

    /// Lets the webs in two live colours share a unit, as far as their present seats go.
    pub fn reconcile(&mut self, graph: &mut Graph, a: Colour, b: Colour) {
        self.part(graph, self.seats[at(a)], self.seats[at(b)]);
    }

    /// Keeps every live web out of some colours.
    #[inline]
    pub fn close(&self, graph: &mut Graph, colours: Colours) {
        each_bit(self.live).for_each(|colour| graph.webs[self.web(colour)].restrict(!colours));
    }

    /// Until a seat is left, its overlaps have the bits of all earlier seats inverted.
    #[inline(always)]
    fn take_seat(&mut self, graph: &mut Graph, web: Web) -> u8 {
        if self.taken == Seats::MAX {
            self.open_window(graph);
        }
        let (window, bit) = (&mut graph.windows[self.window], self.taken + 1);
        let seat = window.len;
        window.len += 1;
        self.taken |= bit;
        window.webs[at(seat)] = web;
        window.overlaps[at(seat)] = self.live_seats ^ self.taken;
        self.live_seats |= bit;
        seat
    }

    #[inline(always)]
    fn leave_seat(&mut self, graph: &mut Graph, seat: u8) {
        graph.windows[self.window].overlaps[at(seat)] ^= self.taken;
        self.live_seats ^= 1 << at(seat);
    }

    /// Takes back the overlap of two live seats.
    fn part(&self, graph: &mut Graph, a: u8, b: u8) {
        let overlaps = &mut graph.windows[self.window].overlaps;
        overlaps[at(a)] ^= 1 << b;
        overlaps[at(b)] ^= 1 << a;
    }

    /// Moves the live webs on to a new window. A bank has too few units for them to fill it.
    #[inline(never)]
    fn open_window(&mut self, graph: &mut Graph) {
        each_bit(self.live).for_each(|colour| self.leave_seat(graph, self.seats[at(colour)]));
        (self.window, self.taken) = (graph.windows.len(), 0);
        graph.windows.push(Window::EMPTY);
        for colour in each_bit(self.live) {
            self.seats[at(colour)] = self.take_seat(graph, self.web(colour));
        }
    }
}
