//! Random programs that use every kind of edge: what they compute, and their typed instructions.
//!
//! Each block computes on the function's variables and its own parameters, shows one of them to
//! the world, and leaves for any blocks at all. So loops are irreducible, edges are critical, and
//! arguments form cycles. Most programs never end, and are compared by what they show first.

use std::collections::BTreeMap;

use fastrand::Rng;
use regalloc_core::typed::{Block, Builder, Value};

use crate::riscv64::class::gpr;
use crate::riscv64::{Inst, Machine, Reg};
use crate::{address, observe, zero};

/// How many shown values are compared.
pub const SHOWN: usize = 40;
/// Jump tables have this many entries, and are indexed by the low bits of a value.
const ENTRIES: usize = 4;

/// One of the function's variables, or past those, a parameter of the current block.
type Name = usize;

enum Step {
    Add(Name, Name, Name),
    Set(Name, i64),
    Call(Name, Name, Name),
}

enum Exit {
    Next,
    Jump(usize),
    /// To the block if the first is less, else to the next.
    Branch(Name, Name, usize),
    Indirect {
        index: Name,
        entries: [usize; ENTRIES],
        is_table: bool,
    },
    Return,
}

struct Node {
    is_cold: bool,
    steps: Vec<Step>,
    shown: Name,
    exit: Exit,
    arguments: BTreeMap<usize, Vec<Name>>,
}

pub struct Program {
    variables: usize,
    params: Vec<usize>,
    nodes: Vec<Node>,
}

/// What the one callee computes.
pub fn callee(a: i64, b: i64) -> i64 {
    a.wrapping_mul(31).wrapping_sub(b) ^ (a >> 3)
}

impl Program {
    pub fn new(rng: &mut Rng) -> Self {
        let params = (0..rng.usize(2..10)).map(|node| rng.usize(..6) * node.min(1)).collect();
        let mut program = Self { variables: rng.usize(1..8), params, nodes: Vec::new() };
        program.nodes = (0..program.params.len()).map(|node| program.node(node, rng)).collect();
        program
    }

    fn node(&self, node: usize, rng: &mut Rng) -> Node {
        let (names, count) = (self.variables + self.params[node], self.params.len());
        let mut names = {
            let mut rng = rng.fork();
            move || rng.usize(..names)
        };
        let step = |_| match rng.u8(..8) {
            0 => Step::Set(names(), rng.i64(-99..99)),
            1 => Step::Call(names(), names(), names()),
            _ => Step::Add(names(), names(), names()),
        };
        let steps = (0..3).map(step).collect();
        let exit = match rng.u8(..12) {
            0 if node + 1 < count => Exit::Next,
            1..6 if node + 1 < count => Exit::Branch(names(), names(), rng.usize(1..count)),
            6..9 => {
                let entries = [(); ENTRIES].map(|()| rng.usize(1..count));
                Exit::Indirect { index: names(), entries, is_table: rng.bool() }
            }
            9 => Exit::Return,
            _ => Exit::Jump(rng.usize(1..count)),
        };
        let successors = match exit {
            Exit::Next => vec![node + 1],
            Exit::Jump(to) => vec![to],
            Exit::Branch(.., to) => vec![to, node + 1],
            Exit::Indirect { entries, .. } => entries.to_vec(),
            Exit::Return => vec![],
        };
        let arguments = |to: usize| (to, (0..self.params[to]).map(|_| names()).collect());
        let arguments = successors.into_iter().map(arguments).collect();
        Node { is_cold: rng.u8(..5) == 0, steps, shown: names(), exit, arguments }
    }

