//! The instructions of random programs, and how the builder is told of them.

use fastrand::Rng;
use regalloc_core::typed::{Block, Builder, Value};
use regalloc_random::{Draw, Exit, Flow, Region, Vocabulary};

use crate::riscv64::class::gpr;
use crate::riscv64::{Inst, Machine, Reg};
use crate::{address, zero};

/// Its first values are variables, and the others are the parameters of each region in turn.
pub type Program = regalloc_random::Program<(), Op>;
pub type Meddler<'a> = dyn FnMut(&mut Builder<Machine>, &[Value<gpr>], &[Block]) + 'a;

/// A result comes before the inputs.
#[derive(Clone, Copy)]
pub enum Op {
    /// Sets a variable to the function's argument plus its own number.
    Start(usize),
    Add(usize, usize, usize),
    Set(usize, i64),
    Call(usize, usize, usize),
    /// Stores a value at an address that tells this store from most others.
    Show(usize, i64),
    Next,
    Jump(usize),
    Branch(usize, usize, usize),
    /// Its index, and whether it goes through a jump table.
    Indirect(usize, bool),
    Return,
}

struct Writer(Draw<()>);

pub fn program(rng: &mut Rng) -> Program {
    Writer(Draw::new(rng.fork(), vec![(); rng.usize(1..8)])).program()
}

impl Vocabulary for Writer {
    type Kind = ();
    type Code = Op;

    const FLOW: Flow = Flow::Parameters;
    const MOST_REGIONS: usize = 18;

    fn draw(&mut self) -> &mut Draw<()> {
        &mut self.0
    }

    fn opening(&mut self, is_entry: bool) -> Vec<Op> {
        match is_entry {
            true => (0..self.0.kinds.len()).map(Op::Start).collect(),
            false => vec![Op::Show(self.0.any_value(), self.0.rng.i64(0..2048))],
        }
    }

    fn item(&mut self) -> Op {
        let [d, a, b] = [(); 3].map(|()| self.0.any_value());
        match self.0.rng.u8(..10) {
            0 => Op::Set(d, self.0.rng.i64(-99..99)),
            1 => Op::Call(d, a, b),
            2 | 3 => Op::Show(a, self.0.rng.i64(0..2048)),
            _ => Op::Add(d, a, b),
        }
    }

    fn ending(&mut self, exit: Exit) -> Option<Op> {
        Some(match exit {
            Exit::Return => Op::Return,
            Exit::Next => Op::Next,
            Exit::Jump(to) => Op::Jump(to),
            Exit::Branch(to) => Op::Branch(self.0.any_value(), self.0.any_value(), to),
            Exit::Dispatch => Op::Indirect(self.0.any_value(), self.0.rng.bool()),
        })
    }
}

pub fn ops(region: &Region<Op>) -> impl Iterator<Item = Op> {
    region.items.iter().map(|it| it.0).chain(region.ending.map(|it| it.1))
}

/// The edges that an indirect jump lists, of which some are repeated.
pub fn entries(region: &Region<Op>) -> impl Iterator<Item = &regalloc_random::Edge> {
    region.edges.iter().cycle().take(4)
}

/// Lets `meddle` at the builder between any two instructions. Returns the label of each region.
pub fn build(
    program: &Program,
    builder: &mut Builder<Machine>,
    meddle: &mut Meddler,
) -> Vec<Block> {
    let (regions, argument) = (&program.regions, builder.argument(Reg::x10));
    let variables = program.kinds.len() - regions.iter().map(|it| it.params.len()).sum::<usize>();
    let mut values = Vec::from_iter((0..variables).map(|_| builder.value()));
    let label = |it: &Region<Op>| if it.is_cold { builder.cold_block() } else { builder.block() };
    let labels = Vec::from_iter(regions.iter().map(label));
    for (region, &label) in regions.iter().zip(&labels) {
        values.extend(region.params.iter().map(|_| builder.param(label)));
    }
    let names = Names { program, argument, values, labels };
    for (at, region) in regions.iter().enumerate() {
        let Names { values, labels, .. } = &names;
        let own = (0..variables).chain(region.params.iter().copied());
        let own = Vec::from_iter(own.map(|it| values[it]));
        builder.begin(labels[at]);
        for op in ops(region) {
            names.push(builder, op, at);
            meddle(builder, &own, labels);
        }
        for edge in &region.edges {
            let pairs = regions[edge.to].params.iter().zip(&edge.args);
            pairs.for_each(|(&to, &from)| builder.pass(values[to], values[from]));
            edge.weight.into_iter().for_each(|count| builder.frequency(labels[edge.to], count));
        }
    }
    names.labels
}

/// What the builder calls a program's values and regions.
struct Names<'a> {
    program: &'a Program,
    argument: Value<gpr>,
    values: Vec<Value<gpr>>,
    labels: Vec<Block>,
}

impl Names<'_> {
    /// An indirect jump holds the number of its `region` as its offset.
    fn push(&self, builder: &mut Builder<Machine>, op: Op, region: usize) {
        let Self { values, labels, .. } = self;
        match op {
            Op::Start(d) => {
                builder.push(Inst::ADDI { d: values[d], sum: address(self.argument, d as i64) })
            }
            Op::Add(d, a, b) => {
                builder.push(Inst::ADD { d: values[d], a: values[a], b: values[b] })
            }
            Op::Set(d, k) => builder.push(Inst::ADDI { d: values[d], sum: address(zero(), k) }),
            Op::Call(d, a, b) => {
                let callee = builder.symbol("the \"callee\" \\ é\n").into();
                let call = builder.call(Inst::PseudoCALL { callee }).input(Reg::x10, values[a]);
                call.input(Reg::x11, values[b]).output(Reg::x10, values[d])
            }
            Op::Show(s, k) => builder.push(Inst::SW { s: values[s], mem: address(zero(), k) }),
            Op::Next => return,
            Op::Jump(to) => builder.push(Inst::PseudoBR { target: labels[to] }),
            Op::Branch(a, b, to) => {
                builder.push(Inst::BLT { a: values[a], b: values[b], target: labels[to] })
            }
            Op::Indirect(index, is_table) => {
                let (target, offset) = (values[index], (region as i64).into());
                let jump = builder.push(Inst::PseudoBRIND { target, offset });
                let entries = entries(&self.program.regions[region]).map(|edge| labels[edge.to]);
                if is_table { jump.table(entries) } else { jump.targets(entries) }
            }
            Op::Return => builder.push(Inst::PseudoRET {}),
        };
    }
}
