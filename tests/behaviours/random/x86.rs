//! Phrases of x86-64.

use regalloc_random::phrases::Phrases;

use super::Vocabulary;
use crate::case::X86;

pub static VOCABULARY: Vocabulary = Vocabulary {
    target: X86,
    cpu: None,
    modes: &["avx", "avx512"],
    registers: ("rax rcx rdx xmm0 xmm1 xmm6", "rbx rsi rdi r8 r12 r14 xmm2 xmm7 xmm16"),
    phrases: &PHRASES,
};

static PHRASES: Phrases = Phrases {
    classes: &[
        ('q', "gr64", 9, "MOV64rm $rip, 1, $noreg, &g, $noreg"),
        ('d', "gr32", 5, "MOV32rm $rip, 1, $noreg, &g, $noreg"),
        ('a', "gr32_abcd", 3, "MOV32ri 1234"),
        ('c', "gr8", 3, "MOV8rm $rip, 1, $noreg, &g, $noreg"),
        ('f', "fr64", 4, "VMOVSDrm_alt $rip, 1, $noreg, &g, $noreg"),
        ('x', "vr128", 4, "VMOVUPSrm $rip, 1, $noreg, &g, $noreg"),
        ('y', "vr256", 4, "VMOVUPSYrm $rip, 1, $noreg, &g, $noreg"),
    ],
    arguments: "liveins: $rax, $rdx, $r14, $xmm1; %q1 = COPY $rdx; %f1 = COPY $xmm1; %d1 = COPY $eax",
    openings: &[
        "liveins: $eflags; %c1 = SETCCr 4",
        "liveins: $eflags; %d1 = CMOV32rr %d1, %d2, 4",
        "liveins: $eflags; %q1 = ADC64rr %q1, %q2",
        // This keeps a physical register live through other blocks. No phrase counts on r14.
        "liveins: $r14; %q1 = COPY $r14",
    ],
    topics: &[
        ARITHMETIC, COPIES, CONSTANTS, ADDRESSES, EXTENSIONS, FIXED, CALLS, PARTS, UNDEFINED,
        ASSEMBLY, VECTORS, LOCATED,
    ],
    branches: &[
        "CMP64rr %q1, %q2; JCC_1 %bb.1, 4 @next",
        "CMP64rr %q1, %q2; JCC_1 %bb.1, 4 @next",
        "TEST32rr %d1, %d1; JCC_1 %bb.1, 4; JMP_1 %bb.2",
        "VUCOMISDrr %f1, %f2; JCC_1 %bb.1, 5; JCC_1 %bb.2, 10 @next",
        "CMP32ri %d1, 0; %q1 = COPY %q2; %d2 = MOV32ri 3; JCC_1 %bb.1, 4 @next",
        "TEST8rr %c1, %c2; JMP_1 %bb.1",
        "TEST8rr %c1, %c2 @next",
        "TEST32rr %d1, %d2; JMP64r %q1 @any",
        "TEST32rr %d1, %d2; JMP64m %q1, 8, %q2, 0, $noreg @any",
        "INLINEASM_BR &a, 0, def %q1, %q2, %bb.1, implicit-def $eflags @next",
        "INLINEASM_BR &a, 0, def %q1, %q1(tied-def 2), %bb.1, %bb.2, implicit-def $eflags @next",
        "INLINEASM_BR &a, 0, %d1, %bb.1, implicit-def early-clobber $rcx, implicit-def $eflags @next",
    ],
    returns: &[
        "$rax = COPY %q1; RET 0, $rax",
        "$eax = COPY %d1; $rdx = COPY %q1; $xmm0 = COPY %f1; RET 0, $eax, $rdx, $xmm0",
        "FAKE_USE %q1, %q2; FAKE_USE %q3, %q4; FAKE_USE %d1, %a1, %c1; FAKE_USE %x1, %y1; RET 0",
        "$rdx = COPY %q1; TCRETURNri64 %q2, 0, csr_64, implicit $rdx",
    ],
};

