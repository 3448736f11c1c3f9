//! Instructions whose encoding can name only some registers of a bank.

use super::context::Context;
use crate::expand::{Clause, Declaration};
use crate::model::Opcode;
use crate::names::Names;

/// Narrows the operands of a declared instruction, and of the memory forms that it declares.
pub fn narrow(
    declaration: &Declaration,
    opcodes: &mut Names<Opcode>,
    context: Context,
    known: &mut Narrowings,
) {
    let Context { registers, errors, .. } = context;
    let within = declaration.single("`within` clause", errors, |clause| match clause {
        Clause::Within(class) => Some(class),
        _ => None,
    });
    let Some((_, name)) = within else { return };
    let Some(limit) = registers.classes.find(name, errors) else { return };
    let memory_forms = declaration.clauses.iter().filter_map(|(_, clause)| match clause {
        Clause::Fold(fold) if fold.declares => Some(&fold.opcode),
        _ => None,
    });
    for opcode in [&declaration.name].into_iter().chain(memory_forms) {
        let Some(index) = opcodes.position(&opcode.text) else { continue };
        for class in opcodes[index].operands.iter_mut().flat_map(|it| &mut it.classes) {
            let found =
                *known.entry((*class, limit)).or_insert_with(|| common(*class, limit, context));
            let Some(found) = found else {
                let class = registers.classes.name(*class);
                let message = format!("no class has just what `{name}` leaves of `{class}`");
                return errors.report(name.span, message, "declare one in `[classes]`");
            };
            *class = found;
        }
    }
}

/// What each limit has made of each class.
pub type Narrowings = std::collections::HashMap<(usize, usize), Option<usize>>;

/// The class that has the members of `class` which are in `limit`, or in a bank that it lacks.
fn common(class: usize, limit: usize, Context { registers, .. }: Context) -> Option<usize> {
    let (wide, limit) = (&registers.classes[class], &registers.classes[limit].regs);
    let bank = |reg: usize| registers.regs[reg].bank;
    let stays = |reg: &usize| limit.contains(reg) || limit.iter().all(|&it| bank(it) != bank(*reg));
    let members = Vec::from_iter(wide.regs.iter().copied().filter(stays));
    if members.len() == wide.regs.len() {
        return Some(class);
    }
    registers.classes.values().position(|it| {
        (it.bytes, it.regs.len()) == (wide.bytes, members.len())
            && members.iter().all(|reg| it.regs.contains(reg))
    })
}
