//! The work for one pipeline, which LLVM builds for each module and runs on one thread.

use regalloc_core::bridge::Output;
use regalloc_core::ir::InstId;
use regalloc_core::tables::{HandOff, Target};
use regalloc_core::{Allocator, CheckError, Checker, Error};
use regalloc_targets::{aarch64, amdgpu, riscv64, x86_64};
use rustc_hash::FxHashSet;

use crate::export::{Edits, Export};
use crate::import::Import;
use crate::interface::{self as llvm, Boundary, NONE, Names, Outcome, Pair, Plan};
use crate::numbers::Numbers;
use crate::options::Options;
use crate::{debug, target_info};

static TARGETS: [&Target; 4] =
    [&x86_64::TARGET, &aarch64::TARGET, &amdgpu::TARGET, &riscv64::TARGET];

pub struct Session {
    options: Result<Options, String>,
    /// An error says that there is none for the triple.
    target: Result<(&'static Target, &'static HandOff), String>,
    flags: Vec<Pair<'static>>,
    /// Made for the first function, and again after a panic has taken it away.
    engine: Option<Engine>,
    seen_undescribed: FxHashSet<u32>,

    // What became of the last function.
    undescribed: Vec<u32>,
    edits: Edits,
    failure: Option<Failure>,
}

struct Engine {
    numbers: Numbers,
    allocator: Allocator,
    checker: Checker<'static>,
}

/// Why a function cannot be allocated.
pub struct Failure {
    cause: String,
    inst: Option<InstId>,
}

impl Failure {
    pub fn at(inst: InstId, cause: String) -> Self {
        Self { cause, inst: Some(inst) }
    }
}

impl From<String> for Failure {
    fn from(cause: String) -> Self {
        Self { cause, inst: None }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { cause: error.kind.to_string(), inst: error.inst }
    }
}

impl From<CheckError> for Failure {
    fn from(error: CheckError) -> Self {
        let cause = format!("internal error: the checker rejects the allocation: {error}");
        Self { cause, inst: error.inst }
    }
}

impl Session {
    pub fn new(triple: &str) -> Self {
        let architecture = triple.split('-').next().unwrap_or_default();
        let mut targets = TARGETS.iter().filter_map(|&it| Some((it, it.llvm.as_ref()?)));
        let target = targets.find(|(_, hand_off)| hand_off.architectures.contains(&architecture));
        let flags = target.iter().flat_map(|(_, hand_off)| hand_off.plugin_flags).map(|flag| {
            let (name, value) = split_flag(flag);
            Pair { name: name.into(), value: value.into() }
        });
        Self {
            options: Options::from_environment(),
            flags: flags.collect(),
            target: target.ok_or_else(|| {
                let known = TARGETS.map(|target| target.name).join(", ");
                format!("there is no description for {triple}, only for {known}")
            }),
            engine: None,
            seen_undescribed: FxHashSet::default(),
            undescribed: Vec::new(),
            edits: Edits::default(),
            failure: None,
        }
    }

    pub fn plan(&self) -> Plan<'_> {
        let options = match &self.options {
            Ok(options) => options,
            Err(error) => return Plan { error: error.as_str().into(), ..Plan::default() },
        };
        let plan = Plan {
            save_in: options.save_in.as_encoded_bytes().into(),
            falls_back: options.falls_back,
            reports: options.reports,
            ..Plan::default()
        };
        match &self.target {
            Err(lacking) => Plan { lacking: lacking.as_str().into(), ..plan },
            Ok((target, hand_off)) => Plan {
                cut: boundary(hand_off.cut),
                resume: boundary(hand_off.resume),
                flags: self.flags[..].into(),
                wants_target_info: target_info::is_wanted(hand_off, target.policy.reserving_fields),
                ..plan
            },
        }
    }

    pub fn allocate(&mut self, names: &Names, input: &llvm::Function) {
        let (target, _) = *self.target.as_ref().expect("the plan had a target");
        let mut engine = self.engine.take().unwrap_or_else(|| Engine {
            numbers: Numbers::new(target, names),
            allocator: Allocator::new(target),
            checker: Checker::new(target),
        });
        self.undescribed.clear();
        self.failure = self.run(&mut engine, names, input).err();
        self.engine = Some(engine);
    }

    fn run(
        &mut self,
        Engine { numbers, allocator, checker }: &mut Engine,
        names: &Names,
        input: &llvm::Function,
    ) -> Result<(), Failure> {
        let (target, hand_off) = self.target.clone()?;
        let (mut function, outline) = Import { target, numbers, names, input }.function()?;
        if let Some(most) = self.options.as_ref().ok().and_then(|options| options.max_registers) {
            function.setup.limit_registers(target, most);
        }
        let allocation = allocator.allocate(&function)?;
        if self.options.as_ref().is_ok_and(|options| options.checks) {
            checker.check(&function, &allocation)?;
        }

        let (function, allocation, outline) = (&function, &allocation, &outline);
        let output = Output::new(target, function, allocation);
        let export = Export { numbers, input, function, outline, allocation, output };
        export.write(&debug::statements(checker, &export)?, &mut self.edits)?;
        self.edits.target_info = target_info::amended(hand_off, &output, &input.facts)?;

        let insts = input.insts.iter().zip(&function.insts);
        let lacking = insts.filter(|(_, inst)| inst.opcode.is_none()).map(|(it, _)| it.opcode);
        self.undescribed.extend(lacking.filter(|&opcode| self.seen_undescribed.insert(opcode)));
        Ok(())
    }

    pub fn outcome(&self) -> Outcome<'_> {
        match &self.failure {
            Some(Failure { cause, inst }) => Outcome {
                error: cause.as_str().into(),
                culprit: inst.map_or(NONE, |inst| inst.index() as u32),
                ..Outcome::default()
            },
            None => Outcome { undescribed: self.undescribed[..].into(), ..self.edits.outcome() },
        }
    }
}

/// Splits `-name=value`.
fn split_flag(flag: &str) -> (&str, &str) {
    let flag = flag.trim_start_matches('-');
    flag.split_once('=').unwrap_or((flag, ""))
}

/// Reads one of llc's flags, such as `-start-after=pass,1`.
fn boundary(flag: &'static str) -> Boundary {
    let (name, value) = split_flag(flag);
    let (pass, instance) = value.split_once(',').unwrap_or((value, ""));
    let (instance, is_after) = (instance.parse().unwrap_or(0), name.ends_with("after"));
    Boundary { pass: pass.into(), instance, is_after }
}
