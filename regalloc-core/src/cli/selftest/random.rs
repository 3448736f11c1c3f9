//! Random functions of a description's own opcodes. Each must be allocated, and pass the checker.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::num::NonZeroU16;

use fastrand::Rng;

use crate::cli::failure::{Blame, Failure};
use crate::cli::places::{self, Kind};
use crate::ir::Function;
use crate::tables::{ClassId, ModeId, OpcodeInfo, OperandInfo, RegId, Role, Target, Traits};
use crate::{Allocator, ErrorKind, check, mir};

/// An opcode with no other traits may stand anywhere.
const ORDINARY: Traits = Traits::REMAT
    .union(Traits::LOADS)
    .union(Traits::EXTENDS)
    .union(Traits::MAY_NOT_WRITE)
    .union(Traits::SPOILS_FLAGS);
const OPCODES_IN_A_FUNCTION: usize = 8;
const MOST_BLOCKS: usize = 5;
const LONGEST_BLOCK: usize = 12;
const VALUES_IN_A_CLASS: usize = 7;
/// A function that has no allocation with few registers is tried with all.
const FEW_REGISTERS: std::ops::Range<u16> = 3..12;

/// Returns a line about what was tried.
pub(super) fn run(
    target: &'static Target,
    cpu: Option<&str>,
    count: u64,
) -> Result<String, Failure> {
    let mut tester = Tester { target, cpu, allocator: Allocator::new(target) };
    let mode = tester.read("  bb.0:\n")?.setup.mode;
    let mut opcodes = Vec::new();
    for opcode in target.opcodes.iter().filter(|it| is_ordinary(target, it)) {
        // Others are for another mode.
        let alone =
            Writer { repeats: false, ..Writer::new(target, mode, 0) }.function(&[opcode], 1);
        if tester.passes(&tester.read(&alone)?, &[opcode])?.is_ok() {
            opcodes.push(opcode);
        }
    }
    if opcodes.is_empty() {
        return Err(Failure::new(Blame::Input, "no opcode has a class for each of its registers"));
    }
    for seed in 0..count {
        let mut writer = Writer::new(target, mode, seed);
        let chosen =
            [(); OPCODES_IN_A_FUNCTION].map(|()| opcodes[writer.rng.usize(..opcodes.len())]);
        let (most, blocks) = (writer.rng.u16(FEW_REGISTERS), writer.rng.usize(1..=MOST_BLOCKS));
        tester.test(&writer.function(&chosen, blocks), &chosen, most)?;
    }
    Ok(format!(
        "{count} random functions, of the {} opcodes that may stand anywhere, pass the checker.",
        opcodes.len()
    ))
}

fn is_ordinary(target: &Target, opcode: &OpcodeInfo) -> bool {
    let masks = target.banks.iter().filter_map(|bank| bank.mask);
    let is_mask = |reg: RegId| {
        masks.clone().flat_map(|it| target.regs[it].units()).any(|it| it == target.regs[reg].unit)
    };
    opcode.refusal.is_none()
        && ORDINARY.contains(opcode.traits)
        && opcode.operands.iter().all(|it| it.role == Role::Other || !it.classes.is_empty())
        && opcode.operands.iter().any(|it| it.role != Role::Other)
        && !opcode.implicit_defs.iter().copied().any(is_mask)
}

struct Tester<'a> {
    target: &'static Target,
    cpu: Option<&'a str>,
    allocator: Allocator,
}

impl Tester<'_> {
    fn read(&self, body: &str) -> Result<Function, Failure> {
        let source = mir::Source::new(format!("---\nname: random\nbody: |\n{body}...\n"));
        let options =
            mir::Options { cpu: self.cpu.map(Into::into), replay: true, ..Default::default() };
        let read = mir::Module::new(self.target, &source, options)
            .and_then(|it| Ok(it.read(0)?.into_function()));
        read.map_err(|error| Failure::new(Blame::Input, format!("{}, in\n{body}", error.message)))
    }

    fn test(&mut self, body: &str, opcodes: &[&OpcodeInfo], most: u16) -> Result<(), Failure> {
        let function = self.read(body)?;
        let mut scarce = function.clone();
        scarce.limit_registers(self.target, NonZeroU16::new(most).expect("a few registers"));
        if self.passes(&scarce, opcodes)?.is_ok() {
            return Ok(());
        }
        self.passes(&function, opcodes)?
            .map_err(|cause| self.failure(Blame::Input, &cause, &function, opcodes))
    }

    /// The inner error is why there is no allocation.
    fn passes(
        &mut self,
        function: &Function,
        opcodes: &[&OpcodeInfo],
    ) -> Result<Result<(), String>, Failure> {
        let fault = match self.allocator.allocate(function) {
            Ok(allocation) => {
                check(self.target, function, &allocation).err().map(|it| it.to_string())
            }
            Err(error) if matches!(error.kind, ErrorKind::Internal(_)) => Some(error.to_string()),
            Err(error) => return Ok(Err(error.to_string())),
        };
        fault.map_or(Ok(Ok(())), |it| Err(self.failure(Blame::Ours, &it, function, opcodes)))
    }

    fn failure(
        &self,
        blame: Blame,
        cause: &str,
        function: &Function,
        opcodes: &[&OpcodeInfo],
    ) -> Failure {
        let place = |it: &&OpcodeInfo| {
            Some(format!("{}\n{}\n", it.name, places::show(self.target, &[Kind::Opcode], it.name)?))
        };
        let (places, dump) =
            (String::from_iter(opcodes.iter().filter_map(place)), mir::dump(self.target, function));
        Failure::new(
            blame,
            format!(
                "a random function fails: {cause}\n{places}`alloc` takes it as it is here:\n{dump}"
            ),
        )
    }
}

