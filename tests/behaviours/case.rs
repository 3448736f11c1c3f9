//! A hand-written function, the registers that it may use, and the code that comes out.

use std::fmt;

use regalloc_core::ir::{AllocatedInst, Allocation, BlockId, Function, Operand, Origin, Register};
use regalloc_core::tables::{ModeId, RegId, Target};
use regalloc_core::{Allocator, Error, Technique, check, mir};

pub static X86: &Target = &regalloc_targets::x86_64::TARGET;
pub static AARCH64: &Target = &regalloc_targets::aarch64::TARGET;
pub static RISCV: &Target = &regalloc_targets::riscv64::TARGET;
pub static AMDGPU: &Target = &regalloc_targets::amdgpu::TARGET;

/// A call that leaves nothing in a register.
pub const CLOBBER_ALL: &str = "CALL64pcrel32 &f, csr_noregs";
/// A call by the System V convention.
pub const CALL: &str = "CALL64pcrel32 &f, csr_64";

/// One line, or more, for each number.
pub fn each(numbers: impl IntoIterator<Item = usize>, line: impl Fn(usize) -> String) -> String {
    numbers.into_iter().map(line).collect::<Vec<_>>().join("\n")
}

/// Defines a 64-bit value that cannot be computed again.
pub fn load(vreg: usize) -> String {
    format!("%{vreg}:gr64 = MOV64rm $rip, 1, $noreg, &in{vreg}, $noreg")
}

/// Reads a 64-bit value, in a way that needs a register.
pub fn store(vreg: usize) -> String {
    format!("MOV64mr $rip, 1, $noreg, &out{vreg}, $noreg, %{vreg}")
}

#[derive(Clone)]
pub struct Case {
    pub target: &'static Target,
    pub function: Function,
}

impl Case {
    /// The body of an x86-64 function. A leading `bb.0:` may be left out.
    pub fn new(body: &str) -> Self {
        Self::on(X86, "", body)
    }

    /// `header` holds further keys of the MIR document.
    pub fn on(target: &'static Target, header: &str, body: &str) -> Self {
        Self::on_cpu(target, None, header, body)
    }

    pub fn on_cpu(target: &'static Target, cpu: Option<&str>, header: &str, body: &str) -> Self {
        let label = if body.trim_start().starts_with("bb.") { "" } else { "  bb.0:\n" };
        let lines: String = body.lines().map(|line| format!("  {}\n", line.trim())).collect();
        let text = format!("---\nname: f\n{header}\nbody: |\n{label}{lines}...\n");
        let (source, mut options) = (mir::Source::new(text.clone()), mir::Options::default());
        (options.cpu, options.replay) = (cpu.map(Into::into), true);
        let read = mir::Module::new(target, &source, options)
            .and_then(|it| Ok(it.read(0)?.into_function()));
        Self { target, function: read.unwrap_or_else(|e| panic!("{e}\n{text}")) }
    }

    /// Reserves all other registers of the banks that these belong to.
    pub fn only(mut self, names: &str) -> Self {
        let regs = self.target.regs;
        let kept: Vec<_> = names.split_whitespace().map(|name| &regs[self.reg(name)]).collect();
        let mut units: Vec<_> = (kept.iter())
            .flat_map(|reg| self.target.banks[reg.bank].order)
            .filter(|&&unit| kept.iter().all(|reg| reg.unit != unit))
            .collect();
        units.sort_unstable();
        units.dedup();
        let name = |&unit| regs.iter().position(|reg| reg.unit == unit && reg.lanes == 1);
        self.function.setup.reserved.extend(units.into_iter().filter_map(name).map(RegId::new));
        // A budget ends with a register that can be used.
        for step in &mut self.function.setup.occupancy {
            let first = self.target.banks[step.bank].first.index();
            let ends = kept.iter().filter(|reg| reg.bank == step.bank);
            let ends = ends.map(|reg| (reg.unit.index() + 1 - first) as u16);
            step.registers =
                ends.filter(|&end| end <= step.registers).max().unwrap_or(step.registers);
        }
        self.function.setup.occupancy.dedup_by_key(|step| (step.bank, step.registers));
        self
    }

    pub fn for_size(mut self) -> Self {
        self.function.setup.for_size = true;
        self
    }

    pub fn mode(mut self, name: &str) -> Self {
        let mode = self.target.modes.iter().position(|mode| mode.name == name);
        self.function.setup.mode = ModeId::new(mode.expect("a known mode"));
        self
    }

    pub fn reg(&self, name: &str) -> RegId {
        self.target.reg_named(name).unwrap_or_else(|| panic!("no register is called {name}"))
    }

    #[track_caller]
    pub fn allocate(&self) -> Code {
        self.allocate_with(&mut Allocator::new(self.target))
    }

    /// The colourer's own result. The recolourer would hide its faults, and must not make it worse.
    #[track_caller]
    pub fn colour(&self) -> Code {
        let (coloured, improved) = (self.allocate_without(Technique::Recolouring), self.allocate());
        assert!(improved.added().moves <= coloured.added().moves, "{improved}");
        coloured
    }

