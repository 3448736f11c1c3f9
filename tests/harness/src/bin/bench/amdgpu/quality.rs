//! The quality of each kernel, read from its final assembly.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use regalloc_harness::Pair;
use regalloc_harness::amdgpu::{Execution, Kernel, Listing, Unit, kernels};
use regalloc_simulator::{Function, parse};

/// The opcodes that spills and reloads become, in MIR's spelling or the assembler's.
const SPILL_OPCODES: [&str; 6] =
    ["scratch_", "buffer_load", "buffer_store", "v_writelane", "v_readlane", "v_accvgpr_"];

pub struct Compared {
    pub name: String,
    /// The most VGPR lanes that are live at once in the input.
    pub peak: u64,
    pub quality: Pair<Quality>,
}

#[derive(Clone, Copy)]
pub struct Quality {
    pub waves: u64,
    /// With the AGPRs, which come out of the same file.
    pub vgprs: u64,
    pub spills: u64,
    pub code_bytes: u64,
    pub execution: Execution,
}

/// Compares two listings of the MIR in `directory`.
pub fn compare(unit: Unit, listings: &Pair<Listing>, directory: &Path) -> Result<Vec<Compared>> {
    let read = |file| fs::read_to_string(directory.join(file));
    let threads = unit.suite.gpu.threads;
    let is_left =
        parse(&read("allocated.mir")?, threads)?.iter().any(Function::has_virtual_registers);
    ensure!(!is_left, "a virtual register is left, so greedy would do some of our work");

    let (mir, listed) = (read("cut.mir")?, listings.map(|it| (it, kernels(&it.text))));
    let compare = |function: &Function| {
        let name = function.name();
        let quality = |(listing, kernels): &(&Listing, Vec<Kernel>)| {
            let kernel = kernels.iter().find(|kernel| kernel.name == name);
            quality(listing, kernel.with_context(|| format!("{name} is no kernel"))?, function)
        };
        let quality = Pair { ours: quality(&listed.ours)?, greedy: quality(&listed.greedy)? };
        Ok(Compared { name: name.into(), peak: function.peak_of_live_lanes() as u64, quality })
    };
    parse(&mir, threads)?.iter().map(compare).collect()
}

fn quality(listing: &Listing, kernel: &Kernel, input: &Function) -> Result<Quality> {
    // A few kernels keep arrays in scratch memory, whoever allocates them.
    let spills =
        count_spill_opcodes(kernel.lines()).saturating_sub(count_spill_opcodes(input.opcodes()));
    Ok(Quality {
        waves: kernel.figure("Occupancy")?,
        vgprs: kernel.figure("TotalNumVgprs").or_else(|_| kernel.figure("NumVgprs"))?,
        spills,
        code_bytes: kernel.figure("codeLenInByte")?,
        execution: listing.execution(kernel)?,
    })
}

fn count_spill_opcodes<'a>(instructions: impl Iterator<Item = &'a str>) -> u64 {
    let begins = |text: &str, start: &str| {
        text.get(..start.len()).is_some_and(|text| text.eq_ignore_ascii_case(start))
    };
    instructions.filter(|text| SPILL_OPCODES.iter().any(|start| begins(text, start))).count() as u64
}
