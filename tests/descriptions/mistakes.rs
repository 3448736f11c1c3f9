//! Each check, set off by one edit of the toy description.

use crate::compiler::mistakes;
use crate::{MANIFEST, RULES};

/// Checks that each text, added to the rules, is the one mistake and is reported where it stands.
fn assert_rules_refused(cases: &[(&str, &str)]) {
    for (addition, message) in cases {
        let found = mistakes(MANIFEST, &format!("{addition}\n{RULES}"));
        let is_right = |it: &String| it.contains(message) && it.contains("toy.rules:");
        assert!(matches!(&found[..], [only] if is_right(only)), "{addition}\n{}", found.join("\n"));
    }
}

/// Checks that each replacement in the manifest causes its mistake.
fn assert_edits_refused(cases: &[(&str, &str, &str)]) {
    for (old, new, message) in cases {
        let found = mistakes(&MANIFEST.replacen(old, new, 1), RULES);
        let is_right = |it: &String| it.contains(message) && it.contains("--> target.toml:");
        assert!(found.iter().any(is_right), "{new}\n{}", found.join("\n"));
    }
}

#[test]
fn families_and_shapes() {
    let runaway = format!("family {} {{ }}", ["a in 0 1 2 3 4 5 6 7"; 12].join(", "));
    assert_rules_refused(&[
        ("X def d: word use a: word", "syntax error"),
        ("family w in 1 2 { X{w} def d: {class} }", "unknown variable `class`"),
        ("family w in @width { }", "unknown list `width`"),
        ("family (a b) in (1 2) 3 { }", "the member `3` does not have 2 value(s)"),
        ("family w in 1 2 { X def d }", "the opcode `X` is declared twice"),
        ("X binary(word, word)", "`binary` takes 1 value(s), not 2"),
        ("shape s() = s()\nX s()", "the shape `s` uses itself"),
        (&runaway, "this expands to over"),
    ]);
}

#[test]
fn operands_and_traits() {
    assert_rules_refused(&[
        ("X def d: wrod", "help: did you mean `word`?"),
        ("X d: word", "`d` needs `def` or `use`"),
        ("X m: adress", "did you mean `address`?"),
        ("X def d, use d", "the operand `d` is declared twice"),
        ("X def self", "`self` is not a valid operand name"),
        ("ALL def d", "the generated Rust needs this name"),
        ("X clobbers flag", "did you mean `flags`?"),
        ("X def d: word, use a: long = d", "their classes share no register"),
        ("X use a, use b = a", "a tie goes from a use to a def"),
        ("X def d, use a = d, use b = d", "already tied"),
        ("X def d, def e, remat", "exactly one def"),
        ("X def d, remat, terminator", "no other effect"),
        ("X use a, def d, copy", "a def, then a use"),
        ("X undefined", "one def, as its first operand"),
        ("X def d\n  remta", "help: did you mean `remat`?"),
        ("X def d: word, flagless SET32(d, 0)", "`flagless` is for a `remat` instruction"),
        ("X def d: word, remat, clobbers flags, flagless CLEAR(d)", "clobbers of its own"),
        ("class c by mode { big: word }", "does not cover the mode `small`"),
        ("class c by mode { big small: word, big: long }", "`big` is covered twice"),
        ("group g = def d", "only untied inputs"),
        ("group g = use b: long?, slot (slot, 0)", "has 1 operand(s), but gets 2"),
    ]);
}

