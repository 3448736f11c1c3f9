//! A plug-in for qemu that counts how often each instruction of a program runs. The program must
//! have one thread.
//!
//! At the exit it writes `counts.txt` in the working directory: a line for each instruction, with
//! its address and its count.

#![allow(unsafe_code, reason = "qemu's interface is C")]

use std::collections::BTreeMap;
use std::ffi::{c_int, c_uint, c_void};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A run of instructions that qemu has translated together.
struct Block {
    runs: AtomicU64,
    addresses: Vec<u64>,
}

static BLOCKS: Mutex<Vec<&'static Block>> = Mutex::new(Vec::new());

/// Tells qemu that a callback reads none of the program's registers.
const NO_REGISTERS: c_int = 0;

unsafe extern "C" {
    fn qemu_plugin_tb_n_insns(block: *const c_void) -> usize;
    fn qemu_plugin_tb_get_insn(block: *const c_void, index: usize) -> *const c_void;
    fn qemu_plugin_insn_vaddr(instruction: *const c_void) -> u64;
    fn qemu_plugin_register_vcpu_tb_exec_cb(
        block: *const c_void,
        callback: extern "C" fn(c_uint, &'static Block),
        flags: c_int,
        data: *const c_void,
    );
    safe fn qemu_plugin_register_vcpu_tb_trans_cb(
        id: u64,
        callback: unsafe extern "C" fn(u64, *const c_void),
    );
    safe fn qemu_plugin_register_atexit_cb(
        id: u64,
        callback: extern "C" fn(u64, usize),
        data: usize,
    );
}

/// The version of qemu's interface that this is written for.
#[unsafe(export_name = "qemu_plugin_version")]
pub static VERSION: c_int = 1;

/// Called by qemu when it has loaded the library.
#[unsafe(no_mangle)]
pub extern "C" fn qemu_plugin_install(id: u64, _: usize, _: c_int, _: usize) -> c_int {
    qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
    qemu_plugin_register_atexit_cb(id, on_exit, 0);
    0
}

/// # Safety
///
/// `translated` is the block that qemu is translating.
unsafe extern "C" fn on_translation(_: u64, translated: *const c_void) {
    // SAFETY: each index is below the block's length, and the leaked record outlives the callback.
    unsafe {
        let address = |index| qemu_plugin_insn_vaddr(qemu_plugin_tb_get_insn(translated, index));
        let addresses = (0..qemu_plugin_tb_n_insns(translated)).map(address).collect();
        let block: &Block = Box::leak(Box::new(Block { runs: AtomicU64::new(0), addresses }));
        BLOCKS.lock().expect("nothing panics with the lock").push(block);
        let data = std::ptr::from_ref(block).cast();
        qemu_plugin_register_vcpu_tb_exec_cb(translated, on_run, NO_REGISTERS, data);
    }
}

extern "C" fn on_run(_: c_uint, block: &'static Block) {
    block.runs.store(block.runs.load(Relaxed) + 1, Relaxed);
}

extern "C" fn on_exit(_: u64, _: usize) {
    let mut counts = BTreeMap::<u64, u64>::new();
    for block in BLOCKS.lock().expect("nothing panics with the lock").iter() {
        for &address in &block.addresses {
            *counts.entry(address).or_default() += block.runs.load(Relaxed);
        }
    }
    let lines = counts.iter().map(|(address, count)| format!("{address:#x} {count}\n"));
    std::fs::write("counts.txt", lines.collect::<String>()).expect("the folder can be written");
}
