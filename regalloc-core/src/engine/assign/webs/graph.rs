//! All webs, with what interferes and what has an affinity.

use super::sections::Section;
use super::web::{Colours, Web, WebAffinity, WebInfo};
use super::windows::Windows;
use crate::engine::assign::cost::Cost;
use crate::entity::entity;
use crate::prelude::*;

entity! {
    pub(crate) struct AffinityId(u32);
}

/// An affinity as one of its webs sees it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Incidence {
    pub partners: [Web; 2],
    pub cost: Cost,
    pub affinity: AffinityId,
    next: u32,
    /// All ones if the web is one of two that the first partner would settle for. The second
    /// partner is then the other.
    alternative: Colours,
}

impl Incidence {
    /// The colours that would meet the affinity: none if it is met whatever this web does.
    #[inline]
    pub fn wanted(&self, webs: &[WebInfo]) -> Colours {
        let [first, second]: [Colours; 2] =
            [1 << webs[self.partners[0]].colour, 1 << webs[self.partners[1]].colour];
        (first | second) ^ (second & self.alternative)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Graph {
    pub webs: Vec<WebInfo>,
    pub affinities: Vec<WebAffinity>,
    pub windows: Windows,
    pub sections: Vec<Section>,
    incidences: Vec<Incidence>,
    /// The webs that have become part of others.
    members: Vec<Web>,
    /// The first web that is not a unit.
    pub(super) first_value: usize,
}

impl Graph {
    /// Leaves only the units.
    pub(super) fn clear(&mut self) {
        self.webs.truncate(self.first_value);
        self.affinities.clear();
        self.windows.clear();
        self.incidences.clear();
        self.members.clear();
    }

    /// The webs that hold values.
    pub fn values(&self) -> impl Iterator<Item = Web> + Clone + use<> {
        (self.first_value..self.webs.len()).map(Web::new)
    }

    /// Makes one web of two that have the same unit.
    #[inline]
    pub(super) fn join(&mut self, a: Web, b: Web) {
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

    /// Makes each web name its leader directly, which takes on what is known of it.
    pub fn resolve_leaders(&mut self) {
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
    }

    /// Forgets the affinities that no colouring could meet, since they reach into another section.
    pub fn confine_affinities(&mut self) {
        let Self { webs, affinities, .. } = self;
        affinities.retain_mut(|WebAffinity { web, others, .. }| {
            let is_near = |other: Web| webs[other].section == webs[*web].section;
            let near = others.iter().copied().find(|&it| is_near(it));
            *others = others.map(|it| near.filter(|_| !is_near(it)).unwrap_or(it));
            near.is_some()
        });
    }

    /// Puts everything in terms of leaders, and chains it by web.
    pub fn index(&mut self) {
        self.windows.chain_pieces(&mut self.webs);
        self.chain_incidences();
    }

    fn chain_incidences(&mut self) {
        let Self { webs, affinities, incidences, first_value, .. } = self;
        incidences.reserve(2 * affinities.len());
        for (id, affinity) in affinities.iter_mut().enumerate() {
            let [web, first, second] = [affinity.web, affinity.others[0], affinity.others[1]];
            let [web, first, second] = [webs[web].leader, webs[first].leader, webs[second].leader];
            (affinity.web, affinity.others) = (web, [first, second]);
            let mut add = |owner: Web, partners: [Web; 2], alternative: Colours| {
                // A unit never changes, and outlives the function.
                let Some(info) =
                    webs.get_mut(owner.index()).filter(|_| owner.index() >= *first_value)
                else {
                    return;
                };
                let next = core::mem::replace(&mut info.first_incidence, incidences.len() as u32);
                info.size = info.size.saturating_add(1);
                incidences.push(Incidence {
                    partners,
                    cost: affinity.cost,
                    affinity: AffinityId::new(id),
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
    pub fn incidences_of(&self, web: Web) -> impl Iterator<Item = &Incidence> {
        let mut next = self.webs[web].first_incidence;
        core::iter::from_fn(move || {
            let incidence = self.incidences.get(next as usize)?;
            next = incidence.next;
            Some(incidence)
        })
    }

    #[inline]
    pub fn is_met(&self, affinity: &WebAffinity) -> bool {
        let colour = |web: Web| self.webs[web].colour;
        (colour(affinity.others[0]) == colour(affinity.web))
            | (colour(affinity.others[1]) == colour(affinity.web))
    }
}
