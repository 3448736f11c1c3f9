//! One row for each cross target.

use anyhow::{Context, Result};
use regalloc_harness::{CROSS, Platform};

use crate::features::{Emulator, Feature};

pub struct Target {
    /// Of its row in [`CROSS`].
    pub name: &'static str,
    pub allocator: &'static str,
    /// Its own programs, and the portable ones whose evidence names its opcodes.
    pub features: &'static [Feature],
}

impl Target {
    pub fn platform(&self) -> Result<Platform> {
        let cross = CROSS.iter().find(|cross| cross.name == self.name);
        cross.map(Platform::Cross).context("the harness has no row for this target")
    }
}

#[cfg(feature = "riscv64")]
const fn with_landing_pads(feature: Feature) -> Feature {
    let flags =
        &["-menable-experimental-extensions", "-march=rv64gc_zicfilp1p0", "-fcf-protection=branch"];
    feature.variant("_zicfilp").with(flags).with_llc(&["-mattr=+experimental-zicfilp"])
}

pub static TARGETS: &[Target] = &[
    #[cfg(feature = "riscv64")]
    Target {
        name: "riscv64",
        allocator: env!("CARGO_BIN_EXE_regalloc-riscv64"),
        features: &[
            Feature::new("jump_tables", &["%jump-table.0", "PseudoBRIND"]),
            Feature::new("shared_jump_table", &["%jump-table.0", "PseudoBRIND", "PseudoBRIND"]),
            Feature::new("varargs", &["%fixed-stack."]),
            Feature::new("thread_locals", &["tls-gd-hi", "tls-got-hi", "PseudoAddTPRel"]),
            Feature::new("tail_calls", &["PseudoTAIL ", "PseudoTAILIndirect"]).in_sample(),
            Feature::new("long_double", &["__addtf3"]),
            Feature::new("wide_integers", &["MULHU", "DIVU", "__udivti3"]),
            Feature::new("atomics", &["AMOADD_D", "PseudoCmpXchg64", "PseudoMaskedAtomicSwap32"]),
            Feature::new(
                "large_frames",
                &["size: 65536", "variable-sized", "isReturnAddressTaken: true"],
            )
            // Text loses probes beside a dynamic allocation.
            .with(&["-fstack-protector-strong"]),
            Feature::new(
                "operations",
                &["LoadNand64", "LoadUMax32", "LoadMin32", "FNMSUB_S", "FCVT_LU_D", "ReadFRM"],
            )
            .with(&["-fno-math-errno"])
            .in_sample(),
            Feature::new("local_block", &["local-offset"]),
            Feature::new(
                "riscv64_asm",
                &["regdef-ec", "tiedto", "GPRC", "GPRPair", "INLINEASM_BR"],
            ),
            Feature::new(
                "riscv64_extensions",
                &["SH3ADD", "RORI", "BSET", "SEXT_B", "FMUL_H", "FCVT_D_H"],
            )
            .with(&["-march=rv64gc_zba_zbb_zbs_zfh"])
            .on(Emulator::Cpu("rv64,Zfh=true"))
            .in_sample(),
            Feature::new(
                "riscv64_extensions",
                &["CZERO_EQZ", "FLI_D", "FROUND_D", "PREFETCH_R", "FCVT_S_H"],
            )
            .variant("_zfa")
            .with(&["-march=rv64gcb_zcb_zfa_zfhmin_zicbop_zicond"])
            .on(Emulator::Lacking),
            // The C library's headers are installed only for the ABI with floating-point registers.
            Feature::new("riscv64_extensions", &["FMUL_H_INX", "FMUL_S_INX", "FMUL_D_INX"])
                .variant("_zfinx")
                .with(&[
                    "-march=rv64imac_zdinx_zhinx",
                    "-U__riscv_float_abi_soft",
                    "-D__riscv_float_abi_double",
                ])
                .with_llc(&["-mattr=-f,-d,+zdinx,+zhinx"])
                .on(Emulator::Lacking),
            with_landing_pads(Feature::new(
                "shared_jump_table",
                &["PseudoBRINDX7", "PseudoBRINDX7"],
            )),
            with_landing_pads(Feature::new("tail_calls", &["PseudoTAILIndirectNonX7"])),
        ],
    },
    #[cfg(feature = "aarch64")]
    Target {
        name: "aarch64",
        allocator: env!("CARGO_BIN_EXE_regalloc-aarch64"),
        features: &[
            Feature::new("varargs", &["%fixed-stack."]),
            Feature::new("thread_locals", &["TLSDESC_CALLSEQ", "MOVbaseTLS", "aarch64-tls"]),
            Feature::new("tail_calls", &["TCRETURNdi", "TCRETURNri"]),
            Feature::new("long_double", &["__addtf3"]),
            Feature::new("wide_integers", &["ADCXr", "UMULHrr", "__udivti3"]),
            Feature::new("calling_conventions", &["rt_mostregs", "noneregs"]),
            Feature::new("atomics", &["LDAXRX", "STLXRB"]).with(&["-mno-outline-atomics"]),
            Feature::new("large_frames", &["variable-sized", "LOAD_STACK_GUARD", "XPACLRI"]).with(
                &[
                    "-fstack-clash-protection",
                    "-fstack-protector-strong",
                    "-mbranch-protection=standard",
                ],
            ),
            Feature::new("operations", &["MRS_FPCR", "FMADDSrrr", "FCVTZUUXDr"])
                .with(&["-fno-math-errno", "-mno-outline-atomics"]),
            Feature::new("local_block", &["local-offset", "LOAD_STACK_GUARD"])
                .with(&["-fstack-protector-strong"])
                .in_sample(),
            Feature::new(
                "aarch64_asm",
                &["regdef-ec", "tiedto", "FPR128_lo", "GPR32_8_11", "INLINEASM_BR"],
            ),
            Feature::new(
                "aarch64_operands",
                &["STRXpost", "STLXRX", "CMP_SWAP_128", "CASPALX", "JumpTableDest"],
            )
            .with(&["-mno-outline-atomics"])
            .in_sample(),
            Feature::new("neon", &["MLAv8i16_indexed", "AESErr", "CRC32CWrr", "aavpcs"])
                .in_sample(),
            Feature::new("neon_lists", &["LD4Fourv8b", "ST3Threev16b", "LD3i8", "TBLv16i8Four"])
                .in_sample(),
            Feature::new(
                "pointer_authentication",
                &["= PAC ", "AUTPAC", "PACGA", "BLRA ", " BRA ", "AUTH_TCRETURN"],
            )
            .with(&[
                "-march=armv8.3-a",
                "-Xclang=-fptrauth-intrinsics",
                "-Xclang=-fptrauth-calls",
                "-Xclang=-fptrauth-indirect-gotos",
                "-Xclang=-fptrauth-returns",
            ])
            .in_sample(),
            Feature::new("memory_tagging", &["IRG", "GMI", "ADDG", "SUBP", "STGi", "LDG"])
                .with(&["-march=armv8.5-a+memtag"]),
            Feature::new("wide_accesses", &["LD64B", "ST64B ", "ST64BV0", "GPR64x8Class"])
                .with(&["-march=armv8.7-a+ls64"])
                .on(Emulator::Lacking),
        ],
    },
];
