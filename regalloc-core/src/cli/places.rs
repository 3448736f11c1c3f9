//! The lines of a description that declare things.

use std::fs;

use crate::tables::Target;

/// What a name may be, in the order of [`Places::lines`](crate::tables::Places::lines).
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Register,
    Index,
    Class,
    Mask,
    Opcode,
}

/// The file and the line that declare `name` as the first of `kinds` that it is, with the line's text
/// if the file is at hand.
pub(super) fn show(target: &Target, kinds: &[Kind], name: &str) -> Option<String> {
    let places = target.llvm.as_ref()?.places;
    let position =
        kinds.iter().find_map(|&kind| names(target).position(|it| it == (kind, name)))?;
    let bytes = places.lines.as_chunks::<4>().0[position];
    let (file, line) = (places.files[usize::from(bytes[0])], u32::from_le_bytes(bytes) >> u8::BITS);
    let source = fs::read_to_string(file).unwrap_or_default();
    let text = source.lines().nth(line as usize - 1).map(|it| format!("\n    | {}", it.trim()));
    Some(format!("  --> {file}:{line}{}", text.unwrap_or_default()))
}

fn names(target: &Target) -> impl Iterator<Item = (Kind, &str)> {
    (target.regs.iter().map(|it| (Kind::Register, it.name)))
        .chain(target.sub_regs.iter().map(|it| (Kind::Index, it.name)))
        .chain(target.classes.iter().map(|it| (Kind::Class, it.name)))
        .chain(target.masks.iter().map(|it| (Kind::Mask, it.name)))
        .chain(target.opcodes.iter().map(|it| (Kind::Opcode, it.name)))
}