    /// What it shows, worked out with no register and no allocator.
    pub fn evaluate(&self, argument: i64) -> Vec<i64> {
        let mut values = Vec::from_iter((0..self.variables as i64).map(|it| argument + it));
        let (mut at, mut shown) = (0, Vec::new());
        while shown.len() < SHOWN {
            let node = &self.nodes[at];
            for step in &node.steps {
                match *step {
                    Step::Add(to, a, b) => values[to] = values[a].wrapping_add(values[b]),
                    Step::Set(to, number) => values[to] = number,
                    Step::Call(to, a, b) => values[to] = callee(values[a], values[b]),
                }
            }
            shown.push(values[node.shown]);
            at = match node.exit {
                Exit::Branch(a, b, to) if values[a] < values[b] => to,
                Exit::Next | Exit::Branch(..) => at + 1,
                Exit::Jump(to) => to,
                Exit::Indirect { index, entries, .. } => entries[values[index] as usize % ENTRIES],
                Exit::Return => break,
            };
            let passed = Vec::from_iter(node.arguments[&at].iter().map(|&name| values[name]));
            values.splice(self.variables.., passed);
        }
        shown
    }

    /// Builds it, and lets `meddle` at the builder between any two steps. Returns the entries of
    /// each computed jump, by the number that its `offset` holds.
    pub fn build(&self, builder: &mut Builder<Machine>, meddle: &mut Meddler) -> Vec<Vec<Block>> {
        let argument = builder.argument(Reg::x10);
        let variables = Vec::from_iter((0..self.variables).map(|_| builder.value()));
        for (&d, number) in variables.iter().zip(0..) {
            builder.push(Inst::ADDI { d, sum: address(argument, number) });
        }
        let label = |it: &Node| if it.is_cold { builder.cold_block() } else { builder.block() };
        let labels = Vec::from_iter(self.nodes.iter().map(label));
        let params = |(&label, &count)| Vec::from_iter((0..count).map(|_| builder.param(label)));
        let params = Vec::from_iter(labels.iter().zip(&self.params).map(params));

        let mut computed = Vec::new();
        for (at, node) in self.nodes.iter().enumerate() {
            let values = [&variables[..], &params[at]].concat();
            builder.begin(labels[at]);
            for step in &node.steps {
                meddle(builder, &values, &labels);
                step.build(builder, &values);
            }
            builder.push(observe(values[node.shown]));
            node.exit.build(builder, &values, &labels, &mut computed);
            for (&to, names) in &node.arguments {
                params[to]
                    .iter()
                    .zip(names)
                    .for_each(|(&to, &name)| builder.pass(to, values[name]));
            }
            meddle(builder, &values, &labels);
        }
        computed
    }
}

pub type Meddler<'a> = dyn FnMut(&mut Builder<Machine>, &[Value<gpr>], &[Block]) + 'a;

impl Step {
    fn build(&self, builder: &mut Builder<Machine>, values: &[Value<gpr>]) {
        match *self {
            Self::Add(d, a, b) => {
                builder.push(Inst::ADD { d: values[d], a: values[a], b: values[b] })
            }
            Self::Set(d, k) => builder.push(Inst::ADDI { d: values[d], sum: address(zero(), k) }),
            Self::Call(d, a, b) => {
                let callee = builder.symbol("the \"callee\" \\ é\n").into();
                let call = builder.call(Inst::PseudoCALL { callee });
                call.input(Reg::x10, values[a])
                    .input(Reg::x11, values[b])
                    .output(Reg::x10, values[d])
            }
        };
    }
}

impl Exit {
    fn build(
        &self,
        builder: &mut Builder<Machine>,
        values: &[Value<gpr>],
        labels: &[Block],
        computed: &mut Vec<Vec<Block>>,
    ) {
        match *self {
            Self::Next => return,
            Self::Jump(to) => builder.push(Inst::PseudoBR { target: labels[to] }),
            Self::Branch(a, b, to) => {
                builder.push(Inst::BLT { a: values[a], b: values[b], target: labels[to] })
            }
            Self::Indirect { index, entries, is_table } => {
                let (target, entries) = (values[index], entries.map(|to| labels[to]));
                let jump = builder
                    .push(Inst::PseudoBRIND { target, offset: (computed.len() as i64).into() });
                computed.push(if is_table { Vec::new() } else { entries.to_vec() });
                if is_table { jump.table(entries) } else { jump.targets(entries) }
            }
            Self::Return => builder.push(Inst::PseudoRET {}),
        };
    }
}
