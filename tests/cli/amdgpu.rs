//! What AMDGPU asks of MIR and of the command line.

use regalloc_core::mir;
use regalloc_targets::amdgpu::TARGET;

use crate::{Folder, Run, assert_has, document};

const KERNEL: &str = include_str!("../../examples/reduce.cl");

fn run(input: (&str, &str), arguments: &[&str]) -> Run {
    Folder::with(&[input]).run_program(env!("CARGO_BIN_EXE_regalloc-amdgpu"), arguments, "")
}

fn alloc(text: &str, options: &[&str]) -> Run {
    run(("in.mir", text), &[&["alloc", "in.mir"], options].concat())
}

fn kernel(attributes: &str, header: &str, body: &str) -> String {
    let ir = format!("define amdgpu_kernel void @f() {attributes} {{ ret void }}");
    format!("--- |\n  {ir}\n...\n{}", document(header, &format!("bb.0:\n{body}S_ENDPGM 0")))
}

/// Keeps this many values of each bank alive at once.
fn pressure(sgprs: usize, vgprs: usize) -> String {
    let scalars = (0..sgprs).map(|n| format!("%s{n}:sreg_32 = S_GETREG_B32 {n}\n"));
    let vectors = (0..vgprs).map(|n| format!("%v{n}:vgpr_32 = V_MBCNT_LO_U32_B32_e64 -1, {n}\n"));
    let scalar_uses = (0..sgprs).map(|n| format!("S_SETREG_B32 %s{n}, 1\n"));
    let vector_uses = (0..vgprs).map(|n| format!("DS_WRITE_B32_gfx9 %v{n}, %v{n}, 0, 0\n"));
    scalars.chain(vectors).chain(scalar_uses).chain(vector_uses).collect()
}

const TIGHT: &str = r#""amdgpu-num-vgpr"="24" "amdgpu-num-sgpr"="32""#;

fn renames_a_vgpr(text: &str) -> bool {
    text.contains("renamable $vgpr")
}

#[test]
fn vector_spills_are_declared_in_the_header() {
    let header = "machineFunctionInfo:\n  hasSpilledSGPRs: false\n  hasSpilledVGPRs: false\n";
    let text = alloc(&kernel(TIGHT, header, &pressure(0, 30)), &[]).quiet();
    assert_has(&text, "  hasSpilledSGPRs: false\n  hasSpilledVGPRs: true\n");
    assert_has(&text, "%stack.0, $sgpr32, 0, implicit $exec :: (store (s");
    assert_has(&text, ", addrspace 5)");
    assert!(!text.contains("stack-id") && renames_a_vgpr(&text), "{text}");
}

#[test]
fn scalar_spills_have_a_stack_of_their_own_and_pin_the_vgprs() {
    for (header, amended) in [
        ("", "machineFunctionInfo: { hasSpilledSGPRs: true }\n"),
        ("machineFunctionInfo: {}\n", "machineFunctionInfo: { hasSpilledSGPRs: true }\n"),
        ("machineFunctionInfo: { ldsSize: 0 }\n", "{ hasSpilledSGPRs: true, ldsSize: 0 }\n"),
        ("machineFunctionInfo:\n  ldsSize: 0\n", "\n  hasSpilledSGPRs: true\n  ldsSize: 0\n"),
    ] {
        let text = alloc(&kernel(TIGHT, header, &pressure(40, 2)), &[]).quiet();
        assert_has(&text, amended);
        assert_has(&text, "stack-id: sgpr-spill }");
        assert!(!renames_a_vgpr(&text), "{text}");
    }
}

#[test]
fn whole_wave_registers_join_those_that_the_header_has() {
    let header = "machineFunctionInfo:\n  wwmReservedRegs:\n    - '$vgpr0'\n  ldsSize: 0\n";
    let body = "%0:sreg_64 = ENTER_STRICT_WWM -1\n%1:vgpr_32 = V_MBCNT_LO_U32_B32_e64 -1, 0\n\
                %2:sreg_32 = V_READLANE_B32 %1, 63\n$exec = EXIT_STRICT_WWM %0\nS_SETREG_B32 %2, 1\n";
    let text = alloc(&kernel("", header, body), &[]).quiet();
    assert_has(&text, "  wwmReservedRegs: [ '$vgpr0', '$vgpr1' ]\n  ldsSize: 0\n");
    assert_has(&text, "    $vgpr1 = V_MBCNT_LO");
}

#[test]
fn types_are_skipped_and_a_narrow_lane_mask_is_written_whole() {
    let body = "%0:vgpr_32(<2 x s16>) = V_MOV_B32_e32 1\n\
                V_CMP_EQ_U32_e32 0, %0(<2 x s16>), implicit-def $vcc_lo, implicit $exec\n\
                %1:vgpr_32(s32) = V_CNDMASK_B32_e32 0, %0, implicit $vcc_lo, implicit $exec\n\
                DS_WRITE_B32_gfx9 %1(s32), %1, 0, 0\n";
    let text = alloc(&kernel("", "", body), &["--mcpu", "gfx1030"]).quiet();
    assert_has(&text, "implicit-def $vcc, implicit $exec\n");
    assert_has(&text, "implicit $vcc, implicit $exec\n");
}

