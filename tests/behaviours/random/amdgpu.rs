//! Phrases of AMDGPU with 64 threads. The graph around them is uniform; divergence is structured.

use regalloc_random::phrases::Phrases;

use super::Vocabulary;
use crate::case::AMDGPU;

pub static VOCABULARY: Vocabulary = Vocabulary {
    target: AMDGPU,
    cpu: None,
    modes: &["gfx900", "gfx90a"],
    // Two VGPRs are for whole-wave code, and two for spilled SGPRs.
    registers: (
        "vgpr0 vgpr1 vgpr2 vgpr3 vgpr4 vgpr5 vgpr6 vgpr7 vgpr8 vgpr9 vgpr10 vgpr11
         sgpr4 sgpr5 sgpr6 sgpr7 sgpr8 sgpr9 vcc_lo vcc_hi",
        "vgpr12 vgpr13 vgpr14 vgpr15 vgpr16 vgpr17 sgpr10 sgpr11 sgpr12 sgpr13 sgpr30 sgpr31",
    ),
    phrases: &PHRASES,
};

static PHRASES: Phrases = Phrases {
    classes: &[
        ('v', "vgpr_32", 12, "DS_READ_B32_gfx9 undef $vgpr0, 0, 0"),
        ('p', "vreg_64_align2", 4, "DS_READ_B64_gfx9 undef $vgpr0, 0, 0"),
        ('q', "vreg_128_align2", 3, "DS_READ_B128_gfx9 undef $vgpr0, 0, 0"),
        ('s', "sreg_32", 6, "S_GETREG_B32 1"),
        ('m', "sreg_64", 5, "S_MEMTIME"),
    ],
    arguments: "liveins: $vgpr0, $sgpr4_sgpr5; %v1 = COPY $vgpr0; %m1 = COPY $sgpr4_sgpr5",
    openings: &["liveins: $scc; %s1 = S_CSELECT_B32 %s2, %s3"],
    topics: &[VECTOR, VECTOR, COPIES, SCALAR, CALLS, BRANCHES, BRANCHES, LOOPS, ACROSS_THREADS],
    branches: &[
        "S_CMP_EQ_U32 %s1, %s2; S_CBRANCH_SCC1 %bb.1 @next",
        "S_CMP_EQ_U32 %s1, 0; S_CBRANCH_SCC0 %bb.1; S_BRANCH %bb.2",
        "S_CMP_EQ_U32 %s1, 0 @next",
    ],
    returns: &[
        "FAKE_USE %q1, %v1, %v2, %m1; FAKE_USE %p1, %p2, %v3, %s1; S_ENDPGM 0",
        "$vgpr0 = COPY %v1; $vgpr1_vgpr2 = COPY %p1; SI_RETURN implicit $vgpr0, implicit $vgpr1_vgpr2",
    ],
};

/// With AGPRs, wide tuples and 16-bit values.
pub static MATRIX_VOCABULARY: Vocabulary = Vocabulary {
    target: AMDGPU,
    cpu: Some("gfx942"),
    modes: &["gfx908", "gfx942"],
    registers: (
        "vgpr0 vgpr1 vgpr2 vgpr3 vgpr4 vgpr5 vgpr6 vgpr7 vgpr8 vgpr9 vgpr10 vgpr11 vgpr12 vgpr13
         vgpr14 vgpr15 vgpr16 vgpr17 vgpr18 vgpr19 vgpr20 vgpr21 vgpr22 vgpr23
         agpr0 agpr1 agpr2 agpr3 agpr4 agpr5 agpr6 agpr7 agpr8 agpr9 agpr10 agpr11
         sgpr4 sgpr5 sgpr6 sgpr7 sgpr8 sgpr9 vcc_lo vcc_hi",
        "vgpr24 vgpr25 vgpr26 vgpr27 vgpr28 vgpr29 agpr12 agpr13 agpr14 agpr15 sgpr10 sgpr11",
    ),
    phrases: &MATRIX_PHRASES,
};

