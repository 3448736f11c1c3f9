//! Demands that a name and a place agree, and their way backwards through the blocks.

use super::contents::{At, Contents};
use super::derived::{Derivations, Input, Mismatch};
use super::entries::{BlockGroup, Entries};
use super::sharing::SlotRead;
use super::sources::{AddressId, Cell, Piece, Source};
use super::sweeps::{Key, Sweeps};
use crate::check::model::bytes::{Bytes, WHOLE};
use crate::check::model::subject::Subject;
use crate::check::rules::parking::Waterfalls;
use crate::ir::{BlockId, InstId, Operand};
use crate::prelude::*;

/// The read that gave rise to a demand.
#[derive(Clone, Copy)]
pub(crate) struct Reader {
    pub block: BlockId,
    pub inst: InstId,
    /// The operand as the input has it.
    pub name: Operand,
    /// Where the output reads it: a register, a slot, a symbol, or none if it is marked undefined.
    pub place: Operand,
    /// Whether the value goes with a thread and not with the wave.
    pub per_thread: bool,
}

/// Some bytes of `wanted` must be undefined or the same as those of `found`.
#[derive(Clone, Copy)]
pub(crate) struct Demand {
    pub wanted: Source,
    pub found: Source,
    pub bytes: Bytes,
    /// The instruction whose input this is about, if it is not about the reader's own operand.
    pub input_of: Option<InstId>,
    /// The virtual register and the slot nearest to the reader, where slots must not be shared.
    name_via: Option<Cell>,
    place_via: Option<Cell>,
    /// Indexes [`Demands::readers`].
    pub reader: u32,
}

/// A demand whose sides are different things, in terms of the start of a block.
pub(crate) struct Broken {
    pub block: BlockId,
    pub demand: Demand,
}

type Verdict = Result<(), Broken>;

#[derive(Default)]
pub(crate) struct Demands {
    pub readers: Vec<Reader>,
    pub derivations: Derivations,
    pub entries: Entries,
    /// Demands in the block in hand that may turn into demands on an instruction's inputs.
    indirect: Vec<Demand>,
    /// The names that each repeat has been compared with.
    followed: FxHashSet<Key>,
    /// Demands on the start of a block.
    open: Vec<(BlockId, Demand)>,
    sweeps: Sweeps,
    /// The blocks that may change the demand in hand.
    stops: Vec<BlockGroup>,
    slot_reads: Vec<SlotRead>,
}

impl Demands {
    pub fn reset(&mut self, subject: &Subject, waterfalls: &Waterfalls) {
        self.entries.reset(subject, waterfalls);
        self.readers.clear();
        self.derivations.reset();
        self.indirect.clear();
        self.followed.clear();
        self.open.clear();
        self.sweeps.reset(subject.allocation.blocks.len());
        self.stops.clear();
        self.slot_reads.clear();
    }

    /// The values that were proved to come through slots, if the function returns twice.
    pub fn slot_reads(&self) -> &[SlotRead] {
        &self.slot_reads
    }

    /// Demands that `name` is now in `place`, which may also be a constant or nothing.
    pub fn demand(
        &mut self,
        subject: &Subject,
        contents: &Contents,
        reader: Reader,
        (name, place): (Cell, Source),
        bytes: Bytes,
    ) -> Verdict {
        let demand = Demand {
            wanted: Source::Entry(name),
            found: place,
            bytes,
            input_of: None,
            name_via: None,
            place_via: None,
            reader: self.readers.len() as u32,
        };
        self.readers.push(reader);
        let open = self.open.len();
        self.substitute(subject, (contents, At::Now), reader.block, demand)?;
        if self.open.len() == open {
            self.readers.pop();
        }
        Ok(())
    }

    /// Whether a demand would be met, when no other is open. What is proved stays proved, so a
    /// later question stops where an earlier one has been.
    pub fn would_be_met(
        &mut self,
        subject: &Subject,
        contents: &Contents,
        reader: Reader,
        sides: (Cell, Source),
        bytes: Bytes,
    ) -> bool {
        self.sweeps.begin_attempt();
        let is_met = self.demand(subject, contents, reader, sides, bytes).is_ok()
            && self.prove(subject, contents).is_ok();
        self.sweeps.end_attempt(is_met);
        if !is_met {
            self.stops.clear();
            self.open.clear();
            self.indirect.clear();
            self.followed.clear();
            self.derivations.forget_claims();
        }
        self.readers.clear();
        is_met
    }

