//! A random target: plain tables, and what each of its opcodes means.

mod forms;
mod layout;
mod operations;
mod registers;
mod simulation;
mod vocabulary;

use std::collections::BTreeSet;
use std::fmt::Write;

use fastrand::Rng;
use regalloc_core::ir::Function;
use regalloc_core::tables::{
    Arg, ClassId, Costs, MaskInfo, OpcodeId, OpcodeInfo, OperandInfo, Policy, Prices, RegId, Role,
    Saving, Setup, Shorter, Target, Template, Traits,
};
use regalloc_random::interpreter::Control;

pub use layout::lay_out;
pub use operations::Operation;
pub use registers::{Registers, Shape};
pub use simulation::simulate;
pub use vocabulary::Program;

pub struct Machine {
    pub target: &'static Target,
    pub setup: Setup,
    pub registers: Registers,
    pub opcodes: Opcodes,
    /// For each opcode.
    pub meanings: Vec<Meaning>,
}

/// Those that a function may have. The last explicit operand of most is a number that tells one
/// instance from another.
#[derive(Default)]
pub struct Opcodes {
    pub copy: OpcodeId,
    pub undefine: OpcodeId,
    pub jump: OpcodeId,
    pub constants: Vec<(OpcodeId, Shape)>,
    /// Each reads and writes its shape.
    pub derivations: Vec<(OpcodeId, Shape)>,
    pub operations: Vec<Operation>,
    /// These have a block as a further operand.
    pub branches: Vec<Operation>,
    pub dispatches: Vec<Operation>,
    pub returns: Vec<Operation>,
    pub threads: Option<Threads>,
}

/// The opcodes that park threads and wake them.
#[derive(Clone, Copy)]
pub struct Threads {
    pub save: OpcodeId,
    pub narrow: OpcodeId,
    pub if_none: OpcodeId,
    pub if_any: OpcodeId,
    pub wake: OpcodeId,
}

#[derive(Clone)]
pub enum Meaning {
    Copy,
    Undefine,
    /// A move, a spill or a reload of so many bytes of each lane, from operand 1 to operand 0.
    Transfer(u8),
    Swap,
    /// A third of a swap.
    ExclusiveOr,
    /// Its result depends on its number and its inputs alone.
    Pure,
    Jump,
    IfNone,
    IfAny,
    /// Anything else. The interpreter notes what it reads, and invents what it writes.
    Observed(Observed),
}

#[derive(Clone)]
pub struct Observed {
    /// The opcode that this is a form of.
    pub original: OpcodeId,
    /// Where each of that opcode's operands is in this one.
    pub positions: Vec<usize>,
    pub control: Control,
}

/// The tables as they grow.
struct Builder {
    rng: Rng,
    registers: Registers,
    masks: Vec<MaskInfo>,
    infos: Vec<OpcodeInfo>,
    meanings: Vec<Meaning>,
    opcodes: Opcodes,
}

impl Machine {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let registers = Registers::new(&mut rng);
        let (masks, infos, meanings, opcodes) = Default::default();
        let mut builder = Builder { rng, registers, masks, infos, meanings, opcodes };
        builder.add_basics();
        builder.add_repeatable();
        builder.add_threads();
        builder.add_operations();
        let mode = builder.mode();

