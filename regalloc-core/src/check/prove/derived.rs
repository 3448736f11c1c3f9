//! Demands on results that are made from other values. They become demands on those values.
//!
//! ```text
//! n = ADD b, 4          here n reaches its def, so          b ~ q
//! ...                   on the way,      (input 0 of that ADD, as it made n) ~ q
//! p = repeat ADD q, 4   here p reaches its def, from        n ~ p
//! ```
//!
//! Likewise, if `n` must be the address `a`, then `b` must be `a - 4`.

use super::sources::{AddressId, Cell, InputId, Piece, Pieces, Source};
use crate::check::model::addresses::Known;
use crate::check::model::bytes::Bytes;
use crate::ir::{InstId, Span};
use crate::prelude::*;
use core::hash::Hash;
use smallvec::smallvec;

/// "These bytes of a name are this lane of what `inst` made. What did it read to make them?"
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Input {
    /// A name at the start of the block, or another input.
    pub result: Source,
    pub bytes: Bytes,
    pub inst: InstId,
    pub lane: u8,
    /// Which of the lanes that it reads, counted over all operands.
    pub number: u16,
}

/// Some bytes that should be a result of `inst` come from `source` instead.
pub(crate) struct Mismatch {
    pub bytes: Bytes,
    pub source: Source,
    pub inst: InstId,
}

/// Gives equal things one number.
struct Numbering<T> {
    items: Vec<T>,
    numbers: FxHashMap<T, usize>,
}

/// What an instruction read, in terms of the start of its block.
#[derive(Clone, Copy)]
struct Reading {
    inst: InstId,
    /// Indexes [`Derivations::lanes`].
    lanes: Span,
}

#[derive(Default)]
pub(crate) struct Derivations {
    addresses: Numbering<Known>,
    inputs: Numbering<Input>,
    pieces: Vec<Piece>,
    lanes: Vec<Span>,
    /// The names that instructions of the input read, and what those that are sums add.
    originals: FxHashMap<InstId, (Span, Option<i64>)>,
    /// The places that repeats read, by their position in the allocation.
    repeats: FxHashMap<u32, Reading>,
    /// The one address that each sum has been asked to be. Without this, a loop that steps a
    /// pointer would be asked for ever more.
    claims: FxHashMap<InstId, AddressId>,
}

impl Derivations {
    pub fn reset(&mut self) {
        self.addresses.clear();
        self.inputs.clear();
        self.pieces.clear();
        self.lanes.clear();
        self.originals.clear();
        self.repeats.clear();
        self.claims.clear();
    }

    pub fn address(&mut self, known: Known) -> Source {
        Source::Address(AddressId::new(self.addresses.number(known)))
    }

    pub fn known(&self, address: AddressId) -> Known {
        self.addresses.items[address]
    }

    pub fn input(&self, input: InputId) -> Input {
        self.inputs.items[input]
    }

    pub fn note_original(
        &mut self,
        inst: InstId,
        addend: Option<i64>,
        lanes: impl Iterator<Item = Pieces>,
    ) {
        let lanes = self.keep(lanes);
        self.originals.insert(inst, (lanes, addend));
    }

    pub fn note_repeat(
        &mut self,
        position: u32,
        inst: InstId,
        lanes: impl Iterator<Item = Pieces>,
    ) {
        let lanes = self.keep(lanes);
        self.repeats.insert(position, Reading { inst, lanes });
    }

    fn keep(&mut self, lanes: impl Iterator<Item = Pieces>) -> Span {
        Span::append(&mut self.lanes, lanes.map(|lane| Span::append(&mut self.pieces, lane)))
    }

    fn lane(&self, lanes: Span, number: u16) -> &[Piece] {
        &self.pieces[self.lanes[lanes.range()][usize::from(number)].range()]
    }

    /// The instruction that is repeated at this position, and how many lanes it reads.
    pub fn repeat(&self, position: u32) -> (InstId, u16) {
        let Reading { inst, lanes } = self.repeats[&position];
        (inst, lanes.len() as u16)
    }