    /// Follows the demands that their own blocks left open until all are met.
    pub fn prove(&mut self, subject: &Subject, contents: &Contents) -> Verdict {
        // The earliest read is the most telling one to report.
        self.open.reverse();
        while let Some((block, mut demand)) = self.open.pop() {
            if let Source::Entry(place) = demand.found
                && contents.as_register(place).is_some_and(|unit| !self.entries.lists(block, unit))
            {
                demand.found = Source::Unlisted(block);
            }
            if block.index() == 0 {
                self.enter_function(contents, demand)?;
            }
            self.find_stops(contents, block, &demand);
            while let Some(stops) = self.stops.pop() {
                for stop in stops.blocks() {
                    self.substitute(subject, (contents, At::Exit(stop)), stop, demand)?;
                }
            }
        }
        Ok(())
    }

    /// Going back from `block`, finds the first blocks that write a side of `demand`, or that do
    /// not list its register, or begin the function.
    fn find_stops(&mut self, contents: &Contents, block: BlockId, demand: &Demand) {
        let Self { derivations, entries, .. } = self;
        let name = derivations.open_cell(demand.wanted, demand.bytes);
        let place = derivations.open_cell(demand.found, demand.bytes);
        let unit = place.and_then(|(place, _)| contents.as_register(place));
        let stopping = |group| {
            let disturbers = |(cell, bytes)| contents.disturbers(group, cell, bytes);
            name.map_or(0, disturbers)
                | place.map_or(0, disturbers)
                | unit.map_or(0, |unit| !entries.listers(group, unit))
                | u64::from(group == 0)
        };
        let edges = (&*entries, self.readers[demand.reader as usize].per_thread);
        self.sweeps.sweep(edges, (block, demand.key()), stopping, &mut self.stops);
    }

    fn enter_function(&mut self, contents: &Contents, demand: Demand) -> Verdict {
        if let Some((name, _)) = self.derivations.open_cell(demand.wanted, demand.bytes) {
            let is_direct = demand.wanted == Source::Entry(name);
            match contents.as_physical_name(name).filter(|&unit| self.entries.is_argument(unit)) {
                None => return Ok(()),
                Some(unit) if is_direct && demand.found == Source::Entry(Cell::register(unit)) => {
                    self.meet(demand);
                    return Ok(());
                }
                Some(_) => {}
            }
        }
        Err(demand.broken_in(BlockId::new(0)))
    }

    /// Restates `demand` in terms of the start of `block`, and settles what can be settled.
    #[inline(always)]
    fn substitute(
        &mut self,
        subject: &Subject,
        (contents, at): (&Contents, At),
        block: BlockId,
        demand: Demand,
    ) -> Verdict {
        if let (Source::Entry(name), Source::Entry(place)) = (demand.wanted, demand.found)
            && let Some(name) = contents.sole_piece(at, name, demand.bytes)
            && let Some(place) = contents.sole_piece(at, place, demand.bytes)
        {
            self.settle(subject, block, &demand, (&name, &place))?;
        } else {
            self.substitute_by_pieces(subject, (contents, at), block, demand)?;
        }
        if self.indirect.is_empty() { Ok(()) } else { self.follow_indirect(subject, block) }
    }

    fn substitute_by_pieces(
        &mut self,
        subject: &Subject,
        (contents, at): (&Contents, At),
        block: BlockId,
        demand: Demand,
    ) -> Verdict {
        let read = |cell, bytes| contents.read(at, cell, bytes);
        let mut expand = |side| {
            let pieces = self.derivations.expand(side, demand.bytes, &read);
            pieces.map_err(|mismatch| demand.mismatched(mismatch).broken_in(block))
        };
        let (names, places) = (expand(demand.wanted)?, expand(demand.found)?);
        self.compare(subject, block, demand, (&names, &places))
    }

    fn follow_indirect(&mut self, subject: &Subject, block: BlockId) -> Verdict {
        while let Some(demand) = self.indirect.pop() {
            match (demand.wanted, demand.found) {
                (_, Source::Repeat(position, lane)) => {
                    self.follow_repeat(subject, block, demand, (position, lane))?;
                }
                (Source::Result(sum, _), Source::Address(address)) => {
                    self.follow_sum(subject, block, demand, (sum, address))?;
                }
                _ => return Err(demand.broken_in(block)),
            }
        }
        Ok(())
    }

    /// Splits `demand` by the sources of its two sides, which are in terms of the start of `block`.
    fn compare(
        &mut self,
        subject: &Subject,
        block: BlockId,
        demand: Demand,
        (names, places): (&[Piece], &[Piece]),
    ) -> Verdict {
        for name in names {
            for place in places.iter().filter(|place| place.bytes & name.bytes != 0) {
                self.settle(subject, block, &demand, (name, place))?;
            }
        }
        Ok(())
    }