static MATRIX_PHRASES: Phrases = Phrases {
    classes: &[
        ('v', "vgpr_32", 8, "DS_READ_B32_gfx9 undef $vgpr0, 0, 0"),
        ('p', "vreg_64_align2", 4, "DS_READ_B64_gfx9 undef $vgpr0, 0, 0"),
        ('q', "vreg_128_align2", 5, "DS_READ_B128_gfx9 undef $vgpr0, 0, 0"),
        ('w', "vreg_256_align2", 5, "IMPLICIT_DEF"),
        ('a', "areg_128_align2", 4, "IMPLICIT_DEF"),
        ('h', "vgpr_16", 24, "V_CVT_F16_U16_t16_e64 0, 3, 0, 0, 0"),
        ('s', "sreg_32", 4, "S_GETREG_B32 1"),
        ('m', "sreg_64", 5, "S_MEMTIME"),
    ],
    topics: &[
        PRODUCTS,
        WIDE,
        WIDE,
        HALVES,
        HALVES,
        CONSTANTS,
        VECTOR,
        COPIES,
        CALLS,
        BRANCHES,
        LOOPS,
        ACROSS_THREADS,
    ],
    returns: &[
        "FAKE_USE %q1, %q2, %a1, %m1; FAKE_USE %w1; FAKE_USE %w2; FAKE_USE %w3; S_ENDPGM 0",
        "FAKE_USE %h1, %h2, %h3, %h4, %h5, %h6; FAKE_USE %h7, %h8, %h9, %w1; S_ENDPGM 0",
    ],
    ..PHRASES
};

const PRODUCTS: &[&str] = &[
    "%q1 = V_MFMA_F32_16X16X16F16_vgprcd_e64 %p1, %p2, %q1, 0, 0, 0",
    "%q1 = V_MFMA_F32_16X16X16F16_vgprcd_e64 %p1, %q3.sub2_sub3, %q2, 0, 0, 0",
    "%w1.sub4_sub5_sub6_sub7 = V_MFMA_F32_16X16X16F16_vgprcd_e64 %p1, %p2, %q1, 0, 0, 0",
    "%a1 = V_MFMA_F32_16X16X16F16_e64 %p1, %p2, %a2, 0, 0, 0",
    "%a1 = COPY %q1",
    "%a1.sub2 = COPY %v1",
    "%v1 = COPY %a1.sub1",
];

const WIDE: &[&str] = &[
    "INLINEASM &a, 0, def %w1",
    "INLINEASM &a, 0, def %w1, %w1(tied-def 2), %q1",
    "%w1 = COPY %w2",
    "%w1.sub0 = V_ADD_U32_e32 1, %w1.sub0; %w1.sub1 = V_ADD_U32_e32 1, %w1.sub1;
     %w1.sub2 = V_ADD_U32_e32 1, %w1.sub2; %w1.sub3 = V_ADD_U32_e32 1, %w2.sub3",
    "undef %w1.sub4 = COPY %v1; %w1.sub5 = COPY %v1; %w1.sub6 = COPY %v2; %w1.sub7 = COPY %q1.sub1",
    "%w1.sub5 = V_ADD_U32_e32 %s1, %w2.sub2",
    "%w1.sub0_sub1_sub2_sub3 = GLOBAL_LOAD_DWORDX4 %p1, 0, 0",
    "GLOBAL_STORE_DWORDX4 %p1, %w1.sub2_sub3_sub4_sub5, 0, 0",
    "FAKE_USE %w1",
];

const HALVES: &[&str] = &[
    "%h1 = V_CVT_F16_U16_t16_e64 0, %h2, 0, 0, 0",
    "%h1 = V_CVT_F16_U16_t16_e64 0, %v1.hi16, 0, 0, 0",
    "%h1 = COPY %h2",
    "%h1 = COPY %v1.lo16",
    "%v1.hi16 = COPY %h1",
    "undef %v1.lo16 = COPY %h1",
    "%h1 = IMPLICIT_DEF",
    "FAKE_USE %h1, %h2, %h3, %h4",
];

const CONSTANTS: &[&str] = &[
    "%m1 = S_MOV_B64 -1",
    "%m1 = S_MOV_B64_IMM_PSEUDO -81985529216486896",
    "%p1 = V_MOV_B64_PSEUDO 4607182418800017408",
    "%q1.sub2_sub3 = V_MOV_B64_PSEUDO 0",
    "%a1.sub0_sub1 = AV_MOV_B64_IMM_PSEUDO 8589934593",
    "%q1.sub0 = COPY %p1.sub1",
    "%s1 = COPY %m1.sub1",
];