#[test]
fn folds() {
    assert_rules_refused(&[
        ("X binary(word), fold c -> LOAD32", "unknown operand `c`"),
        ("X binary(word), fold a -> new Y", "tied operands fold together"),
        ("X binary(word), fold d b -> new Y", "only tied operands fold together"),
        ("X binary(word), fold b -> LOAD32", "has 4 operand(s), but gets 5"),
        ("X binary(word), fold b -> MOVE32", "has no group to take the slot"),
        ("X binary(word), fold b -> ADD32_load", "clobbers `flags`, but the original does not"),
        ("X def d: word, use s: word, fold s -> LOAD64", "their classes share no register"),
        ("X use a: word, use s: word, fold s -> LOAD32", "their roles differ"),
        ("X def d: vector, use a: vector, use b: vector, fold b -> VADD_load", "ties differ"),
        ("X def d: word, use s: word, fold s -> STORE32(slot, $w0)", "does not write `d`"),
        ("X def d: word, use s: word, fold s -> MOVE32(d, s)", "passes `slot` in place"),
        ("X use s: word, fold s -> new Y bytes 8", "`s` does not have 8 bytes"),
        ("X use s: word, fold s -> new Y align 3", "power of two"),
        ("X use s, fold s -> new Y", "give the fold's `bytes`"),
        ("X use s: word, fold s -> new Y, fold s -> Y", "already has this fold"),
    ]);
}

#[test]
fn guards_and_wide_stores() {
    assert_rules_refused(&[
        ("X use s: word, fold s s -> new Y", "no use twice"),
        ("X def d: word, def e: word, fold d e -> new Y", "one def at most"),
        ("X binary(word), fold b a -> new Y", "tied operands fold together"),
        ("X def d: high, fold d -> new Y bytes 8", "`d` does not have 8 bytes"),
        ("X def d: word, may_not_write, fold d -> new Y bytes 8", "`d` does not have 8 bytes"),
        ("X binary(word), fold d a -> new Y bytes 8", "`d` does not have 8 bytes"),
        ("X def d: word, k: imm, fold d -> new Y when j == 1", "unknown operand `j`"),
        ("X def d: word, k: imm, fold d -> new Y when d == 1", "`d` is not an `imm`"),
        ("X def d: word, k: imm, fold d -> new Y when k in 2..1", "this range is empty"),
        ("X def d: word, k: imm, fold d -> new Y when k in 0..many", "`many` is not a number"),
    ]);
}

#[test]
fn commuted_and_untied_forms() {
    assert_rules_refused(&[
        ("X binary(word), commutes a a", "only two different uses commute"),
        ("X binary(word), commutes d b", "only two different uses commute"),
        ("X def d, def e, use a = d, use b = e, commutes a b", "two tied uses"),
        ("X binary(word), commutes a b, commutes b a", "already commute"),
        ("X def d: word, use a: word = d, use b: long, commutes a b", "share no register"),
        ("X binary(word), commutes a b -> X(d, a, b)", "their ties differ"),
        ("X binary(word), commutes a b -> X(d, b, $w0)", "takes every register"),
        ("X binary(word), commutes a b -> ADD32", "clobbers or reads other registers"),
        ("X binary(word), commutes a b -> X(d, b, a ^ 1)", "cannot take flipped bits as `b`"),
        ("X binary(word), k: imm, commutes a b -> X(d, b, a, k ^ 256)", "fits u8"),
        ("X binary(word), k: imm, commutes a b -> X(d, b, a, 1 ^ 1)", "only an operand's bits"),
        ("X def d: word, use a: word, untied SUM(d, a, a)", "has one tie"),
        ("X binary(word), untied SEARCH(d, a, b)", "their ties differ"),
        ("X binary(word), untied SUM(d, a, a)", "takes every register"),
        ("X binary(long), untied SUM(d, a, b)", "`d` cannot become `d`"),
        ("X def d: word, use a: word = d, use b: vector, untied SUM(d, a, b)", "`b` cannot become"),
        (
            "X binary(word), untied Y(d, a, b)\nY def d, use a, use b, clobbers flags",
            "`Y` has clobbers of its own",
        ),
    ]);
}

