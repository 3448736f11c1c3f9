//! Compiles WebAssembly with the allocator of one's choice.

use std::cell::RefCell;

use allocators::{Allocator, Capture, Kind};
use anyhow::{Context, Result};
use regalloc2::{Ctx, Function, MachineEnv, RegAllocError};
use wasmtime::{Config, Engine, Module};

/// Whether allocations are proved.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Checks {
    /// By nothing.
    Off,
    /// By regalloc2's checker, which Cranelift runs, and ours by our own too.
    On,
}

/// A compiled module.
pub struct Compiled {
    /// Its code.
    pub module: Module,
    /// The functions that the chosen allocator was given, trampolines included.
    pub capture: Capture,
}

impl Compiled {
    /// The size of the module's own functions.
    pub fn code_bytes(&self) -> usize {
        self.module.functions().map(|function| function.len).sum()
    }
}

thread_local! {
    /// Without its `parallel-compilation` feature, wasmtime compiles on the thread that asks it to.
    static SESSION: RefCell<Option<(Allocator, Capture)>> = const { RefCell::new(None) };
}

/// An engine for x86-64-v3, whatever the host has, so that figures repeat and valgrind can follow.
pub fn engine(checks: Checks) -> Result<Engine> {
    let mut config = Config::new();
    config.target("x86_64-unknown-linux-gnu")?;
    // SAFETY: wasmtime refuses to load code for features that the host lacks, and the checker only
    // reads what the allocator wrote.
    unsafe {
        config.cranelift_flag_enable("x86-64-v3");
        if checks == Checks::On {
            config.cranelift_flag_enable("regalloc_checker");
        }
    }
    Ok(Engine::new(&config)?)
}

/// Compiles a module. A function that cannot be allocated ends in a panic, as Cranelift has it.
pub fn compile(wasm: &[u8], kind: Kind, checks: Checks) -> Result<Compiled> {
    let (module, capture) =
        with_allocator(kind, checks, || Ok(Module::new(&engine(checks)?, wasm)?))?;
    Ok(Compiled { module, capture })
}

/// Has whatever `work` compiles go to one allocator, and also returns the functions that it got.
pub fn with_allocator<T>(
    kind: Kind,
    checks: Checks,
    work: impl FnOnce() -> Result<T>,
) -> Result<(T, Capture)> {
    regalloc2::install(allocate);
    let allocator =
        if checks == Checks::On { Allocator::checked(kind) } else { Allocator::new(kind) };
    SESSION.set(Some((allocator, Capture::default())));
    let result = work();
    let (_, capture) = SESSION.take().context("the session has vanished")?;
    Ok((result?, capture))
}

fn allocate(function: &dyn Function, env: &MachineEnv, ctx: &mut Ctx) -> Result<(), RegAllocError> {
    SESSION.with_borrow_mut(|session| {
        let (allocator, capture) = session.as_mut().expect("`with_allocator` is under way");
        // regalloc2's error type could not carry the cause.
        if let Err(error) = allocator.run(capture.add(function, env), ctx) {
            panic!("function {} cannot be allocated: {error:#?}", capture.0.len() - 1);
        }
    });
    Ok(())
}
