//! Quick ways through the two things that make up nearly all of a document that llc printed: the
//! list of registers and the body. Text in any other style is left to the parser.

/// The indentation of llc's lists and bodies.
pub(super) const MARGIN: usize = 2;

/// An item of `registers` that gives a class and nothing else.
pub(in crate::mir) struct PlainRegister<'a> {
    pub id: &'a str,
    pub class: &'a str,
}

/// Takes the plain registers that `text` begins with, each on a line of its own at llc's margin.
/// Returns their length, without the last line's end.
pub(super) fn registers<'a>(text: &'a str, found: &mut Vec<PlainRegister<'a>>) -> usize {
    let (mut next, mut rest) = (Some(text), text);
    while let Some((register, after)) = next.and_then(register) {
        found.push(register);
        (next, rest) = (after.strip_prefix("\n  "), after);
    }
    text.len() - rest.len()
}

#[inline]
fn register(text: &str) -> Option<(PlainRegister<'_>, &str)> {
    let (id, rest) = run(text.strip_prefix("- { id: ")?, |byte| byte.is_ascii_digit());
    // Letters, digits and `_` lie in this range. So do a few signs, but then no class is found.
    let (class, rest) = run(rest.strip_prefix(", class: ")?, |byte| (b'0'..=b'z').contains(&byte));
    let rest = rest.strip_prefix(", preferred-register: '', flags: [  ] }")?;
    Some((PlainRegister { id, class }, rest))
}

#[inline]
fn run(text: &str, wanted: impl Fn(u8) -> bool) -> (&str, &str) {
    let mut length = 0;
    while text.as_bytes().get(length).copied().is_some_and(&wanted) {
        length += 1;
    }
    text.split_at(length)
}

/// Goes on from the line that starts at `start`, and has some text, through lines that are indented
/// by [`MARGIN`] or more. Returns a place on one that has some text too: the last, or nearly.
pub(super) fn skip_indented(text: &str, start: usize) -> usize {
    const CHUNK: usize = 64;
    let mut at = start;
    // With a fixed length and no early exit, this becomes vector instructions.
    while let Some(bytes) = text.as_bytes()[at..].first_chunk::<{ CHUNK + MARGIN }>() {
        let ends = |at: usize| {
            (bytes[at] == b'\n') & ((bytes[at + 1] != b' ') | (bytes[at + MARGIN] != b' '))
        };
        if (0..CHUNK).fold(0, |found, at| found | u8::from(ends(at))) != 0 {
            break;
        }
        at += CHUNK;
    }
    start + text.as_bytes()[start..at].trim_ascii_end().len()
}

#[cfg(test)]
mod tests {
    use crate::mir::yaml::Document;

    #[test]
    fn plain_registers_are_set_apart_from_the_others() {
        let item = |id, hint| {
            format!("  - {{ id: {id}, class: a_1, preferred-register: '{hint}', flags: [  ] }}")
        };
        let items = [item(0, ""), item(1, ""), item(2, "$r"), item(30, "")].join("\n");
        let text = format!("registers:\n{items}\nother:\n{items}\n");
        let document = Document::parse(&text).unwrap();
        let plain: Vec<_> = document.plain_registers.iter().map(|it| (it.id, it.class)).collect();
        assert_eq!(plain, [("0", "a_1"), ("1", "a_1"), ("30", "a_1")]);
        for (key, count) in [("registers", 1), ("other", 4)] {
            assert_eq!(document.root().list(key).unwrap().count(), count);
            assert_eq!(document.root().get(key).unwrap().text(), items.trim_start());
        }
    }

    #[test]
    fn a_literal_ends_with_its_last_line_of_text_wherever_that_falls() {
        for length in 1..200 {
            for after in ["", "\n", "\n # c\n", "\nnext: |\n  y", "\n\n...\n"] {
                let literal =
                    format!("\n  a\n  \n    {} ", "é".repeat(length / 2) + &"x"[..length % 2]);
                let text = format!("body: |{literal}{}{after}", "\n   ".repeat(length % 40));
                let text = text + &"\n".repeat(length % 3 * 50);
                let document = Document::parse(&text).unwrap();
                assert_eq!(document.root().get("body").unwrap().text(), literal);
            }
        }
    }
}