#[test]
fn extensions() {
    assert_rules_refused(&[
        ("X def d: word, use s: word, clobbers flags, extends", "a def, then a use"),
        ("X def d: high, use s, extends", "that `clears` one"),
        ("X def d, use s, extends", "that `clears` one"),
        ("X use s: word, may_not_write", "must have a def"),
        ("X binary(word), extended SUM(d, a, b)", "only def is first, and not tied"),
        ("X def d: word, k: imm, extended SET64($x0, k)", "does not write the instruction's def"),
        ("X def d: long, k: imm, extended SET32(d, k)", "share no register"),
        ("X def d: word, extended Y(d)\nY def d: word, may_not_write", "the whole of its unit"),
        ("X def d: word, extended CLEAR(d)", "clobbers other registers"),
        ("X def d: word, extended SET64(d, 0), extended SET64(d, 1)", "one `extended` form"),
    ]);
    assert_edits_refused(&[(
        "offset = 1, names",
        "offset = 1, clears = true, names",
        "starts its",
    )]);
}

#[test]
fn other_banks_and_lanes() {
    assert_rules_refused(&[
        ("X def d: long, use s: long, rebanked VLOAD", "other roles, ties or sizes"),
        ("X def d: long, use s: long, rebanked MOVE64", "no operand in another bank"),
        ("X def d: word, use s: word, clobbers flags, rebanked MOVE32", "other `clobbers`"),
        ("X def d: long, k: imm, remat, rebanked SET64", "repeated in the wrong form"),
        ("X def d: long, k: imm, remat, lanewise SET32", "only puts a number in a tuple"),
        ("X def d: pair, k: imm, remat, lanewise SET64", "only puts a number in a tuple"),
    ]);
    assert_edits_refused(&[("align = 16", "align = 16, lanes_at_once = 0", "nonzero")]);
}

#[test]
fn addresses_and_sums() {
    let group = |clause| format!("group g = use b: long?, k: imm, j: imm, address {clause}");
    assert_rules_refused(&[
        (&group("(base, offset) bits 8 symbol_bits 8"), "has 3 operand(s), but gets 2"),
        (&group("(base, 0, 0) bits 8 symbol_bits 8"), "one `offset`"),
        (&group("(base, offset, offset) bits 8 symbol_bits 8"), "one `offset`"),
        (&group("(base, offset, 0) bits 33 symbol_bits 8"), "1 to 32 bits"),
        (&group("(base, offset, 0) bits 8 symbol_bits 9"), "1 to 8 bits"),
        ("X k: imm, address (offset) bits 8 symbol_bits 8", "only a group has an `address`"),
        ("X def d: word, m: address, value d = m", "fills a whole unit"),
        ("X def d: long, def e, m: address, value d = m", "the only def"),
        ("X def d: long, use a: long, value d = a", "`a` is not the instruction's address"),
        ("X binary(long), value d = a + b", "and then an `imm`"),
        ("X def d: long, use a: word, k: imm, value d = a + k", "a use that fills a whole unit"),
        ("X def d: long, m: address, value d = m, value d = m", "has one `value`"),
    ]);
}

#[test]
fn registers_and_classes() {
    assert_edits_refused(&[
        ("version = 1", "version = 2", "format version 2"),
        ("toy.rules", "lost.rules", "cannot read `lost.rules`"),
        ("constant =", "constants =", "unknown key `constants`"),
        ("v[0-5]", "v[0-705]", "the limit is 704"),
        ("v[0-5]", "v[5-0]", "a range is written"),
        ("bytes = 16", "bytes = 65", "a unit has 1 to 64 bytes"),
        ("flags zero", "flags zero x1", "the register `x1` is declared twice"),
        ("h0 _ h2", "h[0-5]", "no unit left for `h5`"),
        ("offset = 1, names", "offset = 8, names", "does not fit a unit"),
        ("bytes = 1, offset = 1, names", "bytes = 4, names", "`h0` and `w0` are the same register"),
        ("widths = [2]", "widths = [7]", "a tuple has 2 to 6 lanes"),
        ("[2], bytes = 8", "[2], bytes = 4", "no view has the first 4 bytes of every unit"),
        ("x1 x0 x[2-3]", "x1 v0", "`v0` is not in `general`"),
        ("constant =", "order = 'zero'\nconstant =", "`zero` is allocated"),
        ("long - sp", "long - index", "`index` is defined by itself"),
        ("long - sp", "long & word", "the class `index` is empty"),
        ("h*", "q*", "no register matches `q*`"),
        ("as 4 bytes", "as 32 bytes", "cannot fill 32 bytes"),
        ("long_with_low ", "long_with_lo ", "is not `A_and_B`"),
    ]);
}

