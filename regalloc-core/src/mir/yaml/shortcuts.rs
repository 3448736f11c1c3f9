//! Quick ways through the two things that make up nearly all of a document that llc printed: the
//! list of registers and the body. Text in any other style is left to the parser.

use super::{Entry, Kind};

/// The indentation of llc's bodies.
pub(super) const MARGIN: usize = 2;

/// Adds the entries of an item that declares a register with a class and nothing else, if `text`
/// begins with one, and returns its length. The keys whose values are empty get no entries.
#[inline]
pub(super) fn register<'a>(text: &'a str, entries: &mut Vec<Entry<'a>>) -> Option<usize> {
    let (id, rest) = word(text.strip_prefix("- { id: ")?)?;
    let (class, rest) = word(rest.strip_prefix(", class: ")?)?;
    let rest = rest.strip_prefix(", preferred-register: '', flags: [  ] }")?;
    let item = &text[..text.len() - rest.len()];
    let scalar = |key, text| Entry { key, text, kind: Kind::Scalar, descendants: 0 };
    entries.extend([
        Entry { key: &item[..1], text: &item["- ".len()..], kind: Kind::Map, descendants: 2 },
        scalar(&item["- { ".len()..][.."id".len()], id),
        scalar(&item["- { id: , ".len() + id.len()..][.."class".len()], class),
    ]);
    Some(item.len())
}

#[inline]
fn word(text: &str) -> Option<(&str, &str)> {
    let length = text.bytes().position(|byte| !byte.is_ascii_alphanumeric() && byte != b'_')?;
    Some(text.split_at(length))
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
    use crate::mir::yaml::{Document, Node};

    #[test]
    fn a_register_reads_the_same_in_any_style() {
        for blank in ["", " "] {
            let item =
                format!("{{ id: {blank}17, class: a_1, preferred-register: '', flags: [  ] }}");
            let text = format!("registers:\n  - {item}\n  - 5\n");
            let document = Document::parse(&text).unwrap();
            let items: Vec<_> = document.root().list("registers").unwrap().collect();
            assert_eq!(items.iter().map(|it| it.text()).collect::<Vec<_>>(), [&item, "5"]);
            assert_eq!(items[0].key(), "-");
            let fields = ["id", "class"].map(|key| items[0].get(key).map(Node::value));
            assert_eq!(fields, [Some("17"), Some("a_1")]);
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
