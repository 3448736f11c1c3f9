//! A random function, in a form from which parts can be taken out again.

/// An arbitrary graph of regions, so loops may be irreducible and some regions out of reach.
#[derive(Clone)]
pub struct Program<Kind, Code> {
    /// What each value is. Values are known by their positions here.
    pub kinds: Vec<Kind>,
    /// The first is the entry.
    pub regions: Vec<Region<Code>>,
    /// Whether it calls something like `setjmp`.
    pub returns_twice: bool,
}

/// One block, or several among which control is structured, as divergent code must be.
#[derive(Clone)]
pub struct Region<Code> {
    /// The values that each edge to here passes.
    pub params: Vec<usize>,
    /// Whether to tell the allocator that it seldom runs.
    pub is_cold: bool,
    /// Its body.
    pub items: Vec<Item<Code>>,
    /// How control leaves, and the code for that. Only shrinking leaves a region without.
    pub ending: Option<(Exit, Code)>,
    /// In no particular order.
    pub edges: Vec<Edge>,
}

/// Some code, and the bodies that it encloses.
#[derive(Clone)]
pub struct Item<Code>(pub Code, pub Vec<Vec<Item<Code>>>);

/// How control leaves a region.
#[derive(Clone, Copy, PartialEq)]
pub enum Exit {
    /// Out of the function.
    Return,
    /// Into the next region.
    Next,
    /// To this region.
    Jump(usize),
    /// To this region or the next.
    Branch(usize),
    /// By any of its edges, which the code does not name.
    Dispatch,
}

/// A way from one region to another.
#[derive(Clone, Debug)]
pub struct Edge {
    /// The region that it leads to.
    pub to: usize,
    /// A value for each parameter of that region.
    pub args: Vec<usize>,
    /// How often it is taken.
    pub weight: Option<u32>,
}

impl<Kind: Clone, Code: Clone> Program<Kind, Code> {
    /// Takes out items and edges for as long as the function still `fails`. That may leave values
    /// undefined, which only [`Flow::Variables`](crate::Flow::Variables) allows.
    pub fn shrink(mut self, mut fails: impl FnMut(&Self) -> bool) -> Self {
        let mut has_shrunk = true;
        while std::mem::take(&mut has_shrunk) {
            let mut position = 0;
            while let Some(smaller) = self.without(position) {
                if fails(&smaller) {
                    (self, has_shrunk) = (smaller, true);
                } else {
                    position += 1;
                }
            }
        }
        self
    }

    /// Without the part at this position among all its parts, if it has so many.
    fn without(&self, mut position: usize) -> Option<Self> {
        let mut smaller = self.clone();
        let is_removed = smaller.regions.iter_mut().any(|region| {
            if region.ending.is_some() && is_reached(&mut position) {
                (region.ending, region.edges) = Default::default();
                return true;
            }
            remove(&mut region.items, &mut position)
        });
        is_removed.then_some(smaller)
    }
}

fn is_reached(position: &mut usize) -> bool {
    position.checked_sub(1).map(|left| *position = left).is_none()
}

fn remove<Code>(items: &mut Vec<Item<Code>>, position: &mut usize) -> bool {
    for at in 0..items.len() {
        if is_reached(position) {
            items.remove(at);
            return true;
        }
        if !items[at].1.is_empty() && is_reached(position) {
            let bodies = std::mem::take(&mut items[at].1);
            items.splice(at..=at, bodies.into_iter().flatten());
            return true;
        }
        if items[at].1.iter_mut().any(|body| remove(body, position)) {
            return true;
        }
    }
    false
}