#[test]
fn costs_and_short_encodings() {
    assert_edits_refused(&[
        (
            "[policy]",
            "[costs]\ntime = { mvoe = 1 }\n[policy]",
            "`mvoe` is nothing that has a price",
        ),
        ("[policy]", "[costs]\nbytes = { move = 0 }\n[policy]", "a price is from 0.1 to 100"),
        ("[policy]", "[costs]\nbytes = { jump = nan }\n[policy]", "a price is from 0.1 to 100"),
        ("[policy]", "[costs]\ntime = { long = 1 }\n[policy]", "costs only bytes"),
    ]);
    assert_rules_refused(&[
        ("X def d: word, use a: word, shorter d", "`d` is not a use"),
        ("X use a: word, shorter a", "one result"),
        ("X binary(word), shorter b", "without a tie"),
        ("X def d: word, use a: word, shorter a when a == 1", "`a` is not an `imm`"),
    ]);
}

#[test]
fn destructive_forms_and_narrow_encodings() {
    assert_rules_refused(&[
        ("X def d: word, use a: word, destructive d", "`d` is not a use"),
        ("X binary(word), destructive b", "without a tie"),
        ("X def d: word, use a: word, destructive a, shorter a", "`shorter` or `destructive`"),
        ("X def d: word, use a: word, shorter a by many", "`many`"),
        ("X def d: word, within even_wrod", "did you mean `even_word`?"),
        ("X def d: long, within even_word", "no class has just what `even_word` leaves of `long`"),
        ("family n in 1 { all within high\nX{n} def d: word }", "what `high` leaves of `word`"),
    ]);
}

#[test]
fn scalable_banks_and_groups() {
    let (views, pairs) = ("views = [{ bytes = 8,", "{ widths = [2] },");
    assert_edits_refused(&[
        (views, "scalable = { bytes = 16 }\nviews = [{ bytes = 16,", "reaches the end of a unit"),
        (views, "scalable = { bytes = 16, by = 'flag' }\nviews = [{ bytes = 8,", "`flags`?"),
        (pairs, "{ widths = [3], group = 2 },", "3 lanes do not make groups of 2"),
        ("low = { bytes = 4 }", "low = { bytes = 4, class = 'long' }", "another size than `low`"),
    ]);
    let grouped = "{ widths = [2] }, { widths = [2], align = 2, group = 2, name = '{first}m2' },";
    let index = "both = { bytes = 16, lanes = 2 }\nlow = {";
    let found = mistakes(&MANIFEST.replace(pairs, grouped).replace("low = {", index), RULES);
    assert!(found.iter().any(|it| it.contains("`both` could mean have groups")), "{found:?}");
}

#[test]
fn tuples_with_names_and_whole_slots() {
    let pairs = "{ widths = [2] },";
    assert_edits_refused(&[
        (pairs, "{ widths = [2], align = 2, names = 'q[0-3]' },", "no tuple is left for `q3`"),
        (pairs, "{ widths = [2, 4], names = 'q0' },", "`names` is for tuples of one width"),
        ("bytes = 4 }", "bytes = 4, except = { bank = 'vector', means = 'lo' } }", "`low`?"),
        ("name = \"small\"", "name = 'small'\njump = 'UNDEF(block)'", "cannot take a block"),
    ]);
    let found = mistakes(&MANIFEST.replace("[forms]", "[forms]\nwhole_slots = true"), RULES);
    assert!(found.iter().any(|it| it.contains("which is part of a slot")), "{found:?}");
}