/// Writes the body of one function. The description lacks the opcodes that make and use up values.
struct Writer<'t> {
    target: &'t Target,
    mode: ModeId,
    rng: Rng,
    /// The first virtual register of each class that has any.
    firsts: BTreeMap<ClassId, usize>,
    /// An instruction may read a value twice, and so need fewer registers.
    repeats: bool,
}

impl<'t> Writer<'t> {
    fn new(target: &'t Target, mode: ModeId, seed: u64) -> Self {
        Self { target, mode, rng: Rng::with_seed(seed), firsts: BTreeMap::new(), repeats: true }
    }

    fn function(&mut self, opcodes: &[&OpcodeInfo], blocks: usize) -> String {
        let code =
            String::from_iter((1..=blocks).map(|number| self.block(opcodes, number, blocks)));
        let (mut entry, mut exit) = (String::new(), String::new());
        for (&class, &first) in &self.firsts {
            for vreg in first..first + VALUES_IN_A_CLASS {
                let _ = writeln!(entry, "    %{vreg}:{} = SOURCE", self.target.classes[class].name);
                let _ = writeln!(exit, "    SINK %{vreg}");
            }
        }
        format!("  bb.0:\n{entry}{code}  bb.{}:\n{exit}", blocks + 1)
    }

    fn block(&mut self, opcodes: &[&OpcodeInfo], number: usize, last: usize) -> String {
        let (next, other) = (number + 1, self.rng.usize(1..=last + 1));
        let branches = other != next;
        let mut text = format!("  bb.{number}:\n    successors: %bb.{next}");
        text += &if branches { format!(", %bb.{other}\n") } else { "\n".into() };
        for _ in 0..self.rng.usize(1..=LONGEST_BLOCK) {
            let opcode = opcodes[self.rng.usize(..opcodes.len())];
            // Live from the entry, a register that it reads might be the only one of its class.
            for reg in opcode.implicit_uses.iter().map(|&it| &self.target.regs[it]) {
                if self.target.banks[reg.bank].order.contains(&reg.unit) {
                    let _ = writeln!(text, "    ${} = SOURCE", reg.name);
                }
            }
            let _ = writeln!(text, "    {}", self.instruction(opcode));
        }
        if let Some(mask) =
            self.rng.choice(self.target.masks).filter(|_| last > 1 && self.rng.bool())
        {
            let _ = writeln!(text, "    SOME_CALL {}", mask.name);
        }
        text + &if branches { format!("    SOME_BRANCH %bb.{other}\n") } else { String::new() }
    }

    fn instruction(&mut self, opcode: &OpcodeInfo) -> String {
        let mut operands = Vec::<String>::new();
        for operand in opcode.operands {
            let text = match operand.tied_to.and_then(|def| operands.get(usize::from(def))) {
                Some(def) => def.trim_start_matches("def ").into(),
                None => self.operand(operand, &operands),
            };
            operands.push(text);
        }
        let results = operands.iter().take_while(|it| it.starts_with("def ")).count();
        let defs = Vec::from_iter(operands.drain(..results).map(|it| it.replacen("def ", "", 1)));
        let sign = if defs.is_empty() { "" } else { " = " };
        format!("{}{sign}{} {}", defs.join(", "), opcode.name, operands.join(", "))
    }

    /// No register is one that an `earlier` def has.
    fn operand(&mut self, operand: &OperandInfo, earlier: &[String]) -> String {
        let Some(class) = operand.class(self.mode) else { return self.rng.u8(..2).to_string() };
        let (role, regs) =
            (if operand.role == Role::Use { "" } else { "def " }, self.target.classes[class].regs);
        let first = &self.target.regs[regs[0]];
        if self.target.banks[first.bank].order.is_empty() {
            return if operand.is_optional {
                "$noreg".into()
            } else {
                format!("{role}${}", first.name)
            };
        }
        let next = VALUES_IN_A_CLASS * self.firsts.len();
        let (first, start) =
            (*self.firsts.entry(class).or_insert(next), self.rng.usize(..VALUES_IN_A_CLASS));
        let vreg = |step| format!("%{}", first + (start + step) % VALUES_IN_A_CLASS);
        let is_free = |it: &String| {
            !earlier.contains(&format!("def {it}")) && (self.repeats || !earlier.contains(it))
        };
        format!(
            "{role}{}",
            (0..VALUES_IN_A_CLASS).map(vreg).find(is_free).unwrap_or_else(|| vreg(0))
        )
    }
}
