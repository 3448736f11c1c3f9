//! Webs, and the wishes that draw them together.

use super::windows::{Piece, PieceId, Window};
use crate::engine::colour::Cost;
use crate::engine::context::Context;
use crate::entity::entity;
use crate::prelude::*;
use crate::tables::{Bank, BankId, Unit};

entity! {
    /// The first webs are the units themselves, which stand for the input's physical registers.
    pub(super) struct Web(u32);
}
entity! {
    pub(super) struct WishId(u32);
}
entity! {
    struct BondId(u32);
}

impl BondId {
    const END: Self = Self(u32::MAX);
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

/// The banks up to the last that can hold a value.
pub(super) fn banks(cx: &Context) -> &'static [Bank] {
    let banks = cx.machine.target.banks;
    &banks[..banks.iter().rposition(|bank| !bank.order.is_empty()).map_or(0, |last| last + 1)]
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

#[derive(Clone, Copy, Debug)]
pub(super) struct WebInfo {
    pub bank: BankId,
    pub colour: Colour,
    /// They include its first colour, since a value may share a unit with the physical register
    /// that it was copied to or from. A unit has none.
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
    fn new(id: Web, bank: BankId, colour: Colour, allowed: Colours) -> Self {
        Self {
            bank,
            colour,
            allowed,
            is_frameless: false,
            is_locked: false,
            namings: 0,
            size: 0,
            leader: id,
            first_piece: PieceId::END,
            first_bond: BondId::END,
        }
    }

    /// Holds it to `colours`, or to the one that it has.
    #[inline]
    pub fn restrict(&mut self, colours: Colours) {
        self.allowed &= colours | 1 << self.colour;
    }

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
#[derive(Clone, Copy, Debug)]
pub(super) struct Bond {
    pub friends: [Web; 2],
    pub cost: Cost,
    pub wish: WishId,
    next: BondId,
    /// All ones if the web is one of two that the first friend would settle for. The second friend
    /// is then the other.
    alternative: Colours,
}

impl Bond {
    /// The colours that would grant the wish: none if it is granted whatever this web does.
    #[inline]
    pub fn wanted(&self, webs: &[WebInfo]) -> Colours {
        let [first, second]: [Colours; 2] =
            [1 << webs[self.friends[0]].colour, 1 << webs[self.friends[1]].colour];
        (first | second) ^ (second & self.alternative)
    }
}

pub(super) struct Graph {
    pub webs: Vec<WebInfo>,
    pub wishes: Vec<Wish>,
    pub windows: Vec<Window>,
    pub pieces: Vec<Piece>,
    bonds: Vec<Bond>,
    /// The webs that have become part of others.
    members: Vec<Web>,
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
            members: Vec::with_capacity(steps / 4),
            first_value: 0,
        };
        graph.new_web(BankId::default(), 0, 0);
        for (id, bank) in banks(cx).iter().enumerate() {
            graph.webs.extend((0..bank.len).map(|colour| {
                let web = Web::of_unit(bank.first.plus(colour.into()));
                WebInfo::new(web, BankId::new(id), colour as Colour, 0)
            }));
        }
        graph.first_value = graph.webs.len();
        graph
    }

    /// The webs that hold values.
    pub fn values(&self) -> impl Iterator<Item = Web> + Clone + use<> {
        (self.first_value..self.webs.len()).map(Web::new)
    }

    #[inline]
    pub fn new_web(&mut self, bank: BankId, colour: Colour, allowed: Colours) -> Web {
        let web = Web::new(self.webs.len());
        self.webs.push(WebInfo::new(web, bank, colour, allowed));
        web
    }

    /// Keeps a web in the unit that it has.
    pub fn pin(&mut self, web: Web) {
        self.webs[web].restrict(0);
    }

    #[inline]
    pub fn wish(&mut self, web: Web, other: Web, cost: Cost) {
        self.wishes.push(Wish { web, others: [other; 2], cost });
    }

    /// Makes one web of two that have the same unit.
    #[inline]
    pub fn join(&mut self, a: Web, b: Web) {
        let (a, b) = (self.leader(a), self.leader(b));
        if a != b {
            self.webs[a.max(b)].leader = a.min(b);
            self.members.push(a.max(b));
        }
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
        // A leader can only have become a member later, so this order resolves every chain.
        while let Some(web) = self.members.pop() {
            let member = self.webs[web];
            let id = self.webs[member.leader].leader;
            (self.webs[web].leader, self.webs[web].namings) = (id, 0);
            let leader = &mut self.webs[id];
            leader.allowed &= member.allowed;
            leader.is_frameless |= member.is_frameless;
            leader.namings = leader.namings.saturating_add(member.namings);
        }
        self.chain_pieces();
        self.chain_bonds();
    }

    fn chain_bonds(&mut self) {
        let Self { webs, wishes, bonds, .. } = self;
        bonds.reserve(2 * wishes.len() + wishes.len() / 4);
        for (id, wish) in wishes.iter_mut().enumerate() {
            let [web, first, second] = [wish.web, wish.others[0], wish.others[1]];
            let [web, first, second] = [webs[web].leader, webs[first].leader, webs[second].leader];
            (wish.web, wish.others) = (web, [first, second]);
            let mut add = |owner: Web, friends: [Web; 2], alternative: Colours| {
                let info = &mut webs[owner];
                let next = core::mem::replace(&mut info.first_bond, BondId::new(bonds.len()));
                info.size = info.size.saturating_add(1);
                bonds.push(Bond {
                    friends,
                    cost: wish.cost,
                    wish: WishId::new(id),
                    next,
                    alternative,
                });
            };
            if web == first || web == second {
                continue;
            }
            add(web, [first, second], 0);
            if first == second {
                add(first, [web; 2], 0);
            } else {
                add(first, [web, second], Colours::MAX);
                add(second, [web, first], Colours::MAX);
            }
        }
    }

    #[inline]
    pub fn bonds_of(&self, web: Web) -> impl Iterator<Item = &Bond> {
        let mut next = self.webs[web].first_bond;
        core::iter::from_fn(move || {
            let bond = self.bonds.get(next.index())?;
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
