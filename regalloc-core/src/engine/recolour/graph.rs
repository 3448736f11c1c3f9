//! Webs, and the wishes that draw them together.

use super::windows::{Piece, PieceId, Window};
use crate::engine::colour::Cost;
use crate::engine::context::Context;
use crate::entity::entity;
use crate::prelude::*;
use crate::tables::{BankId, Unit};

entity! {
    /// The first webs are the units themselves, which stand for the input's physical registers.
    pub(super) struct Web(u32);
}
entity! {
    /// The default ends a chain.
    struct BondId(u32);
}

impl Web {
    pub const NONE: Self = Self::new(0);

    pub fn of_unit(unit: Unit) -> Self {
        Self::new(unit.index() + 1)
    }

    #[inline]
    pub fn some(self) -> Option<Self> {
        (self != Self::NONE).then_some(self)
    }
}

/// A unit's position in its bank.
pub(super) type Colour = u8;
/// One bit for each colour.
pub(super) type Colours = u64;

/// The positions of the bits that are set.
#[inline]
pub(super) fn each_bit(mut word: u64) -> impl Iterator<Item = u8> {
    core::iter::from_fn(move || {
        let position = (word != 0).then(|| word.trailing_zeros() as u8);
        word &= word.wrapping_sub(1);
        position
    })
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct WebInfo {
    pub bank: BankId,
    pub colour: Colour,
    pub allowed: Colours,
    /// It is live where there should be no frame, and so no callee-saved register.
    pub is_frameless: bool,
    /// The attempt that is under way may not change it, or not again.
    pub is_locked: bool,
    /// How many instructions would be shorter if it had a compact register.
    pub namings: u16,
    /// How many pieces and bonds it has.
    pub size: u16,
    /// The web that it has become part of, or itself.
    pub leader: Web,
    pub first_piece: PieceId,
    first_bond: BondId,
}

impl WebInfo {
    #[inline]
    pub fn allows(&self, colour: Colour) -> bool {
        self.allowed >> colour & 1 != 0
    }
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
    next: BondId,
}

impl Bond {
    /// The colours that would grant the wish, unless it is granted whatever this web does.
    #[inline]
    pub fn wanted(&self, webs: &[WebInfo]) -> Option<[Colour; 2]> {
        let (first, second) = (webs[self.friends[0]].colour, webs[self.friends[1]].colour);
        let wanted = [first, if self.is_alternative { first } else { second }];
        (!(self.is_alternative & (first == second))).then_some(wanted)
    }
}

pub(super) struct Graph {
    pub webs: Vec<WebInfo>,
    pub wishes: Vec<Wish>,
    pub windows: Vec<Window>,
    pub pieces: Vec<Piece>,
    bonds: Vec<Bond>,
    /// The first web that is not a unit.
    first_value: usize,
}

impl Graph {
    pub fn new(cx: &Context) -> Self {
        let (target, steps) = (cx.machine.target, cx.ssa.steps.items.len());
        let mut graph = Self {
            webs: Vec::with_capacity(target.unit_count() + steps + steps / 4),
            wishes: Vec::with_capacity(steps),
            windows: Vec::with_capacity(steps / 32 + 2),
            pieces: Vec::new(),
            bonds: Vec::new(),
            first_value: target.unit_count() + 1,
        };
        graph.add_web(WebInfo::default());
        for (id, bank) in target.banks.iter().enumerate() {
            let unit = WebInfo { bank: BankId::new(id), ..WebInfo::default() };
            let units = (0..usize::from(bank.len)).map(|colour| WebInfo {
                colour: colour as Colour,
                leader: Web::of_unit(bank.first.plus(colour)),
                ..unit
            });
            graph.webs.extend(units);
        }
        graph
    }

    /// The webs that hold values.
    pub fn values(&self) -> impl Iterator<Item = Web> + use<> {
        (self.first_value..self.webs.len()).map(Web::new)
    }

    #[inline]
    pub fn new_web(&mut self, bank: BankId, colour: Colour, allowed: Colours) -> Web {
        self.add_web(WebInfo { bank, colour, allowed, ..WebInfo::default() })
    }

    #[inline]
    fn add_web(&mut self, info: WebInfo) -> Web {
        let leader = Web::new(self.webs.len());
        self.webs.push(WebInfo { leader, ..info });
        leader
    }

    /// Keeps a web in the unit that it has.
    pub fn pin(&mut self, web: Web) {
        self.webs[web].allowed = 0;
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

    /// Puts everything in terms of leaders, and chains it by web.
    pub fn finish(&mut self) {
        // A leader comes before its members, so one pass resolves every chain.
        for web in self.values() {
            let member = self.webs[web];
            // A value may share a unit with the physical register that it was copied to or from.
            let allowed = member.allowed | 1 << member.colour;
            let id = self.webs[member.leader].leader;
            let info = &mut self.webs[web];
            (info.leader, info.allowed, info.namings) = (id, allowed, 0);
            let leader = &mut self.webs[id];
            leader.allowed &= allowed;
            leader.is_frameless |= member.is_frameless;
            leader.namings = leader.namings.saturating_add(member.namings);
        }
        self.chain_pieces();
        self.chain_bonds();
    }

    /// A wish within one web is dropped.
    fn chain_bonds(&mut self) {
        let mut wishes = core::mem::take(&mut self.wishes);
        self.bonds.reserve(2 * wishes.len() + wishes.len() / 4 + 1);
        self.bonds.push(Bond::default());
        wishes.retain_mut(|wish| {
            let leader = |web: Web| self.webs[web].leader;
            let (web, first, second) =
                (leader(wish.web), leader(wish.others[0]), leader(wish.others[1]));
            if web == first || web == second {
                return false;
            }
            (wish.web, wish.others) = (web, [first, second]);
            let has_choice = first != second;
            self.add_bond(web, [first, second], wish.cost, false);
            self.add_bond(
                first,
                [web, if has_choice { second } else { web }],
                wish.cost,
                has_choice,
            );
            if has_choice {
                self.add_bond(second, [web, first], wish.cost, true);
            }
            true
        });
        self.wishes = wishes;
    }

    #[inline(always)]
    fn add_bond(&mut self, owner: Web, friends: [Web; 2], cost: Cost, is_alternative: bool) {
        let info = &mut self.webs[owner];
        let next = core::mem::replace(&mut info.first_bond, BondId::new(self.bonds.len()));
        info.size = info.size.saturating_add(1);
        self.bonds.push(Bond { friends, cost, is_alternative, next });
    }

    #[inline]
    pub fn bonds_of(&self, web: Web) -> impl Iterator<Item = &Bond> {
        let mut next = self.webs[web].first_bond;
        core::iter::from_fn(move || {
            let bond = (next != BondId::default()).then(|| &self.bonds[next])?;
            next = bond.next;
            Some(bond)
        })
    }

    #[inline]
    pub fn is_granted(&self, wish: &Wish) -> bool {
        let colour = |web: Web| self.webs[web].colour;
        (colour(wish.others[0]) == colour(wish.web)) | (colour(wish.others[1]) == colour(wish.web))
    }
}
