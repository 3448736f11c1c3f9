//! Draws a program's control flow and data flow. Its instructions come from a vocabulary.

use fastrand::Rng;

use crate::{Edge, Exit, Item, Program, Region};

/// What a way into the allocator accepts.
#[derive(Clone, Copy, PartialEq)]
pub enum Flow {
    /// Any value may be read anywhere, whether it is defined or not.
    Variables,
    /// Regions have parameters, and read only what is defined on every path to them.
    Parameters,
    /// Likewise, but no code names its edges. They may be repeated, or lead back to the entry.
    ParametersAndAnyEdges,
}

/// The instructions of one way into the allocator.
pub trait Vocabulary: Sized {
    /// What tells values apart, such as a class or a bank.
    type Kind: Copy + PartialEq;
    /// A few instructions that stay together.
    type Code;

    /// What its programs may do.
    const FLOW: Flow = Flow::Variables;
    /// The most regions in a program.
    const MOST_REGIONS: usize = 12;
    /// The most items in a region.
    const MOST_ITEMS: usize = 9;
    /// How long an enclosed body may be, in percent of the one around it.
    const ENCLOSED_PERCENT: usize = 67;

    /// The vocabulary holds this, since it draws its operands from it.
    fn draw(&mut self) -> &mut Draw<Self::Kind>;
    /// What a region starts with. The entry gives the values their first definitions here.
    fn opening(&mut self, is_entry: bool) -> Vec<Self::Code>;
    /// Anything that a body may have.
    fn item(&mut self) -> Self::Code;
    /// The code that leaves a region in this way, if there is any.
    fn ending(&mut self, exit: Exit) -> Option<Self::Code>;

    /// How many bodies `code` encloses.
    fn bodies(_code: &Self::Code) -> usize {
        0
    }

    /// Draws a whole program.
    fn program(mut self) -> Program<Self::Kind, Self::Code> {
        let draw = self.draw();
        let (size, length) =
            (draw.rng.usize(1..=Self::MOST_REGIONS), draw.rng.usize(1..=Self::MOST_ITEMS));
        let count = draw.rng.usize(1..=size);
        (draw.flow, draw.is_weighted) = (Self::FLOW, draw.rng.bool());
        let returns_twice = draw.one_in(16);
        draw.grow_tree(count);
        let mut regions = Vec::from_iter((0..count).map(|it| region(&mut self, it, length)));
        self.draw().pass_arguments(&mut regions);
        Program { kinds: std::mem::take(&mut self.draw().kinds), regions, returns_twice }
    }
}

fn region<V: Vocabulary>(vocabulary: &mut V, number: usize, length: usize) -> Region<V::Code> {
    let (params, is_cold) = vocabulary.draw().enter(number);
    let opening = vocabulary.opening(number == 0).into_iter().map(|code| Item(code, Vec::new()));
    let items = opening.chain(body(vocabulary, length)).collect();
    let (exit, code) = loop {
        let exit = vocabulary.draw().exit(number);
        if let Some(code) = vocabulary.ending(exit) {
            break (exit, code);
        }
    };
    let edges = vocabulary.draw().leave(number, exit);
    Region { params, is_cold, items, ending: Some((exit, code)), edges }
}

fn body<V: Vocabulary>(vocabulary: &mut V, most: usize) -> Vec<Item<V::Code>> {
    let items = (0..vocabulary.draw().rng.usize(..=most)).map(|_| {
        let (code, inner) = (vocabulary.item(), most * V::ENCLOSED_PERCENT / 100);
        let bodies = (0..V::bodies(&code)).map(|_| body(vocabulary, inner)).collect();
        Item(code, bodies)
    });
    items.collect()
}

/// The choices at the point that a program has reached: the values to read, and the regions to go to.
pub struct Draw<Kind> {
    /// The source of every choice.
    pub rng: Rng,
    /// What each value is.
    pub kinds: Vec<Kind>,
    flow: Flow,
    is_weighted: bool,
    /// A tree that every edge respects, so that a region may read what its ancestors define.
    parents: Vec<usize>,
    /// The values that may be read here, and at the end of each earlier region.
    known: Vec<usize>,
    known_at_ends: Vec<Vec<usize>>,
    /// The regions that this one may lead to, and those that it does.
    candidates: Vec<usize>,
    targets: Vec<usize>,
}

impl<Kind: Copy + PartialEq> Draw<Kind> {
    /// For a program that starts with values of these kinds.
    pub fn new(rng: Rng, kinds: Vec<Kind>) -> Self {
        let (known, flow) = ((0..kinds.len()).collect(), Flow::Variables);
        let (is_weighted, parents, known_at_ends, candidates, targets) = Default::default();
        Self { rng, kinds, flow, is_weighted, parents, known, known_at_ends, candidates, targets }
    }

    /// True once in so many times.
    pub fn one_in(&mut self, count: u8) -> bool {
        self.rng.u8(..count) == 0
    }

