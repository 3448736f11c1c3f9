//! Phrases of the machine with tuples.

use regalloc_random::phrases::Phrases;

use super::Vocabulary;
use crate::tuples::LANES;

pub static VOCABULARY: Vocabulary = Vocabulary {
    target: LANES,
    cpu: None,
    modes: &["plain", "rich"],
    registers: ("v0 v1 v2 v3 v4 v5 v6 v7", "v8 v9 v10 v11 v12 v13 v14 v15 v16 v17 v18 v19"),
    phrases: &PHRASES,
};

static PHRASES: Phrases = Phrases {
    classes: &[
        ('s', "one", 8, "LOAD"),
        ('p', "two", 4, "LOAD"),
        ('e', "even_two", 3, "LOAD"),
        ('t', "three", 3, "LOAD"),
        ('q', "aligned_four", 3, "LOAD"),
        ('f', "five", 3, "LOAD"),
    ],
    arguments: "liveins: $v1, $v2_v3; %s1 = COPY $v1; %p1 = COPY $v2_v3",
    openings: &["USE %s1"],
    topics: &[WHOLE, PARTS, COPIES, UNDEFINED, FIXED],
    branches: &[
        "BRANCH %bb.1 @next",
        "BRANCH %bb.1; JUMP %bb.2",
        "JUMP %bb.1",
        "DISPATCH %e1 @any",
    ],
    returns: &[
        "$v1_v2_v3 = COPY %t1; $v0 = COPY %s1; RETURN $v0, $v1_v2_v3",
        "USE %s1, %p1, %e1; USE %q1, %t1; USE %f1, %s2; RETURN",
    ],
};

const WHOLE: &[&str] = &[
    "%s1 = SET 1",
    "%q1 = LOAD",
    "%f1 = LOAD",
    "USE %f1, %t1",
    "USE %q1, %q2",
    "USE %q1, %e1, %p1",
    "USE def %t1, %f1, %s1",
    "USE def early-clobber %q1, %e1, %s1, %s2",
    "USE def %e1, def %s1, %p1, %t1",
    "%q1 = UPDATE %q1, %e1, %s1",
    "%t1 = UPDATE %t1, %t2",
    "%s1 = UPDATE %s1, %f1",
];

const PARTS: &[&str] = &[
    "%q1.sub2 = LOAD",
    "%f1.sub3_sub4 = LOAD",
    "%t1.sub0 = SET 2",
    "%q1.sub2_sub3 = UPDATE %q1.sub2_sub3, %q2.sub0",
    "%p1.sub1 = UPDATE %p1.sub1, %p1",
    "USE %f1.sub1_sub2_sub3, %q1.sub3",
    "USE %f1.sub0_sub1, %f1.sub1_sub2, %f2.sub4",
    "USE def %p1.sub0, def %p1.sub1, %t1.sub1_sub2",
    "USE def early-clobber %t1.sub2, %t1.sub0_sub1",
];

const COPIES: &[&str] = &[
    "%s1 = COPY %f1.sub2",
    "%q1.sub1 = COPY %s1",
    "%p1 = COPY %e1",
    "%e1 = COPY %t1.sub1_sub2",
    "%q1 = COPY %q2",
    "%q1 = COPY %f1.sub1_sub2_sub3_sub4",
    "%f1.sub0_sub1_sub2 = COPY %t1",
    "%t1.sub1_sub2 = COPY %t1.sub0_sub1",
    "%s1 = COPY %p1.sub0; %p1.sub0 = COPY %p1.sub1; %p1.sub1 = COPY %s1",
    "undef %t1.sub0 = COPY %s1; %t1.sub1 = COPY %s1; %t1.sub2 = COPY %s2; USE %t1",
];

const UNDEFINED: &[&str] = &[
    "%q1 = UNDEF",
    "%p1.sub1 = UNDEF",
    "%f1.sub1_sub2 = UNDEF",
    "undef %q1.sub3 = LOAD",
    "undef %e1.sub0 = SET 3",
    "undef %f1.sub2_sub3 = COPY %p1",
    "%t1.sub1 = COPY undef %s1",
    "USE undef %q1, %t1",
    "%e1 = UPDATE undef %e1, %q1",
];

const FIXED: &[&str] = &[
    "CALL nothing",
    "CALL odd",
    "CALL upper",
    "$v1_v2 = COPY %e1; $v0 = COPY %s1; CALL upper, %p1, implicit $v0, implicit $v1_v2",
    "CALL odd, implicit-def $v2_v3_v4; %t1 = COPY $v2_v3_v4",
    "CALL upper, implicit-def $v0, implicit-def $v2; undef %p1.sub1 = COPY $v0; %p1.sub0 = COPY $v2",
    "$v2 = COPY %s1; %q1 = UPDATE %q1; USE $v2, %t1",
];
