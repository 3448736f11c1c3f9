//! On a big-endian machine, the first bytes of a wider slot are not those of its value.

use std::fs;

use anyhow::{Result, ensure};
use regalloc_harness::{Scratch, llvm};

use crate::draft::Draft;

fn each(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(line).collect()
}

/// With more values than s390x keeps in registers across a call, and fewer than it has.
fn with_stack_map() -> String {
    let loads = each(12, |it| format!("%v{it} = load volatile i32, ptr %p\n"));
    let operands = each(12, |it| format!(", i32 %v{it}"));
    format!(
        "declare void @g()
        define void @f(ptr %p) {{
          {loads} call void @g()
          call void (i64, i32, ...) @llvm.experimental.stackmap(i64 1, i32 0{operands})
          ret void
        }}"
    )
}

/// With more than that, even if two share a register.
fn with_variables() -> String {
    let loads = each(40, |it| format!("int v{it} = x;"));
    let stores = each(40, |it| format!("x = v{it};"));
    format!("extern volatile int x; void g(void); void f(void) {{ {loads} g(); {stores} }}")
}

pub fn locations(scratch: &Scratch) -> Result<()> {
    let draft = Draft::new(scratch, "s390x-linux-gnu", "big")?;
    let plug_in = draft.build(&["--lib", "--features", "plugin"])?.join("libregalloc_big.so");
    let clang = llvm::tool("clang")
        .args(["--target=s390x-linux-gnu", "-O2", "-g", "-w", "-S", "-o", "a.mir"])
        .args(["-mllvm", "-stop-before=prologepilog", "-mllvm", "-regalloc-report"])
        .arg(format!("-fplugin={}", plug_in.display()));
    for (name, source, opcode) in
        [("a.ll", with_stack_map(), "STACKMAP"), ("a.c", with_variables(), "DBG_VALUE")]
    {
        fs::write(scratch.directory.join(name), source)?;
        let said = scratch.run(clang.clone().arg(name))?.stderr;
        ensure!(said.contains("allocated 1 of 1 functions"), "clang said:\n{said}");
        let text = fs::read_to_string(scratch.directory.join("a.mir"))?;
        let mut naming = text.lines().filter(|it| it.contains(opcode)).peekable();
        ensure!(naming.peek().is_some() && text.contains("STG "), "nothing is at stake:\n{text}");
        ensure!(naming.all(|it| !it.contains("%stack")), "{opcode} names a slot:\n{text}");
    }
    Ok(())
}
