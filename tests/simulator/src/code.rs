//! Functions as the simulator holds them. Physical registers, virtual registers and spill slots
//! are all just lanes, in one scalar file and one vector file.

use std::ops::Range;

use crate::meaning::Meaning;

/// The first lanes of the scalar file are s0 to s127, and then these.
pub const VCC: usize = 128;
pub const EXEC: usize = 130;
pub const SCC: usize = 132;
pub const M0: usize = 133;
/// Takes what is written to other special registers, such as `$sgpr_null`.
pub const SINK: usize = 134;
pub const PHYSICAL_SCALARS: usize = 136;
/// The first lanes of the vector file are v0 to v255 and a0 to a255.
pub const FIRST_AGPR: usize = 256;
pub const PHYSICAL_VECTORS: usize = 512;

/// Which threads may be enabled on entry.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Start {
    /// All, or a few.
    AnyThreads,
    /// Always all, as code must have them that reads its neighbours without looking.
    WholeWave,
}

/// A machine function.
pub struct Function<'a> {
    pub(crate) name: &'a str,
    pub(crate) threads: usize,
    pub(crate) start: Start,
    pub(crate) blocks: Vec<Block<'a>>,
    pub(crate) has_virtual_registers: bool,
    pub(crate) scalar_lanes: usize,
    pub(crate) vector_lanes: usize,
}

impl Function<'_> {
    /// Its name.
    pub fn name(&self) -> &str {
        self.name
    }

    /// The opcode of each instruction.
    pub fn opcodes(&self) -> impl Iterator<Item = &str> {
        self.blocks.iter().flat_map(|block| &block.insts).map(|inst| inst.opcode)
    }

    /// Whether any instruction names a virtual register.
    pub fn has_virtual_registers(&self) -> bool {
        self.has_virtual_registers
    }

    pub(crate) fn successors(&self, position: usize) -> impl Iterator<Item = usize> {
        let insts = &self.blocks[position].insts;
        let ends = |inst: &Inst| matches!(inst.meaning, Meaning::Jump | Meaning::Return);
        let falls = position + 1 < self.blocks.len() && !insts.last().is_some_and(ends);
        insts.iter().filter_map(Inst::target).chain(falls.then_some(position + 1))
    }

    pub(crate) fn length(&self) -> usize {
        self.blocks.iter().map(|block| block.insts.len()).sum()
    }
}

pub struct Block<'a> {
    pub insts: Vec<Inst<'a>>,
}

pub struct Inst<'a> {
    /// Its line in the file, and the text there.
    pub line: usize,
    pub text: &'a str,
    pub opcode: &'a str,
    pub opcode_hash: u64,
    pub meaning: Meaning,
    /// The operands in their order, without those that only tell LLVM what is live.
    pub outputs: Vec<Output>,
    pub inputs: Vec<Input>,
}

impl Inst<'_> {
    /// Whether it runs once in every enabled thread, and not once for the wave.
    pub fn is_vector(&self) -> bool {
        let outputs = self.outputs.iter().map(|output| output.place);
        let mut places = outputs.chain(self.inputs.iter().filter_map(|input| input.place()));
        self.opcode.starts_with("V_") || places.any(|place| place.file != File::Scalar)
    }

    /// The block that it may branch to.
    pub fn target(&self) -> Option<usize> {
        self.inputs.iter().find_map(|input| match input {
            Input::Block(block) => Some(*block),
            _ => None,
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum File {
    Scalar,
    Vector,
    /// Lanes of the vector file that count as AGPRs.
    Accumulator,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Whole,
    Low,
    High,
}

/// Some consecutive lanes, or half of one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Place {
    pub file: File,
    pub first: usize,
    pub lanes: usize,
    pub part: Part,
}

impl Place {
    pub const fn new(file: File, first: usize, lanes: usize) -> Self {
        Self { file, first, lanes, part: Part::Whole }
    }

    pub fn range(self) -> Range<usize> {
        self.first..self.first + self.lanes
    }

    pub fn overlaps(self, other: Place) -> bool {
        self.file == other.file && self.range().any(|lane| other.range().contains(&lane))
    }
}

#[derive(Clone, Copy)]
pub struct Output {
    pub place: Place,
    /// Becomes undefined first: the rest of the register, for `undef %0.sub1 =`.
    pub ends: Option<Place>,
    /// Whether it may be written before the inputs are read.
    pub early: bool,
}

#[derive(Clone, Copy)]
pub enum Input {
    Register(Place),
    /// A register marked `undef`.
    Undefined(Place),
    /// An immediate, or the hash of a symbol.
    Constant(i64),
    /// A position in the layout.
    Block(usize),
}

impl Input {
    pub fn place(self) -> Option<Place> {
        match self {
            Input::Register(place) | Input::Undefined(place) => Some(place),
            _ => None,
        }
    }

    pub fn lanes(self) -> usize {
        self.place().map_or(2, |place| place.lanes)
    }

    pub fn varies_by_thread(self) -> bool {
        self.place().is_some_and(|place| place.file != File::Scalar)
    }
}
