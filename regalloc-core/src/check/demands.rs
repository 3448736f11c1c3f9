//! Demands that a name and a place agree, and their way backwards through the blocks.

use super::contents::{Cell, Contents, Piece, Pieces, Source};
use super::error::{CheckError, CheckErrorKind, Checked};
use super::machine::Bytes;
use super::parking::Waterfalls;
use super::sharing::SlotRead;
use super::subject::Subject;
use crate::ir::{BlockId, InstId, Operand};
use crate::tables::RegInfo;
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

/// The read that gave rise to a demand.
#[derive(Clone, Copy)]
pub(super) struct Reader {
    pub block: BlockId,
    pub inst: InstId,
    /// The operand as the input has it.
    pub name: Operand,
    /// Where the output reads it: a register, a slot, or none if it is taken to be undefined.
    pub place: Operand,
    /// Whether the value goes with a thread and not with the wave.
    pub per_thread: bool,
}

/// Some bytes of `wanted` must be undefined or the same as those of `found`.
#[derive(Clone, Copy)]
struct Demand {
    wanted: Source,
    found: Source,
    bytes: Bytes,
    /// The virtual register and the slot nearest to the reader, where slots must not be shared.
    name_via: Option<Cell>,
    place_via: Option<Cell>,
    /// Indexes [`Demands::readers`].
    reader: u32,
}

/// What decides a demand's fate. The rest of it only serves messages.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key(Source, Source, Bytes, Option<Cell>);

/// Some of 64 consecutive blocks. Taking predecessors a group at a time makes light of the n²
/// edges of a threaded interpreter, and keeps the record of visits small.
#[derive(Clone, Copy)]
struct BlockGroup {
    group: u32,
    members: u64,
}

/// For each block, the blocks that lead to it.
struct Predecessors(Vec<SmallVec<[BlockGroup; 2]>>);

#[derive(Default)]
pub(super) struct Demands {
    readers: Vec<Reader>,
    /// Demands on the start of a block.
    open: Vec<(BlockId, Demand)>,
    /// The blocks whose end each demand has been put to.
    visited: FxHashMap<(Key, u32), u64>,
    slot_reads: Vec<SlotRead>,
}

/// What is known about the start of each block.
struct Entries {
    of_wave: Predecessors,
    /// A thread's edges, if they are not the wave's.
    of_thread: Option<Predecessors>,
    /// For each block, the units that may carry something into it.
    listed: FixedBitSet,
    /// The units that hold the function's arguments.
    arguments: FixedBitSet,
}

impl Demands {
    pub fn reset(&mut self) {
        self.readers.clear();
        self.open.clear();
        self.visited.clear();
        self.slot_reads.clear();
    }

    /// The values that were proved to come through slots, if the function returns twice.
    pub fn slot_reads(&self) -> &[SlotRead] {
        &self.slot_reads
    }

    /// Demands that `name` is now in `place`, or else undefined.
    pub fn demand(
        &mut self,
        subject: &Subject,
        contents: &Contents,
        reader: Reader,
        (name, place): (Cell, Option<Cell>),
        bytes: Bytes,
    ) -> Checked {
        let demand = Demand {
            wanted: Source::Entry(name),
            found: place.map_or(Source::Undefined, Source::Entry),
            bytes,
            name_via: None,
            place_via: None,
            reader: self.readers.len() as u32,
        };
        self.readers.push(reader);
        let open = self.open.len();
        self.substitute(subject, reader.block, demand, |cell| contents.read(cell, bytes))?;
        if self.open.len() == open {
            self.readers.pop();
        }
        Ok(())
    }

    /// Follows the demands that their own blocks left open until all are met.
    pub fn prove(
        &mut self,
        subject: &Subject,
        contents: &Contents,
        waterfalls: &Waterfalls,
    ) -> Checked {
        let entries = Entries::new(subject, waterfalls);
        let units = subject.target.unit_count();
        // The earliest read is the most telling one to report.
        self.open.reverse();
        while let Some((block, mut demand)) = self.open.pop() {
            if let Source::Entry(place) = demand.found
                && let Some(unit) = contents.as_register(place)
                && !entries.listed[block.index() * units + unit.index()]
            {
                demand.found = Source::Unlisted(block);
            }
            if block.index() == 0 {
                self.enter_function(subject, contents, &entries, demand)?;
            }
            let per_thread = |_: &_| self.readers[demand.reader as usize].per_thread;
            let edges = entries.of_thread.as_ref().filter(per_thread).unwrap_or(&entries.of_wave);
            for &predecessors in &edges.0[block] {
                self.enter_from(subject, contents, predecessors, demand)?;
            }
        }
        Ok(())
    }