#[test]
fn a_mode_like_another() {
    let small = "name = \"small\"";
    assert_edits_refused(&[
        (small, "name = 'small'\nlike = 'bog'", "did you mean `big`?"),
        (small, "name = 'small'\nlike = 'small'", "`small` is itself like another mode"),
    ]);
}

#[test]
fn forms() {
    assert_edits_refused(&[
        (
            "VMOVE(dest, source)\"",
            "VMOVE(dest, source)\", modes = 'big'",
            "`small` has no move form for `v0`",
        ),
        ("MOVE32(dest, source)", "MOVE32(source, dest)", "a move must write `dest`"),
        ("MOVE32(dest, source)", "MOVE64(dest, source)", "cannot take `w0` as `d`"),
        ("MOVE32(dest, source)", "MOVE32(dest, 1)", "cannot take a number as `s`"),
        ("MOVE32(dest, source)", "ADD32(dest, source, source)", "tied operands the same register"),
        ("STORE32(slot, source)", "STORE32(slot, dest)", "unknown argument `dest`"),
        ("align = 16", "align = 12", "power of two"),
        ("JUMP(block)", "CALL(block)", "lacks the trait `terminator`"),
        (
            "flags zero\"",
            "flags zero\"\norder = 'flags'",
            "must not clobber a register that is allocated",
        ),
    ]);
}

#[test]
fn policies() {
    assert_edits_refused(&[
        ("when = \"wide\"", "", "this is never chosen"),
        ("lacks =", "when = 'wide'\nlacks =", "the last mode takes all other functions"),
        ("when = \"wide\"", "when = 'waves'", "expected a boolean, but this is an integer"),
        ("budget < 1", "budget < cpu", "expected an integer, but this is a text"),
        ("budget < 1", "budgte < 1", "did you mean `budget`?"),
        ("waves\"), 1)", "waves\"), budget)", "depends on itself"),
        ("min(6, ", "min(", "`min` takes 2 argument(s)"),
        ("three = 12", "three = 'many'", "all booleans, all integers or all texts"),
        ("default_cpu = \"one\"", "default_cpu = 'four'", "unknown CPU `four`"),
    ]);
}

#[test]
fn a_mistake_inside_a_string_is_pointed_at() {
    let found = mistakes(&MANIFEST.replace("long - sp", "long - spp"), RULES);
    let snippet = "index = \"long - spp\"\n   |                 ^^^";
    let line = MANIFEST.lines().position(|line| line.contains("long - sp")).unwrap() + 1;
    let is_right =
        |it: &String| it.contains(&format!("target.toml:{line}:17")) && it.contains(snippet);
    assert!(found.iter().any(is_right), "{}", found.join("\n"));
}

#[test]
fn masks_and_divergence() {
    assert_rules_refused(&[
        ("X terminator, parks_when_taken", "a block operand, and the trait `terminator`"),
        ("X to: block, parks_when_not_taken", "a block operand, and the trait `terminator`"),
        ("X terminator, wakes", "neither `terminator` nor `leaves`"),
        ("X narrows", "the trait `leaves`"),
    ]);
    assert_edits_refused(&[
        (
            "lane_index =",
            "mask = \"x0\"\nlane_index =",
            "`x0` is allocated, so it cannot be a mask",
        ),
        ("lane_index =", "mask = \"flag\"\nlane_index =", "did you mean `flags`?"),
        ("widths = [2] }", "widths = [2], over = \"v0 v2\" }", "not consecutive units"),
    ]);
}

