//! Records a function as it is built. [`lower`] makes the engine's input of it.

use core::fmt::{self, Write};
use core::marker::PhantomData;

use super::codec::Writer;
use super::draft::{Binding, Description, Draft, DraftBlock, DraftInst};
use super::fields::Owner;
use super::value::class_of;
use super::{Block, Function, Kind, Machine, Pushed, Setup, Value, Virtual, lower};
use crate::ir::{self, BlockId, Carrier, Flags, InstId, RegOperand, Span, SymbolId};
use crate::prelude::*;
use crate::{Error, Malformed};

/// Builds a [`Function`] for the target `M`, from top to bottom, as for an assembler.
///
/// Edges follow from branches and from falling into the next block. They may be critical, and
/// loops may be irreducible. A [`Value`] may be written any number of times, or once, with block
/// parameters where paths meet. The two styles mix, and neither costs a move.
///
/// No method fails or panics: [`Self::finish`] or the allocator reports the first mistake.
///
/// ```
/// # use regalloc_no_std as regalloc_targets;
/// use regalloc_core::typed::{Allocator, Builder, Setup, Value};
/// use regalloc_targets::riscv64::{Inst, Machine, Reg, class::gpr};
///
/// // do { sum += step } while (sum < limit), in SSA form.
/// let mut builder = Builder::new("multiple", &Setup::<Machine>::baseline()?);
/// let (step, limit) = (builder.argument(Reg::x11), builder.argument(Reg::x12));
/// let (body, exit) = (builder.block(), builder.block());
/// let (sum, next) = (builder.param::<gpr>(body), builder.value());
/// builder.pass(sum, Value::fixed(Reg::x0));
///
/// builder.begin(body);
/// builder.push(Inst::ADD { d: next, a: sum, b: step });
/// builder.push(Inst::BLT { a: next, b: limit, target: body });
/// builder.pass(sum, next);
///
/// builder.begin(exit);
/// builder.push(Inst::PseudoRET {}).input(Reg::x10, next);
///
/// let code = Allocator::new().allocate(&builder.finish()?)?;
/// let body = code.blocks().find(|block| block.label == body).unwrap();
/// assert_eq!(body.insts.len(), 2);
/// # Ok::<(), regalloc_core::Error>(())
/// ```
pub struct Builder<M> {
    pub(super) draft: Draft,
    machine: PhantomData<M>,
}

impl<M: Machine> Builder<M> {
    /// Starts a function in its entry block. The name is for dumps.
    pub fn new(name: &str, setup: &Setup<M>) -> Self {
        let mut function = ir::Function::new(name, setup.untyped.clone());
        function.setup.reserved.extend(&setup.left_out);
        let draft = Draft {
            function,
            reserved: setup.untyped.reserved.clone(),
            writer: Writer::new(Owner::unique()),
            insts: Vec::new(),
            bindings: Vec::new(),
            located: Vec::new(),
            entries: Vec::new(),
            entry: BlockId::new(0),
            landings: Vec::new(),
            blocks: vec![DraftBlock { insts: Some(Span::default()), ..DraftBlock::default() }],
            order: vec![BlockId::new(0)],
            params: FxHashMap::default(),
            mistake: None,
        };
        Self { draft, machine: PhantomData }
    }

    /// Declares a virtual register. Every path must write it before reading it.
    pub fn value<K: Kind<Machine = M>>(&mut self) -> Value<K> {
        Value::new(self.draft.owner(), self.draft.function.add_vreg(class_of::<K>()))
    }

    /// Declares a virtual register that starts as what `reg` holds on entry to the function, or to
    /// the further [entry](Self::entry) that was begun last.
    pub fn argument<K: Kind<Machine = M>>(&mut self, reg: M::Reg) -> Value<K> {
        let (value, reg, entry) = (self.value::<K>(), reg.into(), self.draft.entry);
        match value.held_by(reg).operand(self.draft.owner()) {
            Ok(value) => self.draft.blocks[entry].arguments.push(Binding { reg, value }),
            Err(fault) => self.draft.note(Error {
                operand: Some(self.draft.blocks[entry].arguments.len()),
                operand_name: Some(M::TARGET.regs[reg].name),
                ..fault.in_block(entry)
            }),
        }
        value
    }

