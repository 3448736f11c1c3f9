//! Mistakes that would be harmless on a CPU, and that the checker and the simulator must each see.
//!
//! Each function is allocated by hand: `%N` gets register N of its bank. A line that begins with
//! `+` is inserted code, and one that begins with `right` or `wrong` is inserted only in that
//! version. The right version must pass, which shows that the planted line is what they object to.

use anyhow::{Context, Result, anyhow, ensure};
use libtest_mimic::Trial;
use regalloc_core::ir::{AllocatedBlock, Allocation, BlockId, Function, InstId, Origin};
use regalloc_core::{Allocator, check, mir};
use regalloc_targets::amdgpu::TARGET;

const THREADS: usize = 32;

/// An entry block that lends v1 out, may have one more line, and then parks some threads.
macro_rules! lend_v1_and_branch {
    ($($line:literal)?) => { concat!("
    bb.0:
      successors: %bb.1, %bb.2
      liveins: $vgpr0, $vgpr1
      %0:vgpr_32 = COPY $vgpr0
      %1:vgpr_32 = COPY $vgpr1
    + $vgpr9 = COPY $vgpr1
    + $vgpr1 = COPY $vgpr0", $("\n", $line,)? "
      %10:sreg_32_xm0_xexec = V_CMP_GT_I32_e64 7, %0, implicit $exec
      %11:sreg_32 = COPY $exec_lo
      %12:sreg_32 = S_AND_B32 %11, %10, implicit-def dead $scc
      $exec_lo = S_MOV_B32_term %12
      S_CBRANCH_EXECZ %bb.2, implicit $exec
      S_BRANCH %bb.1") };
}

/// The arm takes v1 back, but the parked threads must too.
const ON_THE_EDGE: &str = concat!(
    lend_v1_and_branch!("right $vgpr1 = COPY $vgpr9"),
    "
    bb.1:
      successors: %bb.2
    + $vgpr1 = COPY $vgpr9
      DS_WRITE_B32_gfx9 %0, %1, 0, 0, implicit $exec
    bb.2:
      $exec_lo = S_OR_B32 $exec_lo, %11, implicit-def dead $scc
      DS_WRITE_B32_gfx9 %0, %1, 4, 0, implicit $exec
      S_ENDPGM 0
    + bb.3:
    + successors: %bb.2
    wrong $vgpr1 = COPY $vgpr9
    + S_BRANCH %bb.2"
);

const AHEAD_OF_THE_RESTORE: &str = concat!(
    lend_v1_and_branch!(),
    "
    bb.1:
      successors: %bb.2
      DS_WRITE_B32_gfx9 %0, %0, 0, 0, implicit $exec
    bb.2:
    wrong $vgpr1 = COPY $vgpr9
      $exec_lo = S_OR_B32 $exec_lo, %11, implicit-def dead $scc
    right $vgpr1 = COPY $vgpr9
      DS_WRITE_B32_gfx9 %0, %1, 4, 0, implicit $exec
      S_ENDPGM 0"
);

/// The threads that wait for a later round skip the body, and find v1 still lent out.
const IN_A_WATERFALL: &str = "
    bb.0:
      successors: %bb.1
      liveins: $vgpr0, $vgpr1
      %0:vgpr_32 = COPY $vgpr0
      %1:vgpr_32 = COPY $vgpr1
      %11:sreg_32 = S_MOV_B32 $exec_lo
    bb.1:
      successors: %bb.2
    + $vgpr9 = COPY $vgpr1
    + $vgpr1 = COPY $vgpr0
      %13:sreg_32_xm0 = V_READFIRSTLANE_B32 %0, implicit $exec
      %10:sreg_32_xm0_xexec = V_CMP_EQ_U32_e64 %13, %0, implicit $exec
    right $vgpr1 = COPY $vgpr9
      %12:sreg_32_xm0_xexec = S_AND_SAVEEXEC_B32 %10, implicit-def $exec, implicit-def dead $scc, implicit $exec
    bb.2:
      successors: %bb.1, %bb.3
    wrong $vgpr1 = COPY $vgpr9
      %2:vgpr_32 = V_ADD_U32_e32 %13, %1, implicit $exec
      $exec_lo = S_XOR_B32_term $exec_lo, %12, implicit-def dead $scc
      S_CBRANCH_EXECNZ %bb.1, implicit $exec
    bb.3:
      $exec_lo = S_MOV_B32 %11
      DS_WRITE_B32_gfx9 %0, %2, 0, 0, implicit $exec
      S_ENDPGM 0";

/// After the loop, s10 has the count of the last thread to leave, and v1 that of each.
const REBUILT_AFTER_ITS_LOOP: &str = "
    bb.0:
      successors: %bb.1
      liveins: $vgpr0
      %0:vgpr_32 = COPY $vgpr0
      %10:sreg_32 = S_MOV_B32 0
      %11:sreg_32 = S_MOV_B32 0
    bb.1:
      successors: %bb.1, %bb.2
      %10:sreg_32 = S_ADD_I32 %10, 1, implicit-def dead $scc
      %12:sreg_32_xm0_xexec = V_CMP_LT_U32_e64 %10, %0, implicit $exec
      %11:sreg_32 = S_OR_B32 %12, %11, implicit-def dead $scc
      %1:vgpr_32 = COPY %10, implicit $exec
      $exec_lo = S_ANDN2_B32_term $exec_lo, %11, implicit-def dead $scc
      S_CBRANCH_EXECNZ %bb.1, implicit $exec
    bb.2:
      $exec_lo = S_OR_B32 $exec_lo, %11, implicit-def dead $scc
    wrong $vgpr1 = COPY $sgpr10
      DS_WRITE_B32_gfx9 %0, %1, 0, 0, implicit $exec
      S_ENDPGM 0";

pub fn trials() -> impl Iterator<Item = Trial> {
    let plants = [
        ("a_move_on_an_exec_zero_edge", ON_THE_EDGE),
        ("a_move_ahead_of_the_restore", AHEAD_OF_THE_RESTORE),
        ("a_move_inside_a_waterfall_loop", IN_A_WATERFALL),
        ("a_vector_rebuilt_after_its_divergent_loop", REBUILT_AFTER_ITS_LOOP),
    ];
    let judges: [(&str, Judge); 2] = [("checker", by_the_checker), ("simulator", by_the_simulator)];
    plants.into_iter().flat_map(move |(plant, listing)| {
        judges.map(|(name, judge)| {
            let test = move || Ok(is_caught(listing, judge).map_err(|error| format!("{error:#}"))?);
            Trial::test(format!("planted::{plant}::{name}"), test)
        })
    })
}

/// Gives the objection to a version, if there is one.
type Judge = fn(&Version) -> Result<Option<String>>;

fn is_caught(listing: &str, judge: Judge) -> Result<()> {
    let objection = judge(&Version::new(listing, "right"))?;
    ensure!(objection.is_none(), "the right version is rejected: {objection:?}");
    judge(&Version::new(listing, "wrong"))?.context("the wrong version is accepted").map(drop)
}

fn by_the_simulator(version: &Version) -> Result<Option<String>> {
    let verdict = regalloc_simulator::compare(&version.original, &version.allocated, THREADS);
    let objection = verdict.err().map(|error| format!("{error:#}"));
    let is_about_a_store = objection.as_ref().is_none_or(|text| text.contains("DS_WRITE"));
    ensure!(is_about_a_store, "the objection is not to what is stored: {objection:?}");
    Ok(objection)
}

fn by_the_checker(version: &Version) -> Result<Option<String>> {
    let function = read(&version.original)?;
    let allocation = version.allocation(&function)?;
    Ok(check(&TARGET, &function, &allocation).err().map(|error| error.to_string()))
}

fn read(text: &str) -> Result<Function> {
    let mut options = mir::Options::default();
    options.cpu = Some("gfx1030".into());
    let source = mir::Source::new(text.into());
    let read = || Ok(mir::Module::new(&TARGET, &source, options)?.read(0)?.into_function());
    read().map_err(|diagnostic: mir::Diagnostic| anyhow!("{diagnostic}"))
}

/// A function before and after allocation, as MIR.
struct Version {
    original: String,
    allocated: String,
    /// For each allocated instruction, why it is there.
    origins: Vec<Origin>,
}

impl Version {
    fn new(listing: &str, version: &str) -> Self {
        let header = "---\nname: planted\nbody: |\n";
        let (mut original, mut allocated) = (header.to_owned(), header.to_owned());
        let (mut origins, mut kept) = (Vec::new(), (0..).map(InstId::new));
        for line in listing.trim().lines().map(str::trim) {
            let (code, is_inserted) = match line.split_once(' ') {
                Some((mark, code)) if mark == "+" || mark == version => (code, true),
                Some(("right" | "wrong", _)) => continue,
                _ => (line, false),
            };
            if !is_inserted {
                original += &format!("  {code}\n");
            }
            allocated += &format!("  {}\n", assign(code));
            if !["bb.", "successors:", "liveins:"].iter().any(|start| code.starts_with(start)) {
                let inserted = if code.contains("S_BRANCH") { Origin::Jump } else { Origin::Move };
                origins.push(if is_inserted {
                    inserted
                } else {
                    Origin::Kept(kept.next().expect("an id"))
                });
            }
        }
        if allocated.ends_with("S_BRANCH %bb.2\n") {
            // The last block is new, and sits on the first branch's edge.
            allocated = allocated.replacen("%bb.1, %bb.2", "%bb.1, %bb.3", 1);
            allocated = allocated.replacen("EXECZ %bb.2", "EXECZ %bb.3", 1);
        }
        Self { original: original + "...\n", allocated: allocated + "...\n", origins }
    }

    fn allocation(&self, function: &Function) -> Result<Allocation> {
        let code = read(&self.allocated)?;
        // An allocated instruction can be changed outside its crate, but not made.
        let blank = Allocator::new(&TARGET)
            .allocate(&read("---\nname: blank\nbody: |\n  bb.0:\n  S_ENDPGM 0\n...\n")?)?
            .insts[0];
        let in_use = ["vgpr0", "vgpr1", "vgpr2", "vgpr9", "sgpr10", "sgpr11", "sgpr12", "sgpr13"];
        let in_use: Vec<_> = in_use.iter().filter_map(|name| TARGET.reg_named(name)).collect();
        let mut allocation = Allocation::default();
        allocation.operands = code.operands.clone();
        for (inst, &origin) in code.insts.iter().zip(&self.origins) {
            let mut allocated = blank;
            (allocated.opcode, allocated.operands, allocated.origin) =
                (inst.opcode, inst.operands, origin);
            allocation.insts.push(allocated);
        }
        for (index, block) in code.blocks.iter().enumerate() {
            let mut allocated = AllocatedBlock::default();
            allocated.insts = block.insts;
            allocated.successors = block.successors.clone();
            allocated.live_ins = if index == 0 { block.live_ins.clone() } else { in_use.clone() };
            let is_new = index >= function.blocks.len();
            allocated.split_edge = is_new.then(|| (BlockId::new(0), block.successors[0].block));
            allocation.blocks.push(allocated);
            allocation.layout.push(BlockId::new(index));
        }
        Ok(allocation)
    }
}

/// Gives `%0` to `%9` the VGPRs of their numbers, and the others the SGPRs.
fn assign(code: &str) -> String {
    let word = |word: &str| {
        let (register, comma) = word.strip_suffix(',').map_or((word, ""), |rest| (rest, ","));
        let number =
            register.strip_prefix('%').and_then(|rest| rest.split(':').next()?.parse::<u8>().ok());
        match number {
            Some(number @ 0..10) => format!("$vgpr{number}{comma}"),
            Some(number) => format!("$sgpr{number}{comma}"),
            None => word.to_owned(),
        }
    };
    code.split(' ').map(word).collect::<Vec<_>>().join(" ")
}
