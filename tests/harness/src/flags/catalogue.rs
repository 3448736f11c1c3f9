//! The flags that are crossed, and those that do not go together.

use super::dice::Dice;
use super::target::Target;

/// The chance in a hundred that one of some alternatives is taken. Each is one or more flags.
type Choice = (usize, &'static [&'static str]);

const COMMON: &[Choice] = &[
    (100, &["-O1", "-O2", "-O2", "-O3", "-Os", "-Oz"]),
    (100, &["-fPIC", "-fPIE", "-fno-pic"]),
    (15, &["-g"]),
    (40, &["-fstack-clash-protection"]),
    (15, &["-mstack-probe-size=1024", "-mstack-probe-size=8192", "-mstack-probe-size=65536"]),
    (25, &["-fstack-protector", "-fstack-protector-strong", "-fstack-protector-all"]),
    (10, &["-ftrivial-auto-var-init=zero", "-ftrivial-auto-var-init=pattern"]),
    (50, &["-fomit-frame-pointer", "-fno-omit-frame-pointer"]),
    (10, &["-mno-omit-leaf-frame-pointer"]),
    (8, &["-mstackrealign"]),
    (8, &["-fpatchable-function-entry=2", "-fpatchable-function-entry=5,2"]),
    (3, &["-finstrument-functions", "-fxray-instrument -fxray-instruction-threshold=1"]),
    (10, &["-fno-asynchronous-unwind-tables", "-fno-plt", "-fno-jump-tables", "-femulated-tls"]),
    (12, &["-fsanitize=undefined -fsanitize-trap=undefined", "-fsanitize=kcfi"]),
];

const ZERO_REGISTERS: Choice = (
    12,
    &[
        "-fzero-call-used-regs=used",
        "-fzero-call-used-regs=used-gpr",
        "-fzero-call-used-regs=all-arg",
        "-fzero-call-used-regs=all",
    ],
);

const X86_64: &[Choice] = &[
    ZERO_REGISTERS,
    (20, &["-fcf-protection=full", "-fcf-protection=branch", "-fcf-protection=return"]),
    (12, &["-mretpoline", "-mlvi-cfi", "-mfunction-return=thunk-extern"]),
    (8, &["-mharden-sls=all"]),
    (15, &["-mno-red-zone"]),
    (20, &["-mstack-alignment=8"]),
    (4, &["-mstack-alignment=32 -mstackrealign"]),
    (30, &["-mstack-protector-guard=global", "-mstack-protector-guard=tls"]),
    (12, &["-mcmodel=medium", "-mcmodel=large"]),
    (15, &["-mtls-dialect=gnu2"]),
    (15, &["-mtune=znver3", "-mtune=skylake", "-mtune=slm"]),
    (8, &["-fsanitize=address", "-fsanitize=safe-stack"]),
];

const AARCH64: &[Choice] = &[
    ZERO_REGISTERS,
    (
        50,
        &[
            "-mbranch-protection=bti",
            "-mbranch-protection=standard",
            "-mbranch-protection=pac-ret",
            "-mbranch-protection=pac-ret+leaf+b-key",
            "-mbranch-protection=pac-ret+pc",
            "-mbranch-protection=pac-ret+leaf+pc",
            "-mbranch-protection=bti+pac-ret+pc",
        ],
    ),
    (30, &["-march=armv8.1-a", "-march=armv8.5-a", "-mcpu=cortex-a53", "-mcpu=neoverse-n1"]),
    (60, &["-mno-outline-atomics"]),
    (10, &["-mharden-sls=all", "-mharden-sls=blr"]),
    (4, &["-mspeculative-load-hardening"]),
    (20, &["-ffixed-x9", "-ffixed-x15 -ffixed-x20", "-ffixed-x18", "-ffixed-x27 -ffixed-x28"]),
    (8, &["-mcmodel=large -fno-pic"]),
    (8, &["-mstrict-align", "-mfix-cortex-a53-835769"]),
    (10, &["-fsanitize=shadow-call-stack -ffixed-x18", "-fsanitize=safe-stack"]),
];

const RISCV64: &[Choice] = &[
    (50, &["-msave-restore"]),
    (20, &["-march=rv64g", "-mcpu=sifive-u54", "-mtune=rocket"]),
    (
        25,
        &["-mstack-protector-guard=tls -mstack-protector-guard-reg=tp \
           -mstack-protector-guard-offset=-16"],
    ),
    (20, &["-mcmodel=medany", "-mcmodel=large -fno-pic"]),
    (15, &["-mno-relax"]),
    (15, &["-mtls-dialect=desc"]),
    (10, &["-fsanitize=shadow-call-stack", "-fsanitize=safe-stack"]),
    // The verifier rejects a block that ends with the call of an outlined function.
    (100, &["-mno-outline"]),
];

/// Pairs of flags, by parts of their names, that stock clang refuses or gets wrong.
const CONFLICTS: &[(&str, &str)] = &[
    // Both take x16.
    ("-mspeculative-load-hardening", "+pc"),
    ("-mstack-alignment", "-mstack-alignment"),
    ("-fxray-instrument", "-march=rv64g"),
    ("-mfunction-return", "-mcmodel=large"),
    ("-femulated-tls", "-fsanitize=safe-stack"),
];

/// What calls the C library, which a function in streaming mode cannot do without SME proper.
const NOT_IN_STREAMING_MODE: &[&str] = &[
    "-fstack-protector",
    "-ftrivial-auto-var-init",
    "-finstrument-functions",
    "-femulated-tls",
    "-fsanitize=safe-stack",
];

pub fn choose(dice: &mut Dice, target: Target, is_streaming: bool) -> Vec<&'static str> {
    let own = match target {
        Target::X86_64 => X86_64,
        Target::AArch64 => AARCH64,
        Target::RiscV64 => RISCV64,
    };
    let mut flags: Vec<&str> = Vec::new();
    for &(chance, alternatives) in COMMON.iter().chain(own) {
        let new = dice.pick(alternatives);
        let is_barred = is_streaming && NOT_IN_STREAMING_MODE.iter().any(|it| new.starts_with(it));
        if dice.percent(chance) && !is_barred && !flags.iter().any(|old| conflict(old, new)) {
            flags.push(new);
        }
    }
    flags.into_iter().flat_map(str::split_whitespace).collect()
}

fn conflict(one: &str, other: &str) -> bool {
    let mut both_ways = CONFLICTS.iter().flat_map(|&(a, b)| [(a, b), (b, a)]);
    both_ways.any(|(a, b)| one.contains(a) && other.contains(b))
}
