//! Answers the shim's requests, and lets no panic out.

use std::panic::{AssertUnwindSafe, catch_unwind};

use regalloc_shim::{Boundary, Function, Message, Outcome, Plan, Request};

use super::failure::Failure;
use super::options::Options;
use super::pipeline::{Observer, Pipeline, Sighting};
use super::target_info;
use crate::tables::{HandOff, Target};

/// Serves one of LLVM's pipelines after another.
pub struct Session<'t> {
    targets: &'t [&'static Target],
    /// An error is reported for each module.
    options: Result<Options, String>,
    /// `None` unless the last plan had a target.
    pipeline: Option<Pipeline>,
    observer: Option<Observer<'t>>,
    answer: Message,
    /// What has happened so far.
    pub tally: Tally,
}

/// What a session has seen.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    /// How often LLVM has set out to generate code.
    pub pipelines: usize,
    /// The functions that were allocated.
    pub allocated: usize,
    /// Those that were refused.
    pub refused: usize,
    /// Those that failed by a fault of the allocator's.
    pub faults: usize,
}

impl<'t> Session<'t> {
    /// The triple of each module will choose among `targets`.
    pub fn new(targets: &'t [&'static Target], options: Result<Options, String>) -> Self {
        let (answer, tally) = Default::default();
        Self { targets, options, pipeline: None, observer: None, answer, tally }
    }

    /// Has the shim send each function with its texts, and shows them to `observer`.
    #[must_use]
    pub fn observed_by(self, observer: Observer<'t>) -> Self {
        Self { observer: Some(observer), ..self }
    }

    /// The answer to one request.
    pub fn answer(&mut self, request: &[u64]) -> &[u64] {
        self.answer.words.clear();
        match Request::read(request) {
            Request::Open(triple, options) => self.open(triple, &options),
            Request::Names(names) => self.pipeline.as_mut().expect(UNPLANNED).names = names,
            Request::Registers(it) => self.pipeline.as_mut().expect(UNPLANNED).learn(&it),
            Request::Allocate(function) => self.allocate(&function).write(&mut self.answer),
        }
        &self.answer.words
    }

    fn open(&mut self, triple: &str, given: &[(&str, &[u8])]) {
        let options = self.options.clone().and_then(|options| options.overridden(given));
        let architecture = triple.split('-').next().unwrap_or_default();
        let mut targets = self.targets.iter().filter_map(|&it| Some((it, it.llvm.as_ref()?)));
        let target = targets.find(|(_, hand_off)| hand_off.has_architecture(architecture));
        self.pipeline =
            target.zip(options.clone().ok()).map(|((it, _), with)| Pipeline::new(it, with));
        self.tally.pipelines += 1;

        let known = Vec::from_iter(self.targets.iter().map(|target| target.name)).join(", ");
        let lacking = &format!("there is no description for {triple}, only for {known}");
        let plan = match (&options, target) {
            (Err(error), _) => Plan { error, ..Plan::default() },
            (Ok(options), None) => Plan { lacking, ..options.plan() },
            (Ok(options), Some((target, hand_off))) => {
                plan(target, hand_off, options, self.observer.is_some())
            }
        };
        plan.write(&mut self.answer);
    }

    fn allocate(&mut self, function: &Function) -> Outcome {
        let mut show = |it: Sighting| self.observer.as_mut().map_or((), |observer| observer(it));
        let work = || self.pipeline.as_mut().expect(UNPLANNED).allocate(function, &mut show);
        // By then, the panic hook has printed what went wrong.
        let panicked = |_| Err(Failure::ours("the allocator panicked"));
        match catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(panicked) {
            Ok(outcome) => {
                self.tally.allocated +=
                    usize::from(!outcome.wants_registers && !outcome.is_half_done);
                outcome
            }
            Err(Failure { cause, inst, is_ours, is_crowded }) => {
                *if is_ours { &mut self.tally.faults } else { &mut self.tally.refused } += 1;
                let culprit = inst.map(|inst| inst.index() as u32);
                Outcome {
                    error: cause,
                    culprit,
                    is_fault: is_ours,
                    is_crowded,
                    ..Outcome::default()
                }
            }
        }
    }
}

const UNPLANNED: &str = "the shim sends functions only where the plan has a target";

fn plan<'a>(
    target: &Target,
    hand_off: &HandOff,
    options: &'a Options,
    wants_texts: bool,
) -> Plan<'a> {
    // Without optimisation, LLVM has no greedy allocator for ours to replace unless it is told to.
    let greedy = options.insists.then_some(&"-optimize-regalloc=true");
    // The other kind of debug instruction names no register.
    let variables = wants_texts.then_some(&"-experimental-debug-variable-locations=false");
    let flags = hand_off.plugin_flags.iter().chain(greedy).chain(variables);
    Plan {
        wants_texts,
        cut: boundary(hand_off.cut),
        resume: boundary(hand_off.resume),
        interval: hand_off
            .first_round
            .map(|it| [it.resume, it.cut].map(boundary))
            .unwrap_or_default(),
        flags: flags.map(|flag| split_flag(flag)).collect(),
        wants_target_info: target_info::is_wanted(hand_off, target.policy.reserving_fields),
        ..options.plan()
    }
}

/// Splits `-name=value`.
fn split_flag(flag: &str) -> (&str, &str) {
    let flag = flag.trim_start_matches('-');
    flag.split_once('=').unwrap_or((flag, ""))
}

/// Reads one of llc's flags, such as `-start-after=pass,1`.
fn boundary(flag: &str) -> Boundary<'_> {
    let (name, value) = split_flag(flag);
    let (pass, instance) = value.split_once(',').unwrap_or((value, ""));
    Boundary { pass, instance: instance.parse().unwrap_or(0), is_after: name.ends_with("after") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error_and_counts_as_a_fault() {
        let mut session = Session::new(&[], Ok(Options::default()));
        let outcome = session.allocate(&Function::default());
        assert_eq!(outcome.error, "internal error: the allocator panicked");
        assert!(outcome.is_fault, "it would be left to LLVM");
        assert_eq!((session.tally.faults, session.tally.refused), (1, 0));
    }
}
