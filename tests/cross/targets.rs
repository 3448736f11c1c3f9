//! One row for each cross target.

use anyhow::{Context, Result};
use regalloc_harness::{CROSS, Platform};

use crate::features::Feature;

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
            .with(&["-fstack-clash-protection", "-fstack-protector-strong"]),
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
            Feature::new("aarch64_asm", &["regdef-ec", "tiedto", "FPR128_lo", "INLINEASM_BR"]),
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
        ],
    },
];
