//! Webs, what keeps them apart, and what draws them together.

use crate::engine::colour::Cost;
use crate::engine::context::Context;
use crate::engine::lists::Lists;
use crate::engine::unit_set::UnitSet;
use crate::entity::entity;
use crate::prelude::*;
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
    pub allowed: Colours,
    /// It is live where there should be no frame, and so no callee-saved register.
    pub is_frameless: bool,
    /// How many instructions would be shorter if it had a compact register.
    pub namings: u32,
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

/// A wish as one of its webs sees it.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Bond {
    pub friends: [Web; 2],
    pub cost: Cost,
    /// The web is one of two that the first friend would settle for, and the second is the other.
    is_alternative: bool,
}

impl Bond {
    /// The colours that would grant the wish, unless it is granted whatever this web does.
    #[inline]
    pub fn wanted(&self, colours: &[Colour]) -> Option<[Colour; 2]> {
        let [first, second] = self.friends.map(|friend| colours[friend]);
        if self.is_alternative {
            (first != second).then_some([first; 2])
        } else {
            Some([first, second])
        }
    }
}

pub(super) struct Graph {
    pub webs: Vec<WebInfo>,
    pub colours: Vec<Colour>,
    pub wishes: Vec<Wish>,
    /// The webs that each web interferes with, some more than once.
    pub neighbours: Lists<Web>,
    pub bonds: Lists<Bond>,
    conflicts: Vec<[Web; 2]>,
    first_units: Vec<Unit>,
}

impl Graph {
    pub fn new(cx: &Context) -> Self {
        let (banks, steps) = (cx.machine.target.banks, cx.ssa.steps.items.len());
        let mut graph = Self {
            webs: Vec::with_capacity(cx.machine.target.unit_count() + 2 * steps),
            wishes: Vec::with_capacity(steps),
            neighbours: Lists::default(),
            bonds: Lists::default(),
            colours: Vec::with_capacity(cx.machine.target.unit_count() + 2 * steps),
            conflicts: Vec::with_capacity(12 * steps),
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
        self.webs.push(WebInfo { bank, allowed, is_frameless: false, namings: 0, leader });
        self.colours.push(self.colour_of(bank, unit));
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
        let info = &self.webs[web];
        self.unit(info.bank, self.colours[info.leader])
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
        self.conflicts.push([a, b]);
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
            let member = self.webs[web];
            if member.leader != web {
                let id = self.webs[member.leader].leader;
                (self.webs[web].leader, self.webs[web].namings) = (id, 0);
                let leader = &mut self.webs[id];
                leader.allowed &= member.allowed;
                leader.is_frameless |= member.is_frameless;
                leader.namings += member.namings;
            }
        }
        // A value may share a unit with the physical register that it was copied to or from.
        for (web, colour) in self.webs.iter_mut().zip(&self.colours) {
            web.allowed |= 1 << (colour % 64);
        }
        let leaders: Vec<Web> = self.webs.iter().map(|web| web.leader).collect();
        self.conflicts.retain_mut(|pair| {
            *pair = [leaders[pair[0]], leaders[pair[1]]];
            pair[0] != pair[1]
        });
        self.neighbours = Lists::symmetric(self.webs.len(), &self.conflicts, Web::index);
        self.list_bonds();
    }

    /// Only the wishes that may be granted or not, as the search goes, are kept.
    fn list_bonds(&mut self) {
        let webs = &self.webs;
        self.wishes.retain_mut(|wish| {
            (wish.web, wish.others) =
                (webs[wish.web].leader, wish.others.map(|it| webs[it].leader));
            let offered = webs[wish.others[0]].allowed | webs[wish.others[1]].allowed;
            !wish.others.contains(&wish.web) && webs[wish.web].allowed & offered != 0
        });
        let mut bonds = Vec::with_capacity(2 * self.wishes.len());
        for &Wish { web, others: [first, second], cost } in &self.wishes {
            let mut add = |owner: Web, friends, is_alternative| {
                if !webs[owner].allowed.is_power_of_two() {
                    bonds.push((owner.index() as u32, Bond { friends, cost, is_alternative }));
                }
            };
            add(web, [first, second], false);
            if first == second {
                add(first, [web; 2], false);
            } else {
                add(first, [web, second], true);
                add(second, [web, first], true);
            }
        }
        self.bonds = Lists::group(webs.len(), &bonds);
    }

    #[inline]
    pub fn is_leader(&self, web: Web) -> bool {
        self.webs[web].leader == web
    }

    #[inline]
    pub fn is_granted(&self, wish: &Wish) -> bool {
        wish.others.iter().any(|&other| self.colours[other] == self.colours[wish.web])
    }

    pub fn interfere(&self, a: Web, b: Web) -> bool {
        let [ours, theirs] = [a, b].map(|web| self.neighbours.of(web.index()));
        if ours.len() < theirs.len() { ours.contains(&b) } else { theirs.contains(&a) }
    }

    /// The allowed ones among `colours` that no neighbour has.
    pub fn free_among(&self, web: Web, colours: Colours) -> Colours {
        let mut free = self.webs[web].allowed & colours;
        for neighbours in self.neighbours.of(web.index()).chunks(8) {
            free = neighbours.iter().fold(free, |free, &it| free & !(1 << self.colours[it]));
            if free == 0 {
                break;
            }
        }
        free
    }
}