        let Builder { mut rng, registers, masks, mut infos, meanings, opcodes } = builder;
        if rng.bool() {
            infos.iter_mut().for_each(|info| info.shorter = shorter(&mut rng, info));
        }
        let mark = Template { opcode: opcodes.undefine, args: &[Arg::Dest] };
        let (banks, regs, sub_regs, classes) = registers.tables();
        let target = Target {
            whole_slots: false,
            name: "random",
            banks,
            regs,
            sub_regs,
            classes,
            masks: masks.leak(),
            modes: leaked([mode]),
            opcodes: infos.leak(),
            neighbour_rules: &[],
            jump: Template { opcode: opcodes.jump, args: &[Arg::Block] },
            undefined: rng.bool().then_some(mark),
            costs: costs(&mut rng),
            policy: Policy::EMPTY,
            llvm: None,
        };
        Self {
            target: Box::leak(Box::new(target)),
            setup: registers.setup(&mut rng),
            registers,
            opcodes,
            meanings,
        }
    }

    /// What a reader of a dump of `function` must know about the target.
    pub fn describe(&self, function: &Function) -> String {
        let (target, mut text) = (self.target, String::new());
        let names = |regs: &[RegId]| {
            regs.iter().map(|&it| target.regs[it].name).collect::<Vec<_>>().join(" ")
        };
        for bank in target.banks {
            let order = bank.order.iter().map(|unit| unit.index() - bank.first.index());
            let _ = writeln!(text, "# bank {}: order {:?}", bank.name, order.collect::<Vec<_>>());
        }
        target
            .masks
            .iter()
            .for_each(|it| _ = writeln!(text, "# {}: {}", it.name, names(it.preserved)));
        for opcode in function.insts.iter().filter_map(|inst| inst.opcode).collect::<BTreeSet<_>>()
        {
            let _ = write!(text, "# {}", target.opcodes[opcode].name);
            for OperandInfo { role, classes, tied_to, .. } in target.opcodes[opcode].operands {
                let members = classes.first().map(|&class| names(target.classes[class].regs));
                let tie = tied_to.map(|def| format!(" = {def}"));
                let _ = write!(
                    text,
                    " {role:?}({}){}",
                    members.unwrap_or_default(),
                    tie.unwrap_or_default()
                );
            }
            text.push('\n');
        }
        text
    }
}

impl Builder {
    fn add(&mut self, info: OpcodeInfo, meaning: Meaning) -> OpcodeId {
        // The number keeps the names sorted.
        let name = format!("I{:03}_{}", self.infos.len(), info.name).leak();
        self.infos.push(OpcodeInfo { name, ..info });
        self.meanings.push(meaning);
        OpcodeId::new(self.infos.len() - 1)
    }

    fn add_observed(&mut self, info: OpcodeInfo, control: Control) -> OpcodeId {
        let (original, positions) =
            (OpcodeId::new(self.infos.len()), (0..info.operands.len()).collect());
        self.add(info, Meaning::Observed(Observed { original, positions, control }))
    }

    fn one_in(&mut self, count: u8) -> bool {
        self.rng.u8(..count) == 0
    }
}

/// No prices may lead to wrong code, however odd they are.
fn costs(rng: &mut Rng) -> Costs {
    let [time, bytes] = [(); 2].map(|()| {
        let [moving, jump, spill, reload, constant, load, save, frame, long] =
            [(); 9].map(|()| [0.1, 1.0, 1.0, 2.0, 5.0, 100.0][rng.usize(..6)]);
        Prices { moving, jump, spill, reload, constant, load, save, frame, long }
    });
    Costs { time, bytes, pairs: rng.bool() }
}

fn shorter(rng: &mut Rng, info: &OpcodeInfo) -> Option<Shorter> {
    let with = |role| (0..).zip(info.operands).filter(move |it| it.1.role == role).map(|it| it.0);
    let can_reuse =
        with(Role::Def).count() == 1 && info.operands.iter().all(|it| it.tied_to.is_none());
    let mut uses = with(Role::Use).filter(|_| can_reuse);
    rng.bool().then(|| Shorter {
        reused: [uses.next(), uses.next(), uses.next()],
        saves: if rng.bool() { Saving::Usual } else { Saving::Move },
        compact: rng.bool(),
        when: None,
    })
}

fn opcode(
    name: &'static str,
    operands: impl IntoIterator<Item = OperandInfo>,
    traits: Traits,
) -> OpcodeInfo {
    OpcodeInfo {
        name,
        operands: leaked(operands),
        implicit_defs: &[],
        implicit_uses: &[],
        traits,
        flagless: None,
        extended: None,
        rebanked: None,
        lanewise: None,
        shorter: None,
        folds: &[],
        variants: &[],
        address: None,
        sum: None,
        refusal: None,
    }
}

fn operand(role: Role, class: Option<ClassId>) -> OperandInfo {
    OperandInfo {
        name: "operand",
        role,
        classes: leaked(class),
        is_optional: false,
        tied_to: None,
        numbers: None,
    }
}

fn other() -> OperandInfo {
    operand(Role::Other, None)
}

fn leaked<T>(items: impl IntoIterator<Item = T>) -> &'static [T] {
    Vec::from_iter(items).leak()
}