const ARITHMETIC: &[&str] = &[
    "%q1 = ADD64rr %q1, %q2",
    "%q1 = COPY %q2; %q1 = SUB64rr %q1, %q3",
    "%d1 = XOR32rr %d1, %d2",
    "%q1 = IMUL64rri32 %q2, 3",
    "%q1 = LEA64r %q2, 2, %q3, 8, $noreg",
    "%q1 = ADD64rm %q1, %q2, 1, %q3, 0, $noreg",
    "MOV64mr %q1, 1, %q2, 0, $noreg, %q3",
    "%q1 = MOVSX64rr32 %d1",
    "%q1, %Q2 = XCHG64rr %q1, %Q2",
    "CMP64rr %q1, %q2; %q3 = CMOV64rr %q3, %q4, 4; %c1 = SETCCr 2",
];

const LOCATED: &[&str] = &[
    "STACKMAP located %q1, located %q2, located %q3, located %q4, located %q5, located %d1, located %d2, located %c1, located %f1, located %x1",
    "%q1 = PATCHPOINT %q2, located %q1, located %q2, located %q3, located %d1.sub_16bit, located %f1, csr_64_rt_mostregs",
    "$rcx = COPY %q1; STATEPOINT $rcx, located %q1, located %q2, located %d1, located %y1, csr_64, implicit-def $rax; %q3 = COPY $rax",
    "located %q1 = STATEPOINT &f, located %q2, located %q3, located %q1(tied-def 0), csr_64",
    "located %q1, located %Q2 = STATEPOINT %q3, located %q1, located %d1, located %q1(tied-def 0), located %Q2(tied-def 1), csr_noregs",
    "%Q1 = COPY %q2; %Q3 = COPY %q2; located %Q1, located %Q3 = STATEPOINT &f, located %Q1(tied-def 0), located %Q3(tied-def 1), csr_64",
    "located %x1 = STATEPOINT &f, located %x1(tied-def 0), csr_64",
    "%q1 = MOV64ri32 5; STACKMAP located %q1, located undef %q2",
    "%q1 = MOV64ri32 5; STACKMAP located or-constant %q1, located or-constant %q2, located or-constant %d1",
    "CALL64r %q1, csr_64, def located %q2, def located %Q3, located %q2, located %q4, located %Q3, located %q2",
    "%q1 = ADD64rr %q1, %q2, located %q2, located %q3",
    "located %q1 = STATEPOINT located undef %q1",
    "%q1 = COPY %q2",
    "%q1 = INC64r %q1",
];

const COPIES: &[&str] = &[
    "%q1 = COPY %q2",
    "%q1 = COPY %q2; %q2 = COPY %q3; %q3 = COPY %q1",
    "%q1 = COPY %q2; %q3 = COPY %q4",
    "%d1 = COPY %d2",
    "%a1 = COPY %d1",
    "%d1 = COPY %a1",
    "%x1 = COPY %x2; %x2 = COPY %x3; %x3 = COPY %x1",
    "%f1 = COPY %q1",
    "%q1 = COPY %f1",
    "%q1 = INC64r %q1",
    "DBG_VALUE %q1, $noreg",
];

const CONSTANTS: &[&str] = &[
    "%d1 = MOV32r0",
    "undef %q1.sub_32bit = MOV32r0",
    "%q1 = MOV64ri 81985529216486895",
    "%q1 = MOV64ri32 5",
    "%q1 = LEA64r $rip, 1, $noreg, &g, $noreg",
    "%q1 = MOV64rm $rip, 1, $noreg, &g, $noreg :: (load (s64) from got)",
    "%c1 = MOV8ri 1",
    "%x1 = V_SET0",
    "%f1 = FsFLD0SD",
    "CMP32rr %d1, %d2; %d3 = CMOV32rr %d3, %d4, 4; %d5 = CMOV32rr %d5, %d6, 5",
];

