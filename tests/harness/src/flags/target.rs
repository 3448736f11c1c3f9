//! What a program must know of each machine: its registers and its calling conventions.

use std::ops::RangeInclusive;

use crate::{CROSS, Level, Platform};

/// A machine that programs are generated for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    X86_64,
    AArch64,
    RiscV64,
}

/// A register that inline assembly may overwrite.
pub struct Register {
    pub name: String,
    /// An instruction that overwrites all of it.
    pub trash: String,
}

impl Target {
    pub const ALL: [Self; 3] = [Self::X86_64, Self::AArch64, Self::RiscV64];

    pub fn name(self) -> &'static str {
        match self {
            Self::X86_64 => "x86_64",
            Self::AArch64 => "aarch64",
            Self::RiscV64 => "riscv64",
        }
    }

    /// The machine without any extensions.
    pub fn baseline(self) -> Platform {
        let cross = CROSS.iter().find(|cross| cross.name == self.name());
        cross.map_or(Level::V1.into(), Platform::Cross)
    }

    /// The attributes that choose a convention other than C's.
    pub fn conventions(self) -> &'static [&'static str] {
        match self {
            Self::X86_64 => &[
                "preserve_most",
                "preserve_all",
                "preserve_none",
                "ms_abi",
                "regcall",
                "vectorcall",
                "swiftcall",
                "no_caller_saved_registers",
            ],
            Self::AArch64 => &[
                "preserve_most",
                "preserve_all",
                "preserve_none",
                "swiftcall",
                "aarch64_vector_pcs",
            ],
            Self::RiscV64 => &[],
        }
    }

    /// About as many integers as fill the registers that a C function need not save. With more, the
    /// prologue cannot be put off; with fewer, its scratch registers stay free.
    pub fn caller_saved_load(self) -> RangeInclusive<usize> {
        match self {
            Self::X86_64 => 6..=8,
            Self::AArch64 => 9..=17,
            Self::RiscV64 => 10..=14,
        }
    }

    /// The register that LLVM takes for a frame that is both dynamic and over-aligned.
    pub fn base_pointer(self) -> &'static str {
        match self {
            Self::X86_64 => "rbx",
            Self::AArch64 => "x19",
            Self::RiscV64 => "x9",
        }
    }

    /// The constraint of inline assembly for a floating-point register.
    pub fn float_constraint(self) -> &'static str {
        match self {
            Self::X86_64 => "x",
            Self::AArch64 => "w",
            Self::RiscV64 => "f",
        }
    }

    /// All but the pointers to the stack, the frame, globals and the thread. `level` is x86-64's.
    pub fn registers(self, level: Level) -> Vec<Register> {
        match self {
            Self::X86_64 => x86_registers(level),
            Self::AArch64 => family("x", (0..29).chain([30]), "mov @, -77")
                .chain(family("d", 0..32, "fmov @, -7.0"))
                .collect(),
            Self::RiscV64 => family("x", [1, 5, 6, 7].into_iter().chain(9..32), "li @, -77")
                .chain(family("f", 0..32, "fmv.d.x @, zero"))
                .collect(),
        }
    }
}

fn x86_registers(level: Level) -> Vec<Register> {
    let named = ["ax", "bx", "cx", "dx", "si", "di"];
    let mut all: Vec<_> =
        family("r", named, "mov $-77, %%@").chain(family("r", 8..16, "mov $-77, %%@")).collect();
    match level {
        Level::V1 | Level::V2 => all.extend(family("xmm", 0..16, "pcmpeqd %%@, %%@")),
        Level::V3 => all.extend(family("ymm", 0..16, "vpcmpeqd %%@, %%@, %%@")),
        Level::V4 => {
            all.extend(family("zmm", 0..32, "vpxord %%@, %%@, %%@"));
            all.extend(family("k", 0..8, "kxnorq %%@, %%@, %%@"));
        }
    }
    all
}

/// Registers with a common prefix. In `trash`, `@` stands for the name.
fn family(
    prefix: &str,
    suffixes: impl IntoIterator<Item: ToString>,
    trash: &str,
) -> impl Iterator<Item = Register> {
    suffixes.into_iter().map(move |suffix| {
        let name = prefix.to_owned() + &suffix.to_string();
        Register { trash: trash.replace('@', &name), name }
    })
}