const VECTOR: &[&str] = &[
    "%v1 = V_ADD_U32_e32 %s1, %v2",
    "%v1 = V_ADD3_U32_e64 %v2, %v3, %v4",
    "%v1 = V_MAC_F32_e32 %v2, %v3, %v1",
    "%v1 = V_MOV_B32_e32 7",
    "%p1.sub0, %m1 = V_ADD_CO_U32_e64 %p2.sub0, %v1, 0; %p1.sub1, dead %m2 = V_ADDC_U32_e64 0, %v2, %m1, 0",
    "V_CMP_EQ_U32_e32 %v1, %v2; %v3 = V_CNDMASK_B32_e32 %v4, %v5",
    "%q1 = GLOBAL_LOAD_DWORDX4 %p1, 0, 0",
    "GLOBAL_STORE_DWORDX4 %p1, %q1, 0, 0",
    "GLOBAL_STORE_DWORDX2_SADDR %v1, %q1.sub2_sub3, %m1, 0, 0",
];

const COPIES: &[&str] = &[
    "%v1 = COPY %v2",
    "%v1 = COPY %v2; %v2 = COPY %v3; %v3 = COPY %v1",
    "%v1 = COPY %s1, implicit $exec",
    "%p1 = COPY %m1",
    "%p1 = COPY %q1.sub2_sub3, implicit $exec",
    "%q1.sub1 = COPY %v1",
    "undef %p1.sub1 = COPY %v1",
    "%q1 = COPY %q2",
    "%v1.hi16 = COPY %v2.lo16",
    "undef %v1.lo16 = COPY %v2.hi16",
    "%v1.lo16 = V_CVT_F16_U16_t16_e64 0, %v2.hi16, 0, 0, 0",
    "%v1 = IMPLICIT_DEF",
    "%v1 = V_MOV_B32_e32 0",
];

const SCALAR: &[&str] = &[
    "%s1 = S_ADD_I32 %s2, %s3",
    "%s1 = S_MOV_B32 5",
    "%m1 = S_AND_B64 %m2, %m3",
    "%m1 = COPY %m2; %m2 = COPY %m3; %m3 = COPY %m1",
    "%m1.sub1 = COPY %s1",
    "%s1 = COPY %m1.sub0",
    "S_CMP_EQ_U32 %s1, %s2; %m1 = S_CSELECT_B64 %m2, %m3",
    "$vcc = COPY %m1; %v1 = V_CNDMASK_B32_e32 %v2, %v3",
    "$m0 = COPY %s1; S_SENDMSG 1",
];

const CALLS: &[&str] = &[
    "dead $sgpr30_sgpr31 = SI_CALL %m1, 0,\
     CustomRegMask($sgpr8,$sgpr9,$vgpr8,$vgpr8_lo16,$vgpr8_hi16,$vgpr9,$vgpr9_lo16,$vgpr9_hi16,\
     $vgpr10,$vgpr10_lo16,$vgpr10_hi16,$vgpr12,$vgpr12_lo16,$vgpr12_hi16)",
    "$vgpr0 = COPY %v1; $vgpr1 = COPY %v2;
     dead $sgpr30_sgpr31 = SI_CALL %m1, 0,\
     CustomRegMask($sgpr8,$sgpr9,$vgpr8,$vgpr8_lo16,$vgpr8_hi16,$vgpr9,$vgpr9_lo16,$vgpr9_hi16,\
     $vgpr10,$vgpr10_lo16,$vgpr10_hi16,$vgpr12,$vgpr12_lo16,$vgpr12_hi16),\
     implicit $vgpr0, implicit $vgpr1,\
     implicit-def $vgpr0; %v3 = COPY $vgpr0",
];

