//! The webs that are live at the point that the colourer has reached.
//!
//! Where no recolouring will follow, nothing is recorded, and each unit stands for its web.

use super::graph::Graph;
use super::sections;
use super::web::{Colour, Colours, SectionId, Web, WebAffinity, WebInfo};
use super::windows::Cursor;
use crate::engine::analyse::Context;
use crate::engine::collections::{Refill, UnitSet, ones_in};
use crate::prelude::*;
use crate::tables::{Target, Unit};

#[derive(Debug, Default)]
pub(crate) struct Webs {
    graph: Graph,
    units: Vec<Occupant>,
    /// For each section, or for none if nothing is recorded.
    tracks: Vec<Track>,
    /// New webs are live where there should be no frame.
    pub is_frameless: bool,
}

/// A unit, and its live web if it has one.
#[derive(Clone, Copy, Debug)]
struct Occupant {
    web: Web,
    seat: u8,
    section: SectionId,
    colour: Colour,
}

#[derive(Clone, Copy, Debug)]
struct Track {
    cursor: Cursor,
    live: Colours,
    allocatable: Colours,
    first_unit: Unit,
}

impl Webs {
    /// Every function must be for the same target.
    pub fn reset(&mut self, cx: &Context, are_recorded: bool) {
        if self.units.is_empty() {
            self.add_units(cx.machine.target);
        }
        self.graph.clear();
        for (unit, occupant) in self.units.iter_mut().enumerate() {
            occupant.web = if are_recorded { Web::NONE } else { Web::of_unit(Unit::new(unit)) };
        }
        let sections = self.graph.sections.iter().filter(|_| are_recorded);
        self.tracks.refill_from(sections.map(|section| Track {
            cursor: Cursor::FULL,
            live: 0,
            allocatable: section.colours(&cx.machine.registers.allocatable),
            first_unit: section.first,
        }));
    }

    fn add_units(&mut self, target: &Target) {
        self.graph.webs.push(WebInfo::new(Web::NONE, SectionId::default(), Default::default(), 0));
        for (section, info) in sections::of(target) {
            for (colour, unit) in (0..info.len).map(|it| (it as Colour, info.first.plus(it))) {
                self.graph.webs.push(WebInfo::new(Web::of_unit(unit), section, (unit, colour), 0));
                self.units.push(Occupant { web: Web::NONE, seat: 0, section, colour });
            }
            self.graph.sections.push(info);
        }
        self.graph.first_value = self.graph.webs.len();
    }

    /// Whether a web in one of these units could be given the other.
    #[inline]
    pub fn are_interchangeable(&self, a: Unit, b: Unit) -> bool {
        self.units[a].section == self.units[b].section || !self.are_recorded()
    }

    #[inline(always)]
    pub fn are_recorded(&self) -> bool {
        !self.tracks.is_empty()
    }

    /// The web in a unit that has one.
    #[inline(always)]
    pub fn at(&self, unit: Unit) -> Web {
        self.units[unit].web
    }

    #[inline(always)]
    pub fn live(&self, unit: Unit) -> Option<Web> {
        self.at(unit).some()
    }

    #[inline(always)]
    pub fn unit(&self, web: Web) -> Unit {
        self.graph.webs[web].unit
    }

    /// A web that is not live yet.
    #[inline(always)]
    pub fn create_in(&mut self, unit: Unit, is_frameless: bool) -> Web {
        let (Occupant { section, colour, .. }, web) =
            (self.units[unit], Web::new(self.graph.webs.len()));
        let Some(track) = self.tracks.get(section.index()) else { return Web::of_unit(unit) };
        self.graph.webs.push(WebInfo {
            is_frameless,
            ..WebInfo::new(web, section, (unit, colour), track.allocatable)
        });
        web
    }

    #[inline(always)]
    pub fn create(&mut self, unit: Unit) -> Web {
        self.create_in(unit, self.is_frameless)
    }

    #[inline(always)]
    pub fn open(&mut self, unit: Unit) -> Web {
        let web = self.create(unit);
        self.revive(unit, web);
        web
    }

    #[inline(always)]
    pub fn revive(&mut self, unit: Unit, web: Web) {
        let Occupant { section, colour, .. } = self.units[unit];
        let Some(seat) = self.take_seat(section, web) else { return };
        debug_assert_eq!(self.at(unit), Web::NONE, "two webs in one unit");
        (self.units[unit].web, self.units[unit].seat) = (web, seat);
        self.tracks[section].live |= 1 << (colour % 64);
    }

    #[inline(always)]
    pub fn end(&mut self, unit: Unit) {
        let occupant = &mut self.units[unit];
        let Some(track) = self.tracks.get_mut(occupant.section.index()) else { return };
        debug_assert_ne!(occupant.web, Web::NONE);
        self.graph.windows.leave_seat(&mut track.cursor, occupant.seat);
        track.live &= !(1 << (occupant.colour % 64));
        occupant.web = Web::NONE;
    }