    /// Shows that a test would notice if the technique were gone.
    #[track_caller]
    pub fn allocate_without(&self, technique: Technique) -> Code {
        self.allocate_with(&mut Allocator::new(self.target).without(technique))
    }

    #[track_caller]
    pub fn allocate_with(&self, allocator: &mut Allocator) -> Code {
        match self.try_with(allocator) {
            Ok(code) => code,
            Err(fault) => panic!("{fault}\n{}", mir::dump(self.target, &self.function)),
        }
    }

    /// The checked code, or why there is none.
    pub fn try_with(&self, allocator: &mut Allocator) -> Result<Code, String> {
        let allocation = allocator.allocate(&self.function).map_err(|e| format!("{e:?}"))?;
        let code = Code { case: self.clone(), allocation };
        match check(self.target, &self.function, &code.allocation) {
            Ok(()) => Ok(code),
            Err(error) => Err(format!("{:?}: {error}\n{code}", error.kind)),
        }
    }

    #[track_caller]
    pub fn error(&self) -> Error {
        match Allocator::new(self.target).allocate(&self.function) {
            Ok(allocation) => panic!("allocated:\n{}", Code { case: self.clone(), allocation }),
            Err(error) => error,
        }
    }
}

/// How much code the allocator added. A folded reload adds no instruction, but is counted too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Added {
    pub moves: usize,
    pub spills: usize,
    pub reloads: usize,
    pub folds: usize,
    pub remats: usize,
}

pub const NOTHING: Added = Added { moves: 0, spills: 0, reloads: 0, folds: 0, remats: 0 };

/// An allocation that has passed the checker.
pub struct Code {
    case: Case,
    pub allocation: Allocation,
}

impl Code {
    pub fn added(&self) -> Added {
        count(&self.allocation.insts)
    }

    /// What was added to these blocks, and on the edges between them.
    pub fn added_in(&self, blocks: &[usize]) -> Added {
        let is_listed = |block: BlockId| blocks.contains(&block.index());
        let chosen = self.allocation.layout.iter().filter(|&&block| {
            let ends = self.allocation.blocks[block].split_edge;
            ends.map_or(is_listed(block), |(from, to)| is_listed(from) && is_listed(to))
        });
        count(chosen.flat_map(|&block| self.allocation.insts_of(block)))
    }

    #[track_caller]
    pub fn assert_adds(&self, expected: Added) {
        assert_eq!(self.added(), expected, "\n{self}");
    }

    #[track_caller]
    pub fn assert_adds_in(&self, blocks: &[usize], expected: Added) {
        assert_eq!(self.added_in(blocks), expected, "in {blocks:?} of\n{self}");
    }

    /// The instructions with this opcode, in the order of their blocks' numbers.
    pub fn all(&self, opcode: &str) -> Vec<&AllocatedInst> {
        let opcode = Some(self.case.target.opcode_named(opcode).expect("a known opcode"));
        self.allocation.insts.iter().filter(|inst| inst.opcode == opcode).collect()
    }

    /// The register at an operand position of the first instruction with this opcode.
    #[track_caller]
    pub fn reg(&self, opcode: &str, position: usize) -> &'static str {
        match self.regs(opcode, position).first() {
            Some(name) => name,
            None => panic!("there is no {opcode} in\n{self}"),
        }
    }

    /// The register at an operand position of each instruction with this opcode.
    pub fn regs(&self, opcode: &str, position: usize) -> Vec<&'static str> {
        let name = |inst| self.name(self.allocation.operands_of(inst).get(position)?);
        self.all(opcode).into_iter().map(|inst| name(inst).unwrap_or_default()).collect()
    }

    /// The registers that an instruction names.
    pub fn names(&self, inst: &AllocatedInst) -> impl Iterator<Item = &'static str> {
        self.allocation.operands_of(inst).iter().filter_map(|operand| self.name(operand))
    }

    fn name(&self, operand: &Operand) -> Option<&'static str> {
        match operand.as_reg()?.reg {
            Register::Physical(reg) => Some(self.case.target.regs[reg].name),
            Register::Virtual(_) => None,
        }
    }

    /// Whether the listing has this text, once the flags of its operands are left out.
    pub fn has(&self, text: &str) -> bool {
        self.to_string().replace("renamable ", "").contains(text)
    }

    /// The edges that got a block of their own.
    pub fn split_edges(&self) -> Vec<(usize, usize)> {
        let edges = self.allocation.blocks.iter().filter_map(|block| block.split_edge);
        edges.map(|(from, to)| (from.index(), to.index())).collect()
    }
}

fn count<'a>(insts: impl IntoIterator<Item = &'a AllocatedInst>) -> Added {
    let mut added = NOTHING;
    for inst in insts {
        match inst.origin {
            Origin::Move | Origin::Swap => added.moves += 1,
            Origin::Spill(_) => added.spills += 1,
            Origin::Reload(_) => added.reloads += 1,
            Origin::Folded(..) => added.folds += 1,
            Origin::Remat(_) | Origin::RematToSlot(..) | Origin::Displaced(_) => added.remats += 1,
            _ => {}
        }
    }
    added
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&mir::listing(self.case.target, &self.case.function, &self.allocation))
    }
}
