//! What a line of llc's assembly does for the allocator, on any of the CPUs.
//!
//! llc's comments mark each access to a spill slot, whoever made the slot, and its directives for
//! the unwinder tell which of those save and restore registers.

/// The overhead that an instruction is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Spill,
    Reload,
    /// A computation with an operand in a spill slot.
    Folded,
    Move,
    Save,
    /// Any other access by way of the stack pointer.
    Local,
}

/// How many lines a directive may be behind the save or restore that it describes.
const DIRECTIVE_DISTANCE: usize = 64;

/// A line's code, and its comment. AArch64's immediates start with the others' comment sign.
pub fn split(line: &str) -> (&str, &str) {
    line.split_once("// ").or_else(|| line.split_once("# ")).unwrap_or((line, ""))
}

/// The role of each line.
pub fn of(lines: &[&str], has_run: impl Fn(usize) -> bool) -> Vec<Option<Role>> {
    let mut roles = Vec::with_capacity(lines.len());
    for (number, line) in lines.iter().enumerate() {
        roles.push(has_run(number).then(|| of_instruction(line)).flatten());
        if let Some((role, register)) = described_save(line) {
            let is_it = |&it: &usize| roles[it] == Some(role) && names(lines[it], register);
            let found = (0..number).rev().take(DIRECTIVE_DISTANCE).find(is_it);
            found.into_iter().for_each(|it| roles[it] = Some(Role::Save));
        }
    }
    roles
}

fn of_instruction(line: &str) -> Option<Role> {
    let (code, comment) = split(line);
    let (mnemonic, operands) = code.trim().split_once('\t').unwrap_or((code.trim(), ""));
    let is_x86 = operands.contains('%') && !operands.contains("%pcrel");
    // llc says "Folded" of an immediate stored or a value extended, too. Those are still whole
    // instructions spent on a slot.
    let only_transfers = !is_x86 || mnemonic.contains("mov") && !mnemonic.starts_with("cmov");
    let names_stack = ["(%rsp", "[sp", "(sp)"].iter().any(|it| operands.contains(it));
    Some(match (comment.contains("Spill"), comment.contains("Reload")) {
        (true, _) if only_transfers => Role::Spill,
        (_, true) if only_transfers => Role::Reload,
        (true, _) | (_, true) => Role::Folded,
        _ if matches!(mnemonic, "pushq" | "popq") => Role::Save,
        _ if is_copy(mnemonic) && operands.split(", ").all(is_register) => Role::Move,
        _ if names_stack && !mnemonic.starts_with("lea") => Role::Local,
        _ => return None,
    })
}

fn is_copy(mnemonic: &str) -> bool {
    const PREFIXES: [&str; 4] = ["movap", "movdqa", "kmov", "xchg"];
    const NAMES: [&str; 9] =
        ["movb", "movw", "movl", "movq", "mov", "fmov", "mv", "fmv.s", "fmv.d"];
    let bare = mnemonic.strip_prefix('v').unwrap_or(mnemonic);
    NAMES.contains(&bare) || PREFIXES.iter().any(|prefix| bare.starts_with(prefix))
}

/// One that can hold a value, and so not one that is always zero.
fn is_register(operand: &str) -> bool {
    let name = operand.trim_start_matches('%');
    name.chars().all(|it| it.is_ascii_alphanumeric() || it == '.') && !name.ends_with("zr")
}

/// The register that a directive says is saved or restored, and what that looks like in the code.
fn described_save(line: &str) -> Option<(Role, &str)> {
    let (directive, rest) = line.strip_prefix("\t.cfi_")?.split_once(' ')?;
    let role = match directive {
        "offset" => Role::Spill,
        "restore" => Role::Reload,
        _ => return None,
    };
    Some((role, rest.split(',').next()?))
}

/// AArch64's directives name the narrowest part of a register.
fn names(line: &str, register: &str) -> bool {
    let whole = register.replace('w', "x").replace('b', "d");
    line.split(['\t', ',', ' ']).any(|word| word == whole)
}

#[cfg(test)]
mod tests {
    use super::Role::*;
    use super::*;

    #[test]
    fn saves_are_told_from_spills_by_their_directives() {
        let lines = [
            ("\tstp\tx20, x19, [sp, #16]   // 16-byte Folded Spill", Some(Save)),
            ("\t.cfi_offset w19, -8", None),
            ("\tstr\tx19, [sp, #8]   // 8-byte Spill", Some(Spill)),
            ("\tmov\tx0, x19", Some(Move)),
            ("\tmov\tx0, xzr", None),
            ("\tmov\tw0, #1   // =0x1", None),
            ("\tld\ts0, 0(sp)   # 8-byte Folded Reload", Some(Reload)),
            ("\tld\ta0, 24(sp)", Some(Local)),
            ("\tld\ts0, 8(sp)   # 8-byte Folded Reload", Some(Save)),
            ("\t.cfi_restore s0", None),
        ];
        assert_eq!(of(&lines.map(|it| it.0), |_| true), lines.map(|it| it.1));
    }
}