    pub fn read_by_repeat(&self, position: u32, number: u16) -> Pieces {
        Pieces::from_slice(self.lane(self.repeats[&position].lanes, number))
    }

    pub fn read_by_original(&self, inst: InstId, number: u16) -> Pieces {
        Pieces::from_slice(self.lane(self.originals[&inst].0, number))
    }

    /// The number that `inst` adds to its one input, if it is a sum.
    pub fn addend(&self, inst: InstId) -> Option<i64> {
        self.originals.get(&inst)?.1
    }

    /// Notes that a sum must be `address`, and returns what it had to be before.
    pub fn claim(&mut self, sum: InstId, address: AddressId) -> Option<AddressId> {
        self.claims.insert(sum, address)
    }

    pub fn forget_claims(&mut self) {
        self.claims.clear();
    }

    /// The bytes of a cell on which some bytes of `source` depend, if it is not settled.
    pub fn open_cell(&self, mut source: Source, mut bytes: Bytes) -> Option<(Cell, Bytes)> {
        while let Source::Input(input) = source {
            Input { result: source, bytes, .. } = self.input(input);
        }
        if let Source::Entry(cell) = source { Some((cell, bytes)) } else { None }
    }

    /// Restates some bytes of `source`, where `read` says what each cell holds.
    #[inline]
    pub fn expand(
        &mut self,
        source: Source,
        bytes: Bytes,
        read: &impl Fn(Cell, Bytes) -> Pieces,
    ) -> Result<Pieces, Mismatch> {
        match source {
            Source::Entry(cell) => Ok(read(cell, bytes)),
            Source::Input(input) => self.expand_input(self.input(input), bytes, read),
            _ => Ok(smallvec![Piece { bytes, source, via: None }]),
        }
    }

    #[cold]
    fn expand_input(
        &mut self,
        input: Input,
        bytes: Bytes,
        read: &impl Fn(Cell, Bytes) -> Pieces,
    ) -> Result<Pieces, Mismatch> {
        let mut pieces = Pieces::new();
        for made in self.expand(input.result, input.bytes, read)? {
            let part = Input { result: made.source, bytes: made.bytes, ..input };
            pieces.extend(self.answer(part, bytes)?);
        }
        Ok(pieces)
    }

    /// Some bytes of `input`, as far as the block in hand tells.
    pub fn answer(&mut self, input: Input, bytes: Bytes) -> Result<Pieces, Mismatch> {
        match input.result {
            Source::Undefined => Ok(Pieces::new()),
            Source::Entry(_) | Source::Input(_) if !self.is_circular(input) => {
                let source = Source::Input(InputId::new(self.inputs.number(input)));
                Ok(smallvec![Piece { bytes, source, via: None }])
            }
            result if result == Source::derived(input.inst, input.lane) => {
                let mut pieces = self.read_by_original(input.inst, input.number);
                pieces.iter_mut().for_each(|piece| piece.bytes &= bytes);
                pieces.retain(|piece| piece.bytes != 0);
                Ok(pieces)
            }
            source => Err(Mismatch { bytes: input.bytes, source, inst: input.inst }),
        }
    }

    /// A repeat that feeds itself round a loop would lead to ever longer questions.
    fn is_circular(&self, input: Input) -> bool {
        let outer = |input: &Input| match input.result {
            Source::Input(outer) => Some(self.input(outer)),
            _ => None,
        };
        core::iter::successors(outer(&input), outer).any(|outer| outer.inst == input.inst)
    }
}

impl<T> Default for Numbering<T> {
    fn default() -> Self {
        Self { items: Vec::new(), numbers: FxHashMap::default() }
    }
}

impl<T: Copy + Eq + Hash> Numbering<T> {
    fn clear(&mut self) {
        self.items.clear();
        self.numbers.clear();
    }

    fn number(&mut self, item: T) -> usize {
        *self.numbers.entry(item).or_insert_with(|| {
            self.items.push(item);
            self.items.len() - 1
        })
    }
}
