//! The shape that needs tuples.

use super::{Text, scatter};

const IR: &str = r#"--- |
  target triple = "amdgcn-amd-amdhsa"
  define amdgpu_kernel void @f() #0 { ret void }
  attributes #0 = { "target-cpu"="gfx90a" "amdgpu-agpr-alloc"="0" }
...
"#;

const HEADER: &str = "machineFunctionInfo:
  isEntryFunction: true
  scratchRSrcReg: '$sgpr96_sgpr97_sgpr98_sgpr99'
  stackPtrOffsetReg: '$sgpr32'
";

/// How many tuples of 32 lanes are live at once. The kernel has 128 registers.
const LIVE: usize = 6;
/// The instructions that each tuple takes.
const ROUND: usize = 23;

/// A row of loops. Ahead of each, a new tuple of 32 lanes is loaded in pieces. The loop multiplies
/// matrices into it and into an older one, and the oldest is then stored in pieces.
pub fn wide_tuples(text: &mut Text, size: usize) {
    let rounds = size / ROUND;
    text.ir = IR;
    text.header += HEADER;
    text.block(0, [1]);
    text.line("liveins: $vgpr0, $sgpr4_sgpr5, $sgpr6");
    text.line("%thread:vgpr_32 = COPY $vgpr0");
    text.line("%base:sreg_64_xexec_xnull = COPY $sgpr4_sgpr5");
    text.line("%count:sreg_32 = COPY $sgpr6");
    (0..LIVE).for_each(|tuple| load(text, tuple));
    for round in 0..rounds {
        let (header, newest) = (1 + 2 * round, round + LIVE - 1);
        let older = round + scatter(round, LIVE - 1);
        text.block(header, [header, header + 1]);
        multiply(text, newest, older);
        multiply(text, older, newest);
        text.line("%count:sreg_32 = S_ADD_I32 %count, -1, implicit-def dead $scc");
        text.line("S_CMP_LG_U32 %count, 0, implicit-def $scc");
        text.line(format_args!("S_CBRANCH_SCC1 %bb.{header}, implicit killed $scc"));
        text.block(header + 1, [header + 2]);
        store(text, round);
        load(text, newest + 1);
    }
    text.block(1 + 2 * rounds, []);
    (rounds..rounds + LIVE).for_each(|tuple| store(text, tuple));
    text.line("S_ENDPGM 0");
}

/// Adds to `sum` a product of lanes from both tuples.
fn multiply(text: &mut Text, sum: usize, other: usize) {
    let lane = scatter(sum + other, 32);
    text.line(format_args!(
        "%factor:vgpr_32 = V_ADD_F32_e32 %{sum}.sub{lane}, %{other}.sub0, \
         implicit $mode, implicit $exec"
    ));
    text.line(format_args!(
        "%{sum}:vreg_1024_align2 = V_MFMA_F32_32X32X1F32_mac_vgprcd_e64 %factor, \
         %{other}.sub{lane}, %{sum}, 0, 0, 0, implicit $mode, implicit $exec"
    ));
}

fn load(text: &mut Text, tuple: usize) {
    for (offset, lanes) in pieces() {
        let undef = if offset == 0 { "undef " } else { "" };
        text.line(format_args!(
            "{undef}%{tuple}.{lanes}:vreg_1024_align2 = GLOBAL_LOAD_DWORDX4_SADDR %base, %thread, \
             {offset}, 0, implicit $exec :: (load (s128), addrspace 1)"
        ));
    }
}

fn store(text: &mut Text, tuple: usize) {
    for (offset, lanes) in pieces() {
        text.line(format_args!(
            "GLOBAL_STORE_DWORDX4_SADDR %thread, %{tuple}.{lanes}, %base, {offset}, 0, \
             implicit $exec :: (store (s128), addrspace 1)"
        ));
    }
}

/// The offset in bytes and the sub-register index of every four lanes.
fn pieces() -> impl Iterator<Item = (usize, String)> {
    let index = |first: usize| [0, 1, 2, 3].map(|lane| format!("sub{}", first + lane)).join("_");
    (0..32).step_by(4).map(move |first| (4 * first, index(first)))
}
