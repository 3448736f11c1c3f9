//! What the text of a symbol says about it.

/// Whether LLVM reads an offset beside this symbol as that many bytes further on. With target
/// flags, which come first in the text, it may stand for an entry of a table or a part of itself.
pub(super) fn takes_offset(text: &str) -> bool {
    ["@", "&", "%stack.", "%fixed-stack.", "%const."].iter().any(|prefix| text.starts_with(prefix))
}

/// The number of the object in `%stack.N` or `%stack.N.name`.
pub(super) fn stack_object(text: &str) -> Option<u32> {
    text.strip_prefix("%stack.")?.split('.').next()?.parse().ok()
}

/// Splits `@g + 4` into `@g` and 4. A name with blanks in it ends in a quote.
pub(super) fn split_offset(text: &str) -> (&str, i128) {
    let head = text.trim_end_matches(|c: char| c.is_ascii_digit());
    let offset = text[head.len()..].parse::<u64>().map(i128::from);
    match (head.trim_end().strip_suffix('+'), head.trim_end().strip_suffix(" -"), offset) {
        (Some(name), _, Ok(offset)) => (name.trim_end(), offset),
        (_, Some(name), Ok(offset)) => (name.trim_end(), -offset),
        _ => (text, 0),
    }
}