const ADDRESSES: &[&str] = &[
    "%q1 = LEA64r %stack.0, 1, $noreg, 8, $noreg",
    "%q1 = LEA64r $rip, 1, $noreg, &g, $noreg; %q2 = LEA64r %q1, 1, $noreg, 4, $noreg",
    "%q1 = ADD64ri32 %q1, 16",
    "%q1 = COPY %q2; %q1 = SUB64ri32 %q1, 2147483647; %c1 = SETCCr 2",
    "%q1 = LEA64r %q2, 1, $noreg, 24, $noreg",
    "%q1 = LEA64r %q2, 1, $noreg, 8, $noreg; CALL64pcrel32 &f, csr_64;
     $rdx = COPY %q1; $rcx = COPY %q2; FAKE_USE $rdx, $rcx",
    "%d1 = LEA64_32r %q1, 4, %q2, 1, $noreg",
    "%d1 = MOV32rm %q1, 1, $noreg, 4, $noreg",
    "MOV32mr %q1, 4, %q2, -4, $noreg, %d1",
    "MOV64mr %q1, 1, $noreg, 0, $noreg, %q1",
];

const EXTENSIONS: &[&str] = &[
    "undef %q1.sub_32bit = MOV32rr %d1",
    "%d1 = ADD32rr %d1, %d2; undef %q1.sub_32bit = MOV32rr %d1",
    "%d1 = MOVZX32rr8 %c1",
    "%c1 = MOV8rm %q1, 1, $noreg, 0, $noreg; %d1 = MOVZX32rr8 %c1",
    "%d1 = MOVZX32rr8 %c1; undef %q1.sub_32bit = MOV32rr %d1",
    "%d1 = LEA64_32r %q1, 1, $noreg, 1, $noreg; %q2 = MOVSX64rr32 %d1; CALL64pcrel32 &f, csr_64;
     FAKE_USE %q1, %d1; FAKE_USE %q2, %d1",
    "%d1 = BSR32rr %d1, %d2",
    "%d1 = COPY %d2; %d1 = SHL32ri %d1, 2",
    "%d1 = COPY %d2; %d1 = DEC32r %d1",
];

const FIXED: &[&str] = &[
    "$rax = COPY %q1; MUL64r %q2; %q3 = COPY $rax; %q4 = COPY $rdx",
    "$rax = COPY %q1; MUL64r %q1; %q2 = COPY $rdx",
    "$eax = COPY %d1; CDQ; IDIV32r %d2; %d3 = COPY $edx",
    "$rax = COPY %q1; $edx = MOV32r0 implicit-def $rdx; DIV64r %q2; %q3 = COPY $rax",
    "$cl = COPY %c1; %q1 = SHL64rCL %q1",
    "$ecx = COPY %d1; %q1 = ADD64rr %q1, %q2; $cl = KILL $ecx; %q3 = SHLD64rrCL %q3, %q4",
    "$rdx = COPY %q1; %q2, %Q3 = MULX64rr %q4",
    "$ax = COPY %d1.sub_16bit; DIV8r %c1; %c2 = COPY $al; %d2 = MOVZX32rr8_NOREX $ah",
    "$rax = COPY %q1; $rdx = COPY $rax; %q2 = COPY $rax; %q3 = NOT64r %q3; %q4 = COPY $rdx",
    "$al = COPY %c1; $ah = MOV8ri 1; %q1 = NOT64r %q1; FAKE_USE $ax",
    "$r14 = COPY %q1",
    "$rcx = COPY %q1; $rcx = COPY %q2; FAKE_USE $rcx, %q2, %q3",
];

const CALLS: &[&str] = &[
    "CALL64pcrel32 &f, csr_64",
    "CALL64pcrel32 &f, csr_noregs",
    "CALL64pcrel32 &f, csr_win64",
    "CALL64pcrel32 &f, csr_64_rt_allregs",
    "$rdx = COPY %q1; $rcx = COPY %q2; CALL64r %q3, csr_64, implicit $rdx, implicit $rcx",
    "$rax = COPY %q1; $ecx = COPY %d1; $rdx = COPY %q2;
     CALL64pcrel32 &f, csr_64, implicit $rax, implicit $ecx, implicit $rdx, implicit-def $rax;
     %q3 = COPY $rax",
    "$xmm1 = COPY %f1; $ymm0 = COPY %y1; $al = MOV8ri 2; $rdx = COPY %q1;
     CALL64r %q2, csr_win64, implicit $xmm1, implicit $ymm0, implicit $al, implicit $rdx,\
     implicit-def $xmm0; %x1 = COPY $xmm0",
    "CALL64r %q1, csr_64, implicit-def $eax, implicit-def $rdx; ADJCALLSTACKUP64 0, 0;
     %q2 = COPY $rdx; %d1 = COPY $eax; %d2 = COPY $eax",
];