    /// Like [`Self::argument`], for one that arrives in memory of your own: on the stack, or in an
    /// interpreter's frame. That is its *home*, which you give any number.
    ///
    /// The code reads it as a slot, whose [`Frame::home`](super::Frame::home) is that number, and never
    /// writes it. So it must stay as it is, and be aligned to the value's size.
    pub fn home<K: Kind<Machine = M>>(&mut self, number: u32) -> Value<K> {
        let (vreg, entry) = (self.draft.function.add_vreg(class_of::<K>()), self.draft.entry);
        self.draft.blocks[entry].homes.push((number, RegOperand::whole(vreg, Flags::empty())));
        Value::new(self.draft.owner(), vreg)
    }

    /// Says that a variable of the source has `value` from here on, for
    /// [`Code::variables`](super::Code::variables). That changes no code. A root is another value
    /// after its call, so describe it again there.
    pub fn describe<K: Kind<Machine = M>>(&mut self, variable: u32, value: Value<K>) {
        let (ahead_of, draft) = (self.draft.insts.len(), &mut self.draft);
        match value.operand(draft.owner()) {
            Ok(value) => {
                draft.current().descriptions.push(Description { ahead_of, variable, value })
            }
            Err(fault) => draft.note(fault.in_block(draft.current_id())),
        }
    }

    /// Declares something that becomes a number later, such as a callee's address. Symbols are
    /// numbered from 0, and the name is for dumps. Unlike a value or a block, a symbol is only that
    /// number, so builders that declare the same ones in the same order can share them.
    pub fn symbol(&mut self, name: &str) -> SymbolId {
        self.draft.function.add_symbol(&ExternalSymbol(name).to_string())
    }

    /// Makes the label of a block, which has no place until it is begun.
    pub fn block(&mut self) -> Block {
        Block { owner: self.draft.owner(), id: self.draft.add_block() }
    }

    /// Like [`Self::block`], for one at which the function can be entered too, as for on-stack
    /// replacement. It has [arguments](Self::argument) of its own, and no edge may lead to it.
    pub fn entry(&mut self) -> Block {
        let block = self.block();
        self.draft.entries.push(block.id);
        block
    }

    /// Like [`Self::block`], for one that seldom runs. Spills and moves are pushed into it, and it
    /// is laid out after the others, with a jump wherever that breaks a fall-through.
    pub fn cold_block(&mut self) -> Block {
        let block = self.block();
        self.draft.blocks[block.id].is_cold = true;
        block
    }

    /// Ends the current block and begins `block`. Control falls into it, unless the last
    /// instruction is a barrier such as a jump or a return.
    pub fn begin(&mut self, block: Block) {
        let draft = &mut self.draft;
        let Some(id) = draft.own(block) else { return };
        let here = Span::new(draft.insts.len(), draft.insts.len());
        match draft.blocks[id].insts {
            Some(_) => draft.note(Malformed::BegunTwice.in_block(id)),
            None => {
                draft.blocks[id].insts = Some(here);
                draft.order.push(id);
                if draft.entries.contains(&id) {
                    draft.entry = id;
                }
            }
        }
    }

    /// Gives `block` a parameter, for which each of its predecessors must [pass](Self::pass) a
    /// value.
    pub fn param<K: Kind<Machine = M>>(&mut self, block: Block) -> Value<K> {
        let draft = &mut self.draft;
        let value = draft.function.add_vreg(class_of::<K>());
        let carrier = Carrier::new(&mut draft.function, value);
        if let Some(id) = draft.own(block) {
            draft.params.insert(value, (id, draft.blocks[id].params.len()));
            draft.blocks[id].params.push(carrier);
        }
        Value::new(draft.owner(), value)
    }

    /// Makes `value` the argument for `param` on the edge from the current block to that of
    /// `param`. All arguments are read at once, just ahead of the block's branches, wherever in the
    /// block they are stated.
    pub fn pass<K: Kind<Machine = M>>(&mut self, param: Value<K>, value: Value<K>) {
        match self.draft.resolve(param, value) {
            Ok(pass) => self.draft.current().passes.push(pass),
            Err(fault) => self.draft.note(fault.in_block(self.draft.current_id())),
        }
    }