#[test]
fn budgets_and_occupancy() {
    let edits = [
        (r#"budgets = [{ regs = "v[1-5]", at_most = "4" }]"#, "counts the first units of a bank"),
        (r#"budgets = [{ regs = "v*", at_most = "wide" }]"#, "expected an integer"),
        (
            r#"budgets = [{ regs = "v*", at_most = "4" }, { regs = "v0", at_most = "1" }]"#,
            "already has a budget",
        ),
        (r#"occupancy = "8 / used(vectro)""#, "did you mean `vector`?"),
        (
            r#"spill_lanes = { from = "x", to = "vector", bytes_per_unit = "16" }"#,
            "unknown bank `x`",
        ),
    ];
    for (key, message) in edits {
        assert_edits_refused(&[("[policy]", &format!("[policy]\n{key}"), message)]);
    }
}

#[test]
fn families_in_the_manifest() {
    let edits = [
        (r#"["2", "2 3"]"#, r#""run{n}" = "v0""#, "does not have 1 value(s)"),
        (r#"["2", "3"]"#, r#"run = "v{n}""#, "the class `run` is declared twice"),
        (r#"["a_long_name"]"#, r#""run{n}" = "v0 {n}""#, "unknown register or class `a_long_name`"),
    ];
    for (members, class, message) in edits {
        let family = format!("[[family]]\nvariables = \"n\"\nmembers = {members}");
        let family = format!("{family}\nclasses = {{ {class} }}\n[masks]");
        assert_edits_refused(&[("[masks]", &family, message)]);
    }
}

#[test]
fn instructions_that_no_assignment_satisfies() {
    let stuck = "no assignment satisfies `X`";
    assert_rules_refused(&[
        ("X use a: even_word, use b: even_word, use c: even_word", stuck),
        ("X def d: even_word, def e: even_word, def f: with_high", stuck),
        ("X early def d: even_word, use a: even_word, use b: even_word", stuck),
        ("X early def d: even_word, reads x0 x2", stuck),
        ("X def d: even_pair, def e: even_pair, def f: pair, def g: vector", stuck),
        ("X use a: high, use b: word", "none is left for `b`"),
    ]);
    let satisfiable = "
        X binary(even_word), def e: even_word, use c: even_word?
        Y use a: even_pair, use b: even_pair, use c: pair";
    assert_eq!(mistakes(MANIFEST, &format!("{RULES}{satisfiable}")), [""; 0]);
}

#[test]
fn overlapping_and_unreachable_rules() {
    assert_rules_refused(&[
        ("X def d: word, k: imm, fold d -> new Y, fold d -> new Z when k == 1", "always chosen"),
        (
            "X def d: word, k: imm, fold d -> new Y when k in 0..9, fold d -> new Z when k == 9",
            "always chosen",
        ),
        ("rule again when an operand is in high, the others are in with_high", "repeats another"),
    ]);
    assert_edits_refused(&[
        ("[[mode]]", "[[mode]]\nname = 'first'\nwhen = 'wide'\n[[mode]]", "has the same `when`"),
        (
            "moves = [",
            "moves = [{ class = 'word', modes = 'small', code = 'COPY(dest, source)' },",
            "`word` already has a move form in the mode `small`",
        ),
        ("\"toy.rules\"", "'toy.rules', 'toy.rules'", "`toy.rules` is listed twice"),
    ]);
}

#[test]
fn parts_that_do_not_fit_and_values_that_cannot_move() {
    assert_edits_refused(&[
        ("low = { bytes = 4 }", "low = { bytes = 4, offset = 13 }", "`low` fits no register"),
        ("low = { bytes = 4 }", "low = { bytes = 4, lane = 3 }", "`low` fits no register"),
        ("h*", "with(high_byte, high)", "`high` is defined by itself"),
        ("\"vector\", code", "'float', code", "no move form carries the 16 bytes of `vector`"),
        ("align = 16", "bytes = 8", "no slot form carries the 16 bytes of `vector`"),
        ("\"vector\", code = \"VMOVE", "'pair', code = \"COPY", "no move form for `v0`"),
    ]);
}

#[test]
fn kinds_of_immediate() {
    let overflows = "cannot hold every number that `k` of `X` may be";
    let fold = "Y to: address, k: uimm7\nX def d: long, remat, fold d -> Y";
    assert_rules_refused(&[
        ("X k: simm0", "unknown operand kind `simm0`"),
        ("X k: uimm64", "unknown operand kind `uimm64`"),
        ("imm scale = 1 2\nX k: scael", "did you mean `scale`?"),
        ("imm k = 1..", "this is written like `imm shift"),
        ("imm k = 3..1", "this range is empty"),
        ("imm k = 0..8 by 0", "1 to 4096 numbers"),
        ("imm k = 0..8192 by 2", "1 to 4096 numbers"),
        ("imm k = 1 2 except 0..4", "`k` holds no number"),
        ("imm k = 1\nimm k = 2", "declared twice"),
        ("imm address = 1", "already a kind of operand"),
        ("imm simm8 = 1", "already a kind of operand"),
        ("X m: address, m.ofset: simm8", "did you mean `m.offset`?"),
        ("X m: address, m.base: simm8", "not a plain `imm`"),
        ("X m: address, m.offset: simm8, m.offset: simm9", "not a plain `imm`"),
        ("X m: address, m.offset: block", "unknown kind of immediate"),
        (
            "Y to: address, k: uimm7\nX def d: long, remat, fold d -> Y(slot, 128)",
            "take 128 as `k`",
        ),
        (&format!("{fold}, k: imm"), overflows),
        (&format!("{fold} when k in 0..128, k: uimm8"), overflows),
        ("imm c = 0..2\nX binary(word), k: c, commutes a b -> X(d, b, a, k ^ 1)", overflows),
    ]);
    let guarded = format!("{fold} when k in -9..127, k: uimm8\n{RULES}");
    assert_eq!(mistakes(MANIFEST, &guarded), [""; 0]);
}

#[test]
fn traits_of_calls_flags_and_frames() {
    assert_rules_refused(&[
        ("X def d, remat, calls", "to be `calls`"),
        ("X k: imm\n  call", "did you mean `calls`?"),
        ("X clobbers x0, spoils_flags", "a bank's `flags` among its `clobbers`"),
        ("X terminator, tail_call", "the traits `terminator` and `barrier`"),
        ("X def d: long, never_stored", "the trait `remat` without `loads`"),
        ("X def d: long, k: imm, remat, never_stored", "a def as its only operand"),
        ("X k: imm\n  return_twice", "did you mean `returns_twice`?"),
        ("X k: imm\n  open_exclusive", "did you mean `opens_exclusive`?"),
    ]);
}

#[test]
fn flags_views_and_features() {
    let features = "[policy.features]\nall = 'wider'\n[policy.lists]";
    assert_edits_refused(&[
        ("order = \"vector\"", "order = 'vector'\nflags = 'v0'", "`v0` is allocated"),
        ("constant = \"zero\"", "flags = 'sp'", "`sp` is not in `special`"),
        ("clears = true", "rest = 'boxd'", "did you mean `boxed`?"),
        ("[policy.lists]", features, "unknown feature `wide`"),
    ]);
}

#[test]
fn rules_for_frames_and_text() {
    let llvm = "[llvm]\ntriple = 't'\narchitectures = []\nclang_flags = []\nclang_cpu_flag = ''
                llc_flags = []\ncut = ''\nresume = ''\ncfi_scratch = 'x9'\n[policy]";
    assert_edits_refused(&[("[policy]", llvm, "unknown register `x9`")]);
    for (line, message) in [
        ("frame_scratch = [{ regs = 'x9' }]", "`x9`"),
        ("frame_scratch = [{ regs = 'x0', slots_over = 'wide' }]", "an integer"),
        ("frame_scratch = [{ regs = 'x0', when = 'waves' }]", "a boolean"),
        ("stack_align = 'cpu'", "an integer"),
        ("stack_align = 'sum(waves)'", "a list"),
        ("stack_align = 'smallest(framed)'", "takes 2 argument(s)"),
        ("lost_in_text = [{ when = 'wide' }]", "because"),
        ("lost_in_text = [{ when = 'wide', because = '{wavs}' }]", "did you mean `waves`?"),
    ] {
        assert_edits_refused(&[("[policy]", &format!("[policy]\n{line}"), message)]);
    }
}