const PARTS: &[&str] = &[
    "%d1 = COPY %q1.sub_32bit",
    "%c1 = COPY %q1.sub_8bit",
    "undef %q1.sub_32bit = COPY %d1",
    "undef %q1.sub_32bit = MOV32rr %d1",
    "undef %d1.sub_8bit = COPY %c1",
    "%q1.sub_32bit = ADD32rr %q1.sub_32bit, %d1",
    "%q1.sub_32bit = AND32rr %q1.sub_32bit, %q2.sub_32bit, implicit-def %q1",
    "%d1.sub_8bit = COPY %c1",
    "%q1.sub_16bit = COPY %q2.sub_16bit",
    "%d1 = MOV32r0; TEST64rr %q1, %q1; %d1.sub_8bit = SETCCr 4",
    "%q1 = SUBREG_TO_REG 0, %d1, 6",
    "%a1 = MOVZX32rr8_NOREX %a2.sub_8bit_hi",
    "%c1 = COPY %a1.sub_8bit_hi",
    "%a1.sub_8bit_hi = COPY %c1",
    "%a1.sub_8bit = XOR8rr_NOREX %a1.sub_8bit, %a1.sub_8bit_hi",
    "MOV8mr_NOREX %q1, 1, %q2, 0, $noreg, %a1.sub_8bit_hi",
    "CMP8rr %d1.sub_8bit, %q1.sub_8bit",
];

const UNDEFINED: &[&str] = &[
    "%q1 = IMPLICIT_DEF",
    "%d1 = IMPLICIT_DEF",
    "%y1 = IMPLICIT_DEF",
    "%q1 = COPY undef $rdi",
    "%q1 = COPY undef %q2",
    "%d1 = XOR32rr undef %d1, undef %d1",
    "%q1 = BSF64rr undef %q1, %q2",
    "%f1 = VCVTSI642SDrr undef %f2, %q1",
    "$rcx = COPY undef %q1; $rdx = COPY %q2; FAKE_USE $rcx, $rdx",
    "$rcx = IMPLICIT_DEF; %q1 = NOT64r %q1; FAKE_USE $rcx",
    "%q1 = KILL %q2",
];

const ASSEMBLY: &[&str] = &[
    "INLINEASM &a, 0, def %q1, def %Q2, %q3, %q4",
    "INLINEASM &a, 0, def early-clobber %q1, %Q2, %d1",
    "INLINEASM &a, 0, def %q1, def %Q2, %q1(tied-def 2), %Q2(tied-def 3), %q3",
    "INLINEASM &a, 0, def early-clobber %q1, %q1(tied-def 2), %Q2",
    "INLINEASM &a, 0, def %a1, %a1(tied-def 2), %q1, implicit-def early-clobber $rdx",
    "INLINEASM &a, 0, def %q1, %q2, %q3, implicit-def $rax, implicit-def $xmm0",
    "%q1 = UNDESCRIBED %q1, %q2, %d1",
    "%d1 = UNDESCRIBED %q1, implicit-def $rcx",
];

const VECTORS: &[&str] = &[
    "%f1 = VADDSDrr %f2, %f3",
    "%x1 = ADDPSrr %x1, %x2",
    "%y1 = VADDPSYrr %y2, %y3",
    "%y1 = VFMADD231PSYr %y1, %y2, %y3",
    "%x1 = VADDSDrr_Int %x2, %x3",
    "%x1 = COPY %y1.sub_xmm",
    "%f1 = COPY %x1",
    "%x1 = COPY %f1",
    "%y1 = COPY %y2",
    "undef %y1.sub_xmm = VMOVAPSrr %x1",
    "%y1 = VINSERTF128rri %y2, %x1, 1",
    "$xmm0 = COPY %x1; %x2 = BLENDVPSrr0 %x2, %x3",
];