const BRANCHES: &[&str] = &[
    // The parked threads pass through scalar code, and a block that wakes none of them.
    "%#1:sreg_64 = COPY $exec, implicit-def $exec; %#2:sreg_64 = S_AND_B64 %#1, %m1;
     $exec = S_MOV_B64_term %#2; S_CBRANCH_EXECZ %bb.#2;
     bb.#1:; * bb.#2:; %s1 = S_ADD_I32 %s2, %s3;
     bb.#3:; %m2 = S_AND_B64 %m3, %m4; $exec = S_OR_B64 $exec, %#1",
    // The mask is restored by a copy, in a block that is laid out ahead of the arm.
    "%#1:sreg_64 = COPY $exec, implicit-def $exec; %#2:sreg_64 = S_AND_B64 %#1, %m1;
     $exec = S_MOV_B64_term %#2; S_CBRANCH_EXECZ %bb.#2; S_BRANCH %bb.#1;
     bb.#2:; $exec = COPY %#1; S_BRANCH %bb.#3;
     bb.#1:; * S_BRANCH %bb.#2; bb.#3:",
    "%#1:sreg_64 = COPY $exec, implicit-def $exec; %#2:sreg_64 = S_AND_B64 %#1, %m1;
     $exec = S_MOV_B64_term %#2; S_CBRANCH_EXECZ %bb.#2;
     bb.#1:; * bb.#2:; $exec = S_OR_B64 $exec, %#1",
    "%#1:sreg_64 = COPY $exec, implicit-def $exec; %#2:sreg_64 = S_AND_B64 %#1, %m1;
     %#3:sreg_64 = S_XOR_B64 %#2, %#1; $exec = S_MOV_B64_term %#2; S_CBRANCH_EXECZ %bb.#2;
     bb.#1:; *
     bb.#2:; %#4:sreg_64 = S_OR_SAVEEXEC_B64 %#3; $exec = S_XOR_B64_term $exec, %#4;
     S_CBRANCH_EXECZ %bb.#4;
     bb.#3:; * bb.#4:; $exec = S_OR_B64 $exec, %#4",
];

const LOOPS: &[&str] = &[
    "%#1:sreg_64 = S_MOV_B64 0;
     bb.#1:; * %#2:sreg_64 = V_CMP_EQ_U32_e64 %v1, %v2; %#1 = S_OR_B64 %#2, %#1;
     $exec = S_ANDN2_B64_term $exec, %#1; S_CBRANCH_EXECNZ %bb.#1;
     bb.#2:; $exec = S_OR_B64 $exec, %#1",
    "%#1:sreg_64 = S_MOV_B64 $exec;
     bb.#1:; %#2:sreg_32 = V_READFIRSTLANE_B32 %v1; %#3:sreg_64 = V_CMP_EQ_U32_e64 %#2, %v1;
     %#4:sreg_64 = S_AND_SAVEEXEC_B64 %#3;
     bb.#2:; INLINEASM &a, 0, def %#5:vreg_128_align2, %#2, %q1, %p1;
     $exec = S_XOR_B64_term $exec, %#4; SI_WATERFALL_LOOP %bb.#1;
     bb.#3:; $exec = S_MOV_B64 %#1; %q2 = COPY %#5",
    "%#1:sreg_64 = S_MOV_B64 $exec;
     bb.#1:; undef %#2.sub0:sreg_64 = V_READFIRSTLANE_B32 %p1.sub0;
     %#2.sub1 = V_READFIRSTLANE_B32 %p1.sub1; %#3:sreg_64 = V_CMP_EQ_U64_e64 %#2, %p1;
     %#4:sreg_64 = S_AND_SAVEEXEC_B64 %#3;
     bb.#2:; $vgpr0 = COPY %v1;
     dead $sgpr30_sgpr31 = SI_CALL %#2, 0,\
     CustomRegMask($sgpr8,$sgpr9,$vgpr8,$vgpr8_lo16,$vgpr8_hi16,$vgpr9,$vgpr9_lo16,$vgpr9_hi16,\
     $vgpr10,$vgpr10_lo16,$vgpr10_hi16,$vgpr12,$vgpr12_lo16,$vgpr12_hi16),\
     implicit $vgpr0, implicit-def $vgpr0;
     %#5:vgpr_32 = COPY $vgpr0; $exec = S_XOR_B64_term $exec, %#4; SI_WATERFALL_LOOP %bb.#1;
     bb.#3:; $exec = S_MOV_B64 %#1; %v2 = COPY %#5",
];

const ACROSS_THREADS: &[&str] = &[
    "%s1 = V_READFIRSTLANE_B32 %v1",
    "%#1:sreg_64 = ENTER_STRICT_WWM -1; %90:vgpr_32 = V_SET_INACTIVE_B32 0, %v1, 0, 0, %#1;
     %91:vgpr_32 = V_ADD_U32_e32 %s1, %90; %s2 = V_READLANE_B32 %91, 63;
     $exec = EXIT_STRICT_WWM %#1; early-clobber %v2 = V_MOV_B32_e32 %91",
];