    /// Meets, breaks or passes on the part of `demand` that two pieces have in common.
    #[inline(always)]
    fn settle(
        &mut self,
        subject: &Subject,
        block: BlockId,
        demand: &Demand,
        (name, place): (&Piece, &Piece),
    ) -> Verdict {
        let bytes = name.bytes & place.bytes;
        let mut part = Demand { wanted: name.source, found: place.source, bytes, ..*demand };
        if subject.follows_slots {
            part.name_via = demand.name_via.or(name.via);
            part.place_via = demand.place_via.or(place.via);
        }
        match (part.wanted, part.found) {
            (Source::Undefined, _) => {}
            (_, Source::Repeat(..)) => self.indirect.push(part),
            (Source::Entry(_) | Source::Input(_), Source::Result(inst, _)) => {
                // It must not be taken for the same instruction's result of a turn before.
                self.open.push((block, Demand { found: Source::Stale(inst), ..part }));
            }
            (Source::Entry(_) | Source::Input(_), _) => self.open.push((block, part)),
            (wanted, Source::Entry(_)) if wanted.is_constant() => self.open.push((block, part)),
            (wanted, found) if wanted == found => self.meet(part),
            (_, Source::Address(_)) => self.indirect.push(part),
            _ => return Err(part.broken_in(block)),
        }
        Ok(())
    }

    /// A repeat yields the name if the original made that, from what the repeat reads.
    fn follow_repeat(
        &mut self,
        subject: &Subject,
        block: BlockId,
        demand: Demand,
        (position, lane): (u32, u8),
    ) -> Verdict {
        self.meet(demand);
        if !self.followed.insert(Key(demand.wanted, demand.found, demand.bytes, None)) {
            return Ok(());
        }
        let (inst, lanes) = self.derivations.repeat(position);
        for number in 0..lanes {
            let places = self.derivations.read_by_repeat(position, number);
            let read = places.iter().fold(0, |bytes, place| bytes | place.bytes);
            let input = Input { result: demand.wanted, bytes: demand.bytes, inst, lane, number };
            let names = self.derivations.answer(input, read);
            let names = names.map_err(|_| demand.broken_in(block))?;
            self.compare(subject, block, demand.on_input_of(inst), (&names, &places))?;
        }
        Ok(())
    }

    /// A sum is a known address if its base is.
    fn follow_sum(
        &mut self,
        subject: &Subject,
        block: BlockId,
        demand: Demand,
        (sum, address): (InstId, AddressId),
    ) -> Verdict {
        let is_result = |_: &_| demand.wanted == Source::derived(sum, 0);
        let addend = self.derivations.addend(sum).filter(is_result);
        self.meet(demand);
        match (addend, self.derivations.claim(sum, address)) {
            (Some(addend), None) => {
                let source =
                    self.derivations.address(self.derivations.known(address).minus(addend));
                let names = self.derivations.read_by_original(sum, 0);
                let places = [Piece { bytes: WHOLE, source, via: None }];
                self.compare(subject, block, demand.on_input_of(sum), (&names, &places))
            }
            (Some(_), Some(earlier)) if earlier == address => Ok(()),
            _ => Err(demand.broken_in(block)),
        }
    }

    #[inline]
    fn meet(&mut self, demand: Demand) {
        if let (Some(name), Some(slot)) = (demand.name_via, demand.place_via) {
            let Reader { block, inst, .. } = self.readers[demand.reader as usize];
            self.slot_reads.push(SlotRead { name, slot, value: demand.wanted, block, inst });
        }
    }
}

impl Demand {
    fn broken_in(self, block: BlockId) -> Broken {
        Broken { block, demand: self }
    }

    fn mismatched(self, Mismatch { bytes, source, inst }: Mismatch) -> Self {
        Self { wanted: source, found: Source::Stale(inst), bytes, input_of: None, ..self }
    }

    /// The same reader's demand on another value, which may have slots of its own.
    fn on_input_of(self, inst: InstId) -> Self {
        Self { input_of: Some(inst), name_via: None, place_via: None, ..self }
    }

    fn key(&self) -> Key {
        let is_useful = matches!(self.found, Source::Entry(_)) || self.found.is_constant();
        let found = if is_useful { self.found } else { Source::Undefined };
        Key(self.wanted, found, self.bytes, self.place_via)
    }
}
