//! What has been read of one function so far, starting from its header.

use super::cursor::Cursor;
use super::memory::FixedObjects;
use super::notes::BlockNotes;
use super::vregs::VirtualRegs;
use crate::Limit;
use crate::ir::{BlockId, Function, Operand, SymbolId};
use crate::mir::context::Context;
use crate::mir::diagnostic::{Parsed, fail};
use crate::mir::facts;
use crate::mir::spelling::Spelling;
use crate::mir::yaml::{Kind, Node};
use crate::prelude::{FxHashMap, FxHashSet};

/// For sizing the tables: llc's instructions are seldom shorter than this on average.
const BYTES_PER_INST: usize = 64;
const BYTES_PER_OPERAND: usize = 14;

pub(super) struct Reader<'m, 'a> {
    pub context: &'m Context<'a>,
    pub cursor: Cursor<'a>,
    pub function: Function,
    pub spelling: Spelling<'a>,
    /// Indexed by block.
    pub notes: Vec<BlockNotes<'a>>,
    pub pads: Vec<BlockId>,
    pub labels: FxHashMap<u32, BlockId>,
    /// The positions of the block operands, which hold label numbers until all labels are known.
    pub block_operands: Vec<usize>,
    pub symbols: FxHashMap<&'a str, SymbolId>,
    pub vregs: VirtualRegs<'a>,
    pub fixed_objects: FixedObjects,
    /// The numbers of the stack objects whose place is only known at run time.
    pub variable_objects: FxHashSet<u32>,
    /// The symbols that a dump says are no addresses, whatever they look like.
    pub opaque_symbols: Vec<String>,
    pub is_ssa: bool,
    pub is_dump: bool,
}

fn opaque_symbols<'a>(header: Node<'_, 'a>) -> Parsed<'a, Vec<String>> {
    let Some(dump) = header.get(facts::DUMP_KEY) else { return Ok(Vec::new()) };
    Ok(dump.list("opaqueSymbols")?.map(|symbol| symbol.decoded().into()).collect())
}

impl<'m, 'a> Reader<'m, 'a> {
    pub fn new(context: &'m Context<'a>, header: Node<'_, 'a>) -> Parsed<'a, Self> {
        let name = header.require("name")?;
        let Some(body) = header.get("body") else {
            fail!(name.text(), "`{}` has no `body`; is the file cut short?", name.value());
        };
        if body.kind() != Kind::Literal {
            fail!(body.key(), "write the body as `body: |`, followed by indented lines");
        }
        let size = body.text().len().min(Limit::Instructions.most() * BYTES_PER_INST);
        let mut function = Function::new(name.decoded(), facts::setup(context, header)?);
        function.returns_twice = header.is_true("exposesReturnsTwice");
        function.insts.reserve(size / BYTES_PER_INST);
        function.operands.reserve(size / BYTES_PER_OPERAND);
        let spelling = Spelling {
            insts: Vec::with_capacity(size / BYTES_PER_INST),
            operands: Vec::with_capacity(size / BYTES_PER_OPERAND),
            ..Spelling::default()
        };
        Ok(Self {
            context,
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

    pub fn read_frame(&mut self, header: Node<'_, 'a>) -> Parsed<'a, ()> {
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
    pub fn check_ending(&self) -> Parsed<'a, ()> {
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
