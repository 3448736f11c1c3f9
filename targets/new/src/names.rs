//! Lists of names, as people write them.

/// No line of a draft is longer, unless one name is.
const WIDTH: usize = 118;

/// What precedes a name's first number, the number, and what follows.
fn split(name: &str) -> (&str, Option<usize>, &str) {
    let is_digit = |it: char| it.is_ascii_digit();
    let Some(start) = name.find(is_digit) else { return (name, None, "") };
    let end = name[start..].find(|it| !is_digit(it)).map_or(name.len(), |it| start + it);
    // A range cannot spell a leading zero.
    let number =
        name[start..end].parse().ok().filter(|it: &usize| it.to_string().len() == end - start);
    (&name[..start], number, &name[end..])
}

/// Whether LLVM has made a class up, for a register that has several constraints.
pub fn is_inferred(class: &str) -> bool {
    class.contains("_with_") || class.contains("_and_")
}

/// Sorts `r9` ahead of `r10`.
pub fn natural(name: &str) -> (&str, Option<usize>, &str, &str) {
    let (stem, number, rest) = split(name);
    (stem, number, rest, name)
}

/// Writes `r0 r1 r2` as `r[0-2]`.
pub fn ranges<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let follows = |a: &&str, b: &&str| match (split(a), split(b)) {
        ((stem, Some(number), rest), next) => next == (stem, Some(number + 1), rest),
        _ => false,
    };
    let write = |run: &[&str]| match (split(run[0]), run.len()) {
        ((stem, Some(first), rest), 3..) => {
            vec![format!("{stem}[{first}-{}]{rest}", first + run.len() - 1)]
        }
        _ => run.iter().map(ToString::to_string).collect(),
    };
    Vec::from_iter(names).chunk_by(follows).flat_map(write).collect()
}

/// The words on as few lines as they fit, each behind `indent`.
pub fn wrap(words: &[impl AsRef<str>], indent: &str) -> String {
    let mut lines = Vec::<String>::new();
    for word in words.iter().map(AsRef::as_ref) {
        match lines.last_mut().filter(|line| line.len() + word.len() < WIDTH) {
            Some(line) => *line += &format!(" {word}"),
            None => lines.push(format!("{indent}{word}")),
        }
    }
    lines.join("\n")
}

/// A list as a string of TOML.
pub fn quoted<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let words = ranges(names);
    match words.join(" ") {
        line if line.len() < WIDTH - 30 => format!("\"{line}\""),
        _ => format!("\"\"\"\n{}\"\"\"", wrap(&words, "  ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_runs_of_three_or_more_become_ranges() {
        let names = "r8d r9d r10d r12d r13d sp f00 f01 f02 d0_d1 d1_d2 d2_d3".split(' ');
        assert_eq!(ranges(names).join(" "), "r[8-10]d r12d r13d sp f00 f01 f02 d0_d1 d1_d2 d2_d3");
    }
}
