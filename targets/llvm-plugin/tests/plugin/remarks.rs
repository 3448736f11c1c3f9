//! `-Rpass-missed=regalloc` reports what we add to each loop.

use std::fs;

use anyhow::{Context, Result, ensure};
use regalloc_harness::{Case, Scratch, llvm};

use crate::rig::{Rig, platforms};

/// Only the loop of line 7 has more values than any machine keeps across a call.
const SOURCE: &str = "long g(long);
#define EACH(f) f(0) f(1) f(2) f(3) f(4) f(5) f(6) f(7) f(8) f(9) f(10) f(11) f(12) f(13) f(14) f(15)
#define LOAD(n) long v##n = p[n];
#define STEP(n) v##n = g(v##n);
#define SAVE(n) p[n] = v##n;
void crowded(long *p, long n) { EACH(LOAD)
  while (n--) { EACH(STEP) }
  EACH(SAVE) }
void roomy(volatile long *p) {
  while (*p) {} }
";

pub fn cases() -> Vec<Case> {
    vec![Case::new("remarks::count_what_the_assembly_has", counts)]
}

fn counts(scratch: &Scratch) -> Result<()> {
    fs::write(scratch.directory.join("loops.c"), SOURCE)?;
    for platform in platforms() {
        let build = llvm::tool("clang").args([&platform.clang_flag(), "-O2", "-S", "loops.c"]);
        // Later passes would pair spills, and add the saves of the prologue.
        let build = build.args(["-Rpass-missed=regalloc", "-mllvm", "-stop-before=prologepilog"]);
        let said = scratch.run(scratch.in_clang(build))?.stderr;
        let remarks = Vec::from_iter(said.lines().filter(|it| it.contains("remark:")));
        let [inner, whole] = remarks[..] else { anyhow::bail!("{platform}: {said}") };
        ensure!(inner.starts_with("loops.c:7:") && inner.contains("generated in loop"), "{said}");
        ensure!(
            whole.starts_with("loops.c:6:") && whole.contains("generated in function"),
            "{said}"
        );

        let mir = scratch.read("loops.s")?;
        for (kind, access) in [(" spills ", " into %stack."), (" reloads ", " from %stack.")] {
            let [inner, whole] = [inner, whole].map(|remark| count_before(remark, kind));
            let (inner, whole, all) = (inner?, whole?, mir.matches(access).count());
            ensure!(
                0 < inner && inner < whole && whole == all,
                "{platform} has {all}{kind}: {said}"
            );
        }
    }
    Ok(())
}

fn count_before(remark: &str, kind: &str) -> Result<usize> {
    let before = remark.split_once(kind).with_context(|| format!("no{kind}in {remark}"))?.0;
    Ok(before.rsplit(' ').next().unwrap_or_default().parse()?)
}
