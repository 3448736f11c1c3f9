//! Slips that compile, and would make wrong programs.

use std::fs;

use anyhow::{Context, Result, ensure};
use regalloc_harness::{Case, Scratch, Tool};

use crate::draft::Draft;

const ADDRESS: &str = "use a: gr32?, k: any, use a2: gr32_nosp?, k2: any, use a3: segment_reg?";
const NARROW_FOLD: &str =
    "use a: gr32, k: imm, clobbers eflags, fold a -> CMP8mi(slot, 1, noreg, 0, noreg, k)";

pub fn cases() -> [Case; 2] {
    [
        Case::new("slips::lint_shows_each_at_its_line", lint),
        Case::new("slips::selftest_finds_a_wrong_fold", selftest),
    ]
}

/// Takes an opcode out of its family, and declares it anew on a last line. Returns where that is.
fn redeclare(draft: &Draft, file: &str, opcode: &str, clauses: &str) -> Result<String> {
    let file = format!("src/{file}.rules");
    let text = fs::read_to_string(draft.path(&file))?;
    let renamed = text.replace(&format!(" {opcode} "), " ").replace(&format!(" {opcode}\n"), "\n");
    ensure!(renamed != text, "no family has {opcode}");
    fs::write(draft.path(&file), format!("{renamed}{opcode} {clauses}\n"))?;
    Ok(format!("--> {file}:{}\n    | {opcode} {clauses}", renamed.lines().count() + 1))
}

/// What a command that must fail prints.
fn complaint(scratch: &Scratch, command: Tool) -> Result<String> {
    let script = r#""$@" 2>&1; test $? = 1"#;
    Ok(scratch.run(command.under(Tool::new("sh").args(["-c", script, "sh"])))?.stdout)
}

fn lint(scratch: &Scratch) -> Result<()> {
    let draft = Draft::new(scratch, "i686-linux-gnu", "linted")?;
    let load = format!("def d: gr32, {ADDRESS}, remat");
    let slips = [
        ("memory", "MOV32rm", &*load, "MOV32rm: loads is false here, but true in LLVM"),
        (
            "compute",
            "CMP32ri",
            NARROW_FOLD,
            "CMP32ri a -> CMP8mi: the width is 4 here, but 1 in LLVM",
        ),
        (
            "compute",
            "NEG32r",
            "def d: gr32, use a: gr32, clobbers eflags",
            "NEG32r a: the tie is None here",
        ),
        (
            "compute",
            "INC32r",
            "def d: gr32, use a: gr32 = d",
            r#"INC32r: clobbers: [] only here, ["eflags"] only"#,
        ),
        ("compute", "MOVZX32rr16", "def d: gr32, use a: gr32", "MOVZX32rr16 a: class:"),
    ];
    let mut expected = Vec::new();
    for (file, opcode, clauses, difference) in slips {
        expected.push((difference, redeclare(&draft, file, opcode, clauses)?));
    }
    draft.edit("src/target.toml", "csr_32ehret = \"", "csr_32ehret = \"ecx ")?;
    expected.push((
        r#"csr_32ehret: preserved: ["ch", "cl", "cx", "ecx"] only here"#,
        "--> src/target.toml:".into(),
    ));

    let said = complaint(scratch, draft.command()?.arg("lint"))?;
    for (difference, place) in expected {
        let paragraph = said.split("\n\n").find(|it| it.starts_with(difference));
        let paragraph = paragraph.with_context(|| format!("`{difference}` is not in:\n{said}"))?;
        ensure!(paragraph.contains(&place), "`{place}` is not in:\n{paragraph}");
    }
    Ok(())
}

fn selftest(scratch: &Scratch) -> Result<()> {
    let draft = Draft::new(scratch, "i686-linux-gnu", "tested")?;
    let clauses = "def d: gr32, use a: gr32 = d, use b: gr32, clobbers eflags, fold b -> SUB32rm(d, a, slot, 1, noreg, 0, noreg)";
    let place = redeclare(&draft, "compute", "ADD32rr", clauses)?;
    let said = complaint(
        scratch,
        draft.command()?.args(["selftest", "--functions", "5", "--run", "qemu-i386"]),
    )?;
    ensure!(said.contains("where stock clang's build prints"), "it said:\n{said}");
    ensure!(said.contains(place.lines().next().unwrap_or_default()), "it said:\n{said}");
    Ok(())
}