    fn enter_function(
        &mut self,
        subject: &Subject,
        contents: &Contents,
        entries: &Entries,
        demand: Demand,
    ) -> Checked {
        if let Source::Entry(name) = demand.wanted {
            match contents.as_physical_name(name).filter(|unit| entries.arguments[unit.index()]) {
                None => return Ok(()),
                Some(unit) if demand.found == Source::Entry(Cell::register(unit)) => {
                    self.meet(demand);
                    return Ok(());
                }
                Some(_) => {}
            }
        }
        Err(self.broken(subject, BlockId::new(0), demand))
    }

    fn enter_from(
        &mut self,
        subject: &Subject,
        contents: &Contents,
        BlockGroup { group, members }: BlockGroup,
        demand: Demand,
    ) -> Checked {
        let visited = self.visited.entry((demand.key(), group)).or_default();
        let mut fresh = members & !*visited;
        *visited |= members;
        while fresh != 0 {
            let block = BlockId::new((group * u64::BITS + fresh.trailing_zeros()) as usize);
            fresh &= fresh - 1;
            let unchanged = |source| match source {
                Source::Entry(cell) => contents.passes_through(block, cell, demand.bytes),
                _ => true,
            };
            if unchanged(demand.wanted) && unchanged(demand.found) {
                self.open.push((block, demand));
            } else {
                let read = |cell| contents.read_at_exit(block, cell, demand.bytes);
                self.substitute(subject, block, demand, read)?;
            }
        }
        Ok(())
    }

    /// Restates `demand` in terms of the start of `block`, and settles what can be settled.
    fn substitute(
        &mut self,
        subject: &Subject,
        block: BlockId,
        demand: Demand,
        read: impl Fn(Cell) -> Pieces,
    ) -> Checked {
        let expand = |source| match source {
            Source::Entry(cell) => read(cell),
            _ => smallvec![Piece { bytes: demand.bytes, source, via: None }],
        };
        let places = expand(demand.found);
        for name in expand(demand.wanted).iter().filter(|name| name.source != Source::Undefined) {
            for place in places.iter().filter(|place| place.bytes & name.bytes != 0) {
                let bytes = name.bytes & place.bytes;
                let mut part = Demand { wanted: name.source, found: place.source, bytes, ..demand };
                if subject.function.returns_twice {
                    part.name_via = demand.name_via.or(name.via);
                    part.place_via = demand.place_via.or(place.via);
                }
                match (part.wanted, part.found) {
                    (Source::Entry(_), Source::Result(inst, _)) => {
                        // It must not be taken for the same instruction's result of a turn before.
                        self.open.push((block, Demand { found: Source::Stale(inst), ..part }));
                    }
                    (Source::Entry(_), _) | (Source::Constant(..), Source::Entry(_)) => {
                        self.open.push((block, part));
                    }
                    (wanted, found) if wanted == found => self.meet(part),
                    _ => return Err(self.broken(subject, block, part)),
                }
            }
        }
        Ok(())
    }

    fn meet(&mut self, demand: Demand) {
        if let (Some(name), Some(slot)) = (demand.name_via, demand.place_via) {
            let Reader { block, inst, .. } = self.readers[demand.reader as usize];
            self.slot_reads.push(SlotRead { name, slot, block, inst });
        }
    }

    #[cold]
    fn broken(&self, subject: &Subject, block: BlockId, demand: Demand) -> CheckError {
        let reader = self.readers[demand.reader as usize];
        let opcode = subject.show_opcode(subject.function.insts[reader.inst].opcode);
        let name = subject.show_operand(&reader.name);
        let wanted = describe(subject, demand.wanted, block);
        let mut message = if reader.place == Operand::NoReg {
            format!("{opcode} takes {name} to be undefined, but it holds {wanted}")
        } else {
            let (first, end) = (demand.bytes.trailing_zeros(), demand.bytes.ilog2() + 1);
            format!(
                "{opcode} reads {name} from {}: in bytes {first}..{end}, expected {wanted}, found {}",
                subject.show_operand(&reader.place),
                describe(subject, demand.found, block),
            )
        };
        if block != reader.block {
            message += &format!(", on a path from block {}", block.index());
        }
        let kind = match demand.found {
            Source::Unlisted(_) => CheckErrorKind::LiveIn,
            _ => CheckErrorKind::Value,
        };
        kind.at(reader.block, Some(reader.inst), message)
    }
}

