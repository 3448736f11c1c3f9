//! From a function's document to a [`Function`].
//!
//! The body is read in one pass over its bytes. Blocks and named registers may be mentioned before
//! they are defined, so their operands are put right afterwards. The edges come last, since they
//! depend on the instructions: the text need not list them, and never says which can be split.

mod blocks;
mod cursor;
mod edges;
mod inst;
mod memory;
mod operand;
mod ssa;
mod vregs;

pub(super) use cursor::Cursor;

use super::diagnostic::{Parsed, fail};
use super::facts;
use super::module::Module;
use super::spelling::Spelling;
use super::yaml::{Document, Kind, Node};
use crate::Limit;
use crate::bridge::Outline;
use crate::ir::{BlockId, Function, Operand, SymbolId};
use crate::prelude::{FxHashMap, FxHashSet};
use blocks::BlockNotes;
use memory::FixedObjects;
use vregs::VirtualRegs;

/// For sizing the tables: llc's instructions are seldom shorter than this on average.
const BYTES_PER_INST: usize = 64;
const BYTES_PER_OPERAND: usize = 14;

struct Reader<'m, 'a> {
    module: &'m Module<'a>,
    cursor: Cursor<'a>,
    function: Function,
    spelling: Spelling<'a>,
    /// Indexed by block.
    notes: Vec<BlockNotes<'a>>,
    pads: Vec<BlockId>,
    labels: FxHashMap<u32, BlockId>,
    /// The positions of the block operands, which hold label numbers until all labels are known.
    block_operands: Vec<usize>,
    symbols: FxHashMap<&'a str, SymbolId>,
    vregs: VirtualRegs<'a>,
    fixed_objects: FixedObjects,
    /// The numbers of the stack objects whose place is only known at run time.
    variable_objects: FxHashSet<u32>,
    /// The symbols that a dump says are no addresses, whatever they look like.
    opaque_symbols: Vec<String>,
    is_ssa: bool,
    is_dump: bool,
}

pub(super) fn function<'a>(
    module: &Module<'a>,
    document: &Document<'a>,
) -> Parsed<'a, (Function, Spelling<'a>, Outline)> {
    let header = document.root();
    refuse_other_stages(module, header)?;
    let mut reader = Reader::new(module, header)?;
    reader.vregs.declare(module, document)?;
    reader.read_frame(header)?;
    reader.read_blocks()?;
    reader.resolve_labels()?;
    reader.vregs.finish(&mut reader.function)?;
    reader.refuse_undescribed_mask_writes()?;
    let tables = reader.read_jump_tables(header)?;
    reader.connect_blocks()?;
    if !document.closed {
        reader.check_ending()?;
    }
    reader.leave_ssa()?;
    let outline = reader.outline(tables);
    Ok((reader.function, reader.spelling, outline))
}

fn refuse_other_stages<'a>(module: &Module<'a>, header: Node<'_, 'a>) -> Parsed<'a, ()> {
    let set = |map: Node<'_, 'a>, key| map.get(key).filter(|_| map.is_true(key)).map(Node::key);
    if let Some(key) = set(header, "legalized").filter(|_| !header.is_true("selected")) {
        fail!(key, "instructions have not been selected yet{}", module.advice());
    }
    if let Some(key) = header.get("frameInfo").and_then(|it| set(it, "isCalleeSavedInfoValid")) {
        fail!(key, "the function has its registers and its frame already{}", module.advice());
    }
    Ok(())
}

fn opaque_symbols<'a>(header: Node<'_, 'a>) -> Parsed<'a, Vec<String>> {
    let Some(dump) = header.get(facts::DUMP_KEY) else { return Ok(Vec::new()) };
    Ok(dump.list("opaqueSymbols")?.map(|symbol| symbol.decoded().into()).collect())
}

impl<'m, 'a> Reader<'m, 'a> {
    fn new(module: &'m Module<'a>, header: Node<'_, 'a>) -> Parsed<'a, Self> {
        let name = header.require("name")?;
        let Some(body) = header.get("body") else {
            fail!(name.text(), "`{}` has no `body`; is the file cut short?", name.value());
        };
        if body.kind() != Kind::Literal {
            fail!(body.key(), "write the body as `body: |`, followed by indented lines");
        }
        let size = body.text().len().min(Limit::Instructions.most() * BYTES_PER_INST);
        let mut function = Function::new(name.decoded(), facts::setup(module, header)?);
        if let Some(most) = module.options.max_registers {
            function.setup.limit_registers(module.target, most);
        }
        function.returns_twice = header.is_true("exposesReturnsTwice");
        function.insts.reserve(size / BYTES_PER_INST);
        function.operands.reserve(size / BYTES_PER_OPERAND);
        let spelling = Spelling {
            insts: Vec::with_capacity(size / BYTES_PER_INST),
            operands: Vec::with_capacity(size / BYTES_PER_OPERAND),
            ..Spelling::default()
        };
        Ok(Self {
            module,
            cursor: Cursor::new(body.text()),
            function,
            spelling,
            notes: Vec::new(),
            pads: Vec::new(),
            labels: FxHashMap::default(),
            block_operands: Vec::new(),
            symbols: FxHashMap::default(),
            vregs: VirtualRegs::new(header.text().len()),
            fixed_objects: FixedObjects::default(),
            variable_objects: FxHashSet::default(),
            opaque_symbols: opaque_symbols(header)?,
            is_ssa: header.is_true("isSSA"),
            is_dump: header.get(facts::DUMP_KEY).is_some(),
        })
    }

    fn read_frame(&mut self, header: Node<'_, 'a>) -> Parsed<'a, ()> {
        self.fixed_objects = FixedObjects::read(header)?;
        for object in header.list("stack")? {
            let id = object.require("id")?.number()?;
            self.spelling.free_stack_id = self.spelling.free_stack_id.max(u64::from(id) + 1);
            if object.get("type").is_some_and(|kind| kind.value() == "variable-sized") {
                self.variable_objects.insert(id);
            }
        }
        Ok(())
    }

    /// A document that nothing closes may have lost its last lines. It is taken to be whole if it
    /// ends in a terminator, or in a call, which may never return.
    fn check_ending(&self) -> Parsed<'a, ()> {
        let last = self.function.insts_of(BlockId::new(self.notes.len() - 1)).next_back();
        let ends = last.is_some_and(|inst| {
            let mut operands = self.function.operands_of(inst).iter();
            self.function.insts[inst].is_terminator()
                || operands.any(|operand| matches!(operand, Operand::Mask(_)))
        });
        if !ends {
            let message = "the function ends in neither a terminator nor `...`";
            fail!(self.cursor.rest(), "{message}; is the file cut short?");
        }
        Ok(())
    }
}