    /// Says how often control goes from the current block to `to`, in any unit that the block's
    /// edges share. Once one of them has a count, those without count as never taken.
    ///
    /// Where nothing is said, frequencies are estimated from loops and cold blocks.
    pub fn frequency(&mut self, to: Block, count: u32) {
        if let Some(to) = self.draft.own(to) {
            self.draft.current().frequencies.push((to, count));
        }
    }

    /// Says that control never reaches the end of the current block, as after a trap or a call
    /// that does not return.
    pub fn unreachable(&mut self) {
        self.draft.current().is_dead_end = true;
    }

    /// Appends an instruction to the current block. What it returns adds fixed registers and
    /// indirect targets to it.
    ///
    /// An instruction that its description marks `calls` is a [call](Self::call). One that
    /// `returns_twice`, and is no call, preserves no register. [`Pushed::preserves`] overrides both.
    pub fn push(&mut self, inst: M::Inst<Virtual>) -> Pushed<'_, M> {
        let draft = &mut self.draft;
        let (id, first) = (InstId::new(draft.insts.len()), draft.writer.operands.len());
        let opcode = M::encode(&inst, &mut draft.writer);
        if let Some((position, fault)) = draft.writer.fault.take() {
            draft.note(fault.at_operand(id, position - first));
        }
        draft.insts.push(DraftInst {
            opcode,
            traits: M::TARGET.opcodes[opcode].traits,
            operands: Span::new(first, draft.writer.operands.len()),
            bindings: Span::new(draft.bindings.len(), draft.bindings.len()),
            located: Span::new(draft.located.len(), draft.located.len()),
            mask: None,
            landing: None,
        });
        let insts = &mut draft.current().insts;
        *insts = insts.map(|insts| Span::new(insts.range().start, id.index() + 1));
        Pushed::new(draft, id)
    }

    /// Like [`Self::push`], for a call that preserves the [`Setup`]'s callee-saved registers and
    /// overwrites all others, whatever its description says. [`Pushed`] has an example.
    pub fn call(&mut self, inst: M::Inst<Virtual>) -> Pushed<'_, M> {
        self.push(inst).preserves_callee_saved()
    }

    /// The finished function.
    ///
    /// # Errors
    ///
    /// The first mistake that was made, such as a use with no def, a missing block argument or a
    /// value of another builder.
    ///
    /// ```
    /// # use regalloc_no_std as regalloc_targets;
    /// use regalloc_core::typed::{Builder, Setup};
    /// use regalloc_core::{ErrorKind, Malformed};
    /// use regalloc_targets::riscv64::{Inst, Machine, Reg};
    ///
    /// let mut builder = Builder::new("wrong", &Setup::<Machine>::baseline()?);
    /// let (x, sum) = (builder.argument(Reg::x10), builder.value());
    /// let add = builder.push(Inst::ADD { d: sum, a: x, b: sum }).id();
    /// builder.push(Inst::PseudoRET {});
    ///
    /// let error = builder.finish().unwrap_err();
    /// assert_eq!(error.kind, ErrorKind::Malformed(Malformed::UseWithoutDef));
    /// assert_eq!((error.inst, error.operand_name), (Some(add), Some("b")));
    /// # Ok::<(), regalloc_core::Error>(())
    /// ```
    pub fn finish(self) -> Result<Function<M>, Error> {
        lower::lower(M::TARGET, M::COPY, self.draft).map(Function::new)
    }
}

impl<M> fmt::Debug for Builder<M> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Builder").field("name", &self.draft.function.name).finish_non_exhaustive()
    }
}

/// Any name, spelled so that a dump reads back.
struct ExternalSymbol<'a>(&'a str);

impl fmt::Display for ExternalSymbol<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("&\"")?;
        for byte in self.0.bytes() {
            match byte {
                b'"' | b'\\' | ..b' ' | 0x7f.. => write!(f, "\\{byte:02X}")?,
                _ => f.write_char(byte.into())?,
            }
        }
        f.write_char('"')
    }
}