#[test]
fn statistics_give_each_banks_registers_and_the_occupancy() {
    let arguments = ["-o", "out.mir", "--stats", "-"];
    let stats = alloc(&kernel("", "", &pressure(3, 41)), &arguments).quiet();
    let stats: serde_json::Value = serde_json::from_str(&stats).unwrap();
    let function = &stats["functions"][0];
    assert_eq!(function["registers"], serde_json::json!({ "sgpr": 3, "vgpr": 41, "agpr": 0 }));
    assert_eq!(function["occupancy"], 256 / 44);
}

#[test]
fn a_dump_keeps_the_occupancy_steps_and_the_spill_lanes() {
    let function = mir::parse(&TARGET, &kernel("", "", "")).unwrap().remove(0);
    assert!(function.setup.occupancy.len() > 2 && function.setup.spill_lanes.is_some());
    let again = mir::parse(&TARGET, &mir::dump(&TARGET, &function)).unwrap().remove(0);
    assert_eq!(again.setup, function.setup);
}

#[test]
fn an_undescribed_opcode_is_refused_only_if_it_writes_the_mask() {
    for body in ["$exec_lo = S_NEW 1\n", "V_NEW implicit-def $exec\n"] {
        alloc(&kernel("", "", body), &[]).fails(1, "to the execution mask cannot be guessed");
    }
    alloc(&kernel("", "", "%0:vgpr_32 = V_NEW 1, implicit $exec\n"), &[]).fails(0, "lacks `V_NEW`");
}

#[test]
fn what_is_not_described_is_refused_by_name() {
    let empty = kernel("", "", "");
    alloc(&empty, &["--mcpu", "gfx1250"]).fails(1, "unknown CPU `gfx1250`; amdgpu knows gfx900");
    alloc(&empty.replace("amdgpu_kernel", "amdgpu_ps"), &[]).fails(1, "graphics shaders");
    let header = "machineFunctionInfo: { frameOffsetReg: '$rbp' }\n";
    alloc(&kernel("", header, ""), &[]).fails(1, "amdgpu has no register `$rbp`");
}

#[test]
fn compile_must_be_told_a_known_processor() {
    let compile = ["compile", "in.cl", "-o", "out.o", "--mcpu", "gfx803"];
    run(("in.cl", KERNEL), &compile[..4]).fails(2, "needs --mcpu, one of gfx900");
    run(("in.cl", KERNEL), &compile).fails(1, "unknown CPU `gfx803`");
}

#[test]
#[ignore = "needs LLVM 22"]
fn ir_needs_no_triple_but_must_agree_on_the_processor() {
    let ir = r#"define amdgpu_kernel void @f() "target-cpu"="gfx90a" { ret void }"#;
    let compile = |cpu| run(("in.ll", ir), &["compile", "in.ll", "-S", "-o", "-", "--mcpu", cpu]);
    assert_has(&compile("gfx90a").quiet(), "amdgcn-amd-amdhsa--gfx90a");
    compile("gfx900").fails(1, "it is for gfx90a, which --mcpu must name");
}

/// The directives of kernel descriptors, but for those that count registers.
fn descriptors(assembly: &str) -> Vec<&str> {
    let counts = ["next_free", "accum_offset", "reserve_vcc", "inst_pref_size"];
    let directives = assembly.lines().filter(|line| line.contains(".amdhsa_"));
    directives.filter(|line| !counts.iter().any(|count| line.contains(count))).collect()
}

#[test]
#[ignore = "needs LLVM 22"]
fn opencl_gets_clangs_own_kernel_descriptor_in_every_mode() {
    let folder = Folder::with(&[("in.cl", KERNEL)]);
    let ours = |arguments: &[&str]| {
        let arguments = [&["compile", "in.cl"], arguments].concat();
        folder.run_program(env!("CARGO_BIN_EXE_regalloc-amdgpu"), &arguments, "").quiet()
    };
    for cpu in TARGET.policy.cpus {
        let wave32 = cpu.len() > "gfx900".len();
        for wave in
            ["-mwavefrontsize64"].into_iter().chain(wave32.then_some("-mno-wavefrontsize64"))
        {
            let mcpu = format!("-mcpu={cpu}");
            let flags = ["--target=amdgcn-amd-amdhsa", &mcpu, wave, "-nogpulib", "-O2"];
            let arguments = [&flags[..], &["-S", "in.cl", "-o", "-"]].concat();
            let theirs = folder.run_program("clang-22", &arguments, "").quiet();
            assert_has(&theirs, ".amdhsa_user_sgpr_count");
            let assembly = ours(&["--mcpu", cpu, "-S", "-o", "-", "--", wave]);
            assert_eq!(descriptors(&assembly), descriptors(&theirs), "{cpu} {wave}");
        }
        ours(&["--mcpu", cpu, "-o", "out.o"]);
        folder.run_program("ld.lld-22", &["-shared", "out.o", "-o", "out.hsaco"], "").quiet();
    }
}