impl Demand {
    fn key(&self) -> Key {
        let found = match self.found {
            Source::Entry(_) | Source::Constant(..) => self.found,
            _ => Source::Undefined,
        };
        Key(self.wanted, found, self.bytes, self.place_via)
    }
}

impl Predecessors {
    /// The allocation's edges, as a thread takes them through these loops.
    fn new(subject: &Subject, waterfalls: &Waterfalls) -> Self {
        let blocks = &subject.allocation.blocks;
        let mut predecessors = Self(vec![SmallVec::new(); blocks.len()]);
        for (from, block) in (0..).map(BlockId::new).zip(blocks) {
            let is_new = from.index() >= subject.function.blocks.len();
            for to in block.successors.iter().map(|edge| edge.block) {
                if !waterfalls
                    .is_back_edge(block.split_edge.filter(|_| is_new).unwrap_or((from, to)))
                {
                    predecessors.add(from, to);
                }
            }
        }
        waterfalls.heads.iter().for_each(|&head| predecessors.add(head, head));
        predecessors
    }

    fn add(&mut self, from: BlockId, to: BlockId) {
        let number = from.index() as u32;
        let (group, member) = (number / u64::BITS, 1 << (number % u64::BITS));
        match self.0[to].last_mut().filter(|last| last.group == group) {
            Some(last) => last.members |= member,
            None => self.0[to].push(BlockGroup { group, members: member }),
        }
    }
}

impl Entries {
    fn new(subject: &Subject, waterfalls: &Waterfalls) -> Self {
        let blocks = &subject.allocation.blocks;
        let units = subject.target.unit_count();
        let units_of = |&reg| subject.reg(reg).units().map(|unit| unit.index());
        let mut listed = FixedBitSet::with_capacity(blocks.len() * units);
        let special: Vec<_> = subject.machine.allocatable.zeroes().collect();
        for (number, block) in blocks.iter().enumerate() {
            // Of the registers that are never allocated, the input knows which need listing: flags
            // do, and a stack pointer does not.
            let original = block.split_edge.map_or(number, |(_, to)| to.index());
            let declared =
                subject.function.blocks.get(original).into_iter().flat_map(|b| &b.live_ins);
            listed.extend(special.iter().map(|unit| number * units + unit));
            declared.flat_map(units_of).for_each(|unit| listed.remove(number * units + unit));
            listed.extend(block.live_ins.iter().flat_map(units_of).map(|u| number * units + u));
        }
        let declared = subject.function.blocks.iter().take(1).flat_map(|entry| &entry.live_ins);
        Self {
            of_wave: Predecessors::new(subject, &Waterfalls::default()),
            of_thread: (!waterfalls.heads.is_empty())
                .then(|| Predecessors::new(subject, waterfalls)),
            listed,
            arguments: declared.flat_map(units_of).collect(),
        }
    }
}

fn describe(subject: &Subject, source: Source, block: BlockId) -> String {
    let output = |position: u32| subject.show_inst(&subject.allocation.insts[position as usize]);
    let result = |inst: InstId| {
        let opcode = subject.show_opcode(subject.function.insts[inst].opcode);
        format!("result of instruction {} ({opcode})", inst.index())
    };
    match source {
        Source::Entry(cell) => {
            let units = subject.target.unit_count();
            let on_unit = |reg: &&RegInfo| {
                cell.index() < 2 * units
                    && reg.lanes == 1
                    && reg.unit.index() == cell.index() % units
            };
            let widest = subject.target.regs.iter().filter(on_unit).max_by_key(|reg| reg.bytes);
            let holder = widest.map_or("a slot".to_owned(), |reg| format!("${}", reg.name));
            format!("what {holder} held at the start of block {}", block.index())
        }
        Source::Result(inst, _) | Source::Constant(inst, _) => format!("the {}", result(inst)),
        Source::Stale(inst) => format!("the later {}", result(inst)),
        Source::Undefined => "no value".to_owned(),
        Source::Clobbered(position) => format!("them clobbered by {}", output(position)),
        Source::NotCarried(position) => format!("them left out by {}", output(position)),
        Source::Unlisted(block) => {
            format!("a register that is not a live-in of block {}", block.index())
        }
    }
}