    #[inline(always)]
    fn take_seat(&mut self, section: SectionId, web: Web) -> Option<u8> {
        if self.tracks.get(section.index())?.cursor.is_full() {
            self.open_window(section);
        }
        Some(self.graph.windows.take_seat(&mut self.tracks[section].cursor, web))
    }

    /// Moves the live webs on to a new window. A section has too few units for them to fill it.
    #[inline(never)]
    fn open_window(&mut self, section: SectionId) {
        let (Track { cursor, live, first_unit, .. }, windows) =
            (&mut self.tracks[section], &mut self.graph.windows);
        let units = ones_in(*live).map(|colour| first_unit.plus(colour));
        units.clone().for_each(|unit| windows.leave_seat(cursor, self.units[unit].seat));
        *cursor = windows.open();
        units.for_each(|unit| {
            self.units[unit].seat = windows.take_seat(cursor, self.units[unit].web)
        });
    }

    /// Gives the web in one unit another, which has been free for as long as it has lived. Returns
    /// it.
    pub fn retarget(&mut self, old: Unit, new: Unit) -> Web {
        let (Occupant { web, seat, section, colour }, to) =
            (self.units[old], self.units[new].colour);
        let Some(track) = self.tracks.get_mut(section.index()) else { return Web::of_unit(new) };
        track.live ^= 1 << colour | 1 << to;
        (self.units[old].web, self.units[new].web, self.units[new].seat) = (Web::NONE, web, seat);
        (self.graph.webs[web].unit, self.graph.webs[web].colour) = (new, to);
        web
    }

    /// Makes `web` interfere with all that are live, but for those in two units.
    pub fn separate(&mut self, web: Web, [a, b]: [Unit; 2]) {
        let section = self.units[a].section;
        let Some(seat) = self.take_seat(section, web) else { return };
        for unit in [a, b]
            .into_iter()
            .skip(usize::from(a == b))
            .filter(|&it| self.units[it].web != Web::NONE && self.units[it].section == section)
        {
            self.graph.windows.part(&self.tracks[section].cursor, seat, self.units[unit].seat);
        }
        self.graph.windows.leave_seat(&mut self.tracks[section].cursor, seat);
    }

    /// Lets the webs that are live in two units share one, as far as their present seats go.
    pub fn reconcile(&mut self, a: Unit, b: Unit) {
        if !self.are_interchangeable(a, b) {
            return;
        }
        self.graph.windows.part(
            &self.tracks[self.units[a].section].cursor,
            self.units[a].seat,
            self.units[b].seat,
        );
    }

    /// Keeps every live web out of all these units.
    #[inline(always)]
    pub fn close<const N: usize>(&mut self, sets: [&UnitSet; N]) {
        for track in self.tracks.iter().filter(|track| track.live != 0) {
            let closed = sets.iter().fold(0, |all, units| all | units.word_from(track.first_unit));
            for colour in ones_in(if closed & track.allocatable == 0 { 0 } else { track.live }) {
                self.graph.webs[self.units[track.first_unit.index() + colour].web]
                    .restrict(!closed);
            }
        }
    }

    /// Holds a web to `units`.
    #[inline]
    pub fn restrict(&mut self, web: Web, units: &UnitSet) {
        let info = &mut self.graph.webs[web];
        self.tracks
            .get(info.section.index())
            .into_iter()
            .for_each(|it| info.restrict(units.word_from(it.first_unit)));
    }

    /// Keeps a web in the unit that it has.
    #[inline]
    pub fn pin(&mut self, web: Web) {
        self.restrict(web, &UnitSet::EMPTY);
    }

    /// Counts an instruction that would be shorter if the web had a compact register.
    #[inline(always)]
    pub fn name(&mut self, web: Web, counts: bool) {
        let info = &mut self.graph.webs[web];
        info.namings = info.namings.saturating_add(counts.into());
    }

    #[inline(always)]
    pub fn add_affinity(&mut self, affinity: WebAffinity) {
        if self.are_recorded() {
            self.graph.affinities.push(affinity);
        }
    }

    /// Makes one web of two that have the same unit.
    #[inline]
    pub fn join(&mut self, a: Web, b: Web) {
        self.graph.join(a, b);
    }

    /// Ends the webs that are still live.
    pub fn finish(&mut self) -> &mut Graph {
        for section in 0..self.tracks.len() {
            let Track { live, first_unit, .. } = self.tracks[section];
            ones_in(live).for_each(|colour| self.end(first_unit.plus(colour)));
        }
        &mut self.graph
    }

    /// Lists the unit that each web has in the end.
    pub fn list_units(&self, out: &mut Vec<Unit>) {
        let (webs, first_value) = (&self.graph.webs, self.graph.first_value);
        out.truncate(first_value);
        out.extend(webs[out.len()..first_value].iter().map(|web| web.unit));
        out.extend(
            webs[first_value..].iter().map(|web| {
                self.tracks[web.section].first_unit.plus(webs[web.leader].colour.into())
            }),
        );
    }
}
