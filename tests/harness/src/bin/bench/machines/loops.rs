//! The lengths of vector loops, read from the comments of the final assembly.

use std::collections::BTreeMap;

use regalloc_harness::Pair;

/// The innermost loops that both sides have, by their function and their first block's name in the IR.
/// Unless `are_all_vectors`, only those that LLVM's vectoriser made.
pub fn lengths(assembly: Pair<&str>, are_all_vectors: bool) -> Vec<(String, Pair<usize>)> {
    let Pair { ours, greedy } = assembly.map(|it| innermost(it));
    let both = |(name, ours)| {
        let greedy = *greedy.get(&name)?;
        Some((name, Pair { ours, greedy }))
    };
    let is_vector = |name: &str| are_all_vectors || name.contains("vector.body");
    ours.into_iter().filter(|(name, _)| is_vector(name)).filter_map(both).collect()
}

fn innermost(assembly: &str) -> BTreeMap<String, usize> {
    // Both are by the label of a loop's header.
    let (mut names, mut lengths) = (BTreeMap::new(), BTreeMap::<_, usize>::new());
    // The loop of each label, and the target of each jump in a loop.
    let (mut loops, mut jumps) = (BTreeMap::new(), Vec::new());
    let (mut function, mut label, mut origin, mut header) = ("", "", "", None);
    for line in assembly.lines() {
        if let Some((_, name)) = line.split_once("-- Begin function ") {
            (function, header) = (name, None);
        } else if let Some(statement) = line.strip_prefix('\t') {
            let Some(header) = header else { continue };
            *lengths.entry(header).or_default() +=
                usize::from(statement.starts_with(char::is_alphabetic));
            jumps.extend(target_of_jump(line).map(|target| (header, target)));
            loops.insert(label, header);
        } else if let Some((start, comment)) =
            line.split_once(':').filter(|it| starts_a_block(it.0))
        {
            label = start.find("BB").map_or("", |at| &start[at..]);
            (origin, header) = (comment.split_once(" %").map_or("", |it| it.1), None);
        }
        if line.contains("This Inner Loop Header") {
            names.insert(label, format!("{function} {origin}"));
            header = Some(label);
        } else if let Some((_, rest)) = line.split_once("in Loop: Header=") {
            header = rest.split(' ').next();
        }
    }
    // A jump that leaves its loop is no part of a turn.
    for (header, _) in jumps.iter().filter(|(header, target)| loops.get(target) != Some(header)) {
        lengths.entry(header).and_modify(|length| *length -= 1);
    }
    names.into_iter().filter_map(|(label, name)| Some((name, *lengths.get(label)?))).collect()
}

fn target_of_jump(line: &str) -> Option<&str> {
    let mut words = line.split_whitespace();
    let target = words.next().filter(|it| ["b", "j", "jmp"].contains(it)).and(words.next())?;
    Some(&target[target.find("BB")?..])
}

/// `.LBB3_4`, or the comment `# %bb.5` for a block that nothing jumps to.
fn starts_a_block(label: &str) -> bool {
    label.trim_start_matches('.').starts_with("LBB") || label.contains(" %bb.")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loop_has_the_instructions_of_all_its_blocks() {
        let assembly = "\t.globl f # -- Begin function f
.LBB0_1: # %outer
 # =>This Loop Header: Depth=1
\tnop
.LBB0_2: # %vector.body
 # => This Inner Loop Header: Depth=2
\tadd
\t.p2align 4
# %bb.3:
 # in Loop: Header=BB0_2 Depth=2
\tj .LBB0_2
\tj .LBB0_1
# %bb.4: # %latch
 # in Loop: Header=BB0_1 Depth=1
\tjump
";
        assert_eq!(Vec::from_iter(innermost(assembly)), [("f vector.body".to_owned(), 2)]);
    }
}
