//! Webs, what keeps them apart, and what draws them together.

use crate::engine::colour::Cost;
use crate::engine::context::Context;
use crate::engine::lists::Lists;
use crate::engine::unit_set::UnitSet;
use crate::entity::entity;
use crate::tables::{BankId, Unit};

entity! {
    /// The first webs are the units themselves, which stand for the input's physical registers.
    pub(super) struct Web(u32);
}

impl Web {
    pub fn of_unit(unit: Unit) -> Self {
        Self::new(unit.index())
    }
}

/// A unit's position in its bank.
pub(super) type Colour = u8;
/// One bit for each colour.
pub(super) type Colours = u64;

pub(super) fn each_colour(mut colours: Colours) -> impl Iterator<Item = Colour> {
    core::iter::from_fn(move || {
        let colour = (colours != 0).then(|| colours.trailing_zeros() as Colour);
        colours &= colours.wrapping_sub(1);
        colour
    })
}

#[derive(Clone, Copy, Debug)]
pub(super) struct WebInfo {
    pub bank: BankId,
    pub colour: Colour,
    pub allowed: Colours,
    /// It is live where there should be no frame, and so no callee-saved register.
    pub is_frameless: bool,
    /// The web that it has become part of, or itself.
    leader: Web,
}

/// It costs `cost` unless `web` has the colour of one of the `others`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Wish {
    pub web: Web,
    pub others: [Web; 2],
    pub cost: Cost,
}

pub(super) struct Graph {
    pub webs: Vec<WebInfo>,
    pub wishes: Vec<Wish>,
    /// The webs that each web interferes with, some more than once.
    pub neighbours: Lists<Web>,
    /// The positions of the wishes that each web takes part in.
    pub wishes_of: Lists<u32>,
    conflicts: Vec<(u32, Web)>,
    first_units: Vec<Unit>,
}

impl Graph {
    pub fn new(cx: &Context) -> Self {
        let (banks, steps) = (cx.machine.target.banks, cx.ssa.steps.items.len());
        let mut graph = Self {
            webs: Vec::with_capacity(cx.machine.target.unit_count() + 2 * steps),
            wishes: Vec::with_capacity(steps),
            neighbours: Lists::default(),
            wishes_of: Lists::default(),
            conflicts: Vec::with_capacity(8 * steps),
            first_units: banks.iter().map(|bank| bank.first).collect(),
        };
        for (unit, &bank) in cx.machine.registers.bank_of.iter().enumerate() {
            graph.add_web(bank, Unit::new(unit), 0);
        }
        graph
    }

    #[inline]
    pub fn add_web(&mut self, bank: BankId, unit: Unit, allowed: Colours) -> Web {
        let leader = Web::new(self.webs.len());
        self.webs.push(WebInfo {
            bank,
            colour: self.colour_of(bank, unit),
            allowed,
            is_frameless: false,
            leader,
        });
        leader
    }

    #[inline]
    pub fn colour_of(&self, bank: BankId, unit: Unit) -> Colour {
        (unit.index() - self.first_units[bank].index()) as Colour
    }

    #[inline]
    pub fn colours_of(&self, bank: BankId, units: &UnitSet) -> Colours {
        units.word_from(self.first_units[bank])
    }

    #[inline]
    pub fn unit(&self, bank: BankId, colour: Colour) -> Unit {
        self.first_units[bank].plus(colour.into())
    }

    /// Where a web is, once the graph is finished.
    #[inline]
    pub fn unit_of(&self, web: Web) -> Unit {
        let info = &self.webs[self.webs[web].leader];
        self.unit(info.bank, info.colour)
    }

    #[inline]
    pub fn restrict(&mut self, web: Web, units: &UnitSet) {
        self.webs[web].allowed &= self.colours_of(self.webs[web].bank, units);
    }

    /// Keeps a web in the unit that it has.
    pub fn pin(&mut self, web: Web) {
        self.webs[web].allowed = 0;
    }

    #[inline]
    pub fn separate(&mut self, a: Web, b: Web) {
        self.conflicts.push((a.index() as u32, b));
    }

    #[inline]
    pub fn wish(&mut self, web: Web, other: Web, cost: Cost) {
        self.wishes.push(Wish { web, others: [other; 2], cost });
    }

    /// Makes one web of two that have the same unit.
    #[inline]
    pub fn join(&mut self, a: Web, b: Web) {
        let (a, b) = (self.leader(a), self.leader(b));
        self.webs[a.max(b)].leader = a.min(b);
    }

    #[inline]
    fn leader(&mut self, mut web: Web) -> Web {
        while self.webs[web].leader != web {
            self.webs[web].leader = self.webs[self.webs[web].leader].leader;
            web = self.webs[web].leader;
        }
        web
    }

    /// Puts everything in terms of leaders, and lists it by web.
    pub fn finish(&mut self) {
        // A leader comes before its members, so one pass resolves every chain.
        for web in (0..self.webs.len()).map(Web::new) {
            let WebInfo { leader, allowed, is_frameless, .. } = self.webs[web];
            let leader = self.webs[leader].leader;
            self.webs[web].leader = leader;
            self.webs[leader].allowed &= allowed;
            self.webs[leader].is_frameless |= is_frameless;
        }
        // A value may share a unit with the physical register that it was copied to or from.
        self.webs.iter_mut().for_each(|web| web.allowed |= 1 << (web.colour % 64));
        let leader = |web: Web| self.webs[web].leader;

        let mut pairs = Vec::with_capacity(2 * self.conflicts.len());
        for &(a, b) in &self.conflicts {
            let (a, b) = (leader(Web::new(a as usize)), leader(b));
            if a != b {
                pairs.extend([(a.index() as u32, b), (b.index() as u32, a)]);
            }
        }
        self.neighbours = Lists::group(self.webs.len(), &pairs);

        self.wishes.retain_mut(|wish| {
            (wish.web, wish.others) = (leader(wish.web), wish.others.map(leader));
            !wish.others.contains(&wish.web)
        });
        let mut members = Vec::with_capacity(2 * self.wishes.len());
        for (position, &Wish { web, others: [first, second], .. }) in (0..).zip(&self.wishes) {
            let webs = [web, first].into_iter().chain((second != first).then_some(second));
            members.extend(webs.map(|web| (web.index() as u32, position)));
        }
        self.wishes_of = Lists::group(self.webs.len(), &members);
    }

    #[inline]
    pub fn is_leader(&self, web: Web) -> bool {
        self.webs[web].leader == web
    }

    #[inline]
    pub fn is_granted(&self, wish: &Wish) -> bool {
        wish.others.iter().any(|&other| self.webs[other].colour == self.webs[wish.web].colour)
    }
}