    /// One of the choices, of which there must be some.
    pub fn pick<'a, T>(&mut self, choices: &'a [T]) -> &'a T {
        &choices[self.rng.usize(..choices.len())]
    }

    /// A value that may be read here.
    pub fn any_value(&mut self) -> usize {
        self.known[self.rng.usize(..self.known.len())]
    }

    /// Likewise of this kind, and none of those that are `taken`.
    pub fn value(&mut self, kind: Kind, taken: &[usize]) -> usize {
        let suits = |it: &&usize| self.kinds[**it] == kind && !taken.contains(it);
        let values = Vec::from_iter(self.known.iter().filter(suits).copied());
        *self.pick(&values)
    }

    /// A new value, which nothing reads until it is [defined](Self::define).
    pub fn declare(&mut self, kind: Kind) -> usize {
        self.kinds.push(kind);
        self.kinds.len() - 1
    }

    /// Lets later code read `value`.
    pub fn define(&mut self, value: usize) {
        self.known.push(value);
    }

    /// Adds an edge to those that the region's exit has anyway, and returns where it leads.
    pub fn another_target(&mut self) -> usize {
        let to = self.candidate();
        *self.targets.push_mut(to)
    }

    fn candidate(&mut self) -> usize {
        self.candidates[self.rng.usize(..self.candidates.len())]
    }

    fn grow_tree(&mut self, count: usize) {
        self.parents = vec![0; count];
        for number in 1..count {
            self.parents[number] = match self.flow {
                Flow::Variables => 0,
                // In preorder, so that each region can fall into the next.
                Flow::Parameters => *self.pick(&self.ancestors(number - 1)),
                Flow::ParametersAndAnyEdges => self.rng.usize(..number),
            };
        }
    }

    /// The region itself is among them.
    fn ancestors(&self, number: usize) -> Vec<usize> {
        std::iter::successors(Some(number), |&it| (it > 0).then(|| self.parents[it])).collect()
    }

    /// Returns the region's parameters, and whether it is cold.
    fn enter(&mut self, number: usize) -> (Vec<usize>, bool) {
        let first = usize::from(self.flow != Flow::ParametersAndAnyEdges);
        let (all, ancestors) = (first..self.parents.len(), self.ancestors(number));
        self.candidates = all.filter(|&to| ancestors.contains(&self.parents[to])).collect();
        if self.flow == Flow::Variables {
            return (Vec::new(), false);
        }
        if number > 0 {
            self.known = self.known_at_ends[self.parents[number]].clone();
        }
        // Every predecessor knows these values, so it has something to pass.
        let count = if number > 0 { self.rng.usize(..6) } else { 0 };
        let models = Vec::from_iter((0..count).map(|_| self.any_value()));
        let params = Vec::from_iter(models.into_iter().map(|it| self.declare(self.kinds[it])));
        self.known.extend(&params);
        (params, self.one_in(5))
    }

    fn exit(&mut self, number: usize) -> Exit {
        let is_last = number + 1 == self.parents.len();
        let may_go_on = self.flow != Flow::Variables && !self.candidates.is_empty();
        match self.rng.u8(..10) {
            0..3 if is_last && may_go_on => Exit::Dispatch,
            3..6 if is_last && may_go_on => Exit::Jump(self.candidate()),
            kind if is_last || number > 0 && kind == 0 => Exit::Return,
            0 | 1 => Exit::Dispatch,
            2 => Exit::Next,
            3 => Exit::Jump(self.candidate()),
            _ => Exit::Branch(self.candidate()),
        }
    }

    fn leave(&mut self, number: usize, exit: Exit) -> Vec<Edge> {
        let mut targets = std::mem::take(&mut self.targets);
        match exit {
            Exit::Return => {}
            Exit::Next => targets.push(number + 1),
            Exit::Jump(to) => targets.push(to),
            Exit::Branch(to) => targets.extend([to, number + 1]),
            Exit::Dispatch => targets.extend((0..self.rng.u8(1..5)).map(|_| self.candidate())),
        }
        if self.flow == Flow::ParametersAndAnyEdges {
            targets.retain(|to| self.candidates.contains(to));
            let children = (1..self.parents.len()).filter(|&it| self.parents[it] == number);
            let unreached = children.filter(|it| !targets.contains(it) && self.rng.u8(..20) > 0);
            targets.extend(Vec::from_iter(unreached));
        } else {
            targets.sort_unstable();
            targets.dedup();
        }
        self.rng.shuffle(&mut targets);
        self.known_at_ends.push(self.known.clone());
        let edges = targets.into_iter().map(|to| {
            let weight = self.is_weighted.then(|| *self.pick(&[0, 1, 10, 10, 100, 10_000]));
            Edge { to, args: Vec::new(), weight }
        });
        edges.collect()
    }

    fn pass_arguments<Code>(&mut self, regions: &mut [Region<Code>]) {
        let params = Vec::from_iter(regions.iter().map(|region| region.params.clone()));
        for (region, known) in regions.iter_mut().zip(std::mem::take(&mut self.known_at_ends)) {
            self.known = known;
            for Edge { to, args, .. } in &mut region.edges {
                args.extend(params[*to].iter().map(|&param| self.value(self.kinds[param], &[])));
            }
        }
    }
}
