//! Which jump uses which table.
//!
//! A jump need not name its table, so the table is sought among the instructions that compute the
//! jump's operands:
//!
//! ```text
//! %1 = LEA64r $rip, 1, $noreg, %jump-table.0, $noreg
//! %2 = MOVSX64rm32 %1, 4, %0, 0, $noreg
//! %2 = ADD64rr %2, %1
//! JMP64r %2
//! ```
//!
//! Changing an entry redirects every jump that uses the table. So an edge through a table may be
//! split only if the table lists just the jump's successors and no other jump can be using it.

use super::blocks::block_reference;
use super::edges::{branch_targets, indirect_jump};
use super::{Cursor, Reader};
use crate::ir::{BlockId, Function, InstId, Operand, RegOperand, Register, VReg};
use crate::mir::diagnostic::Parsed;
use crate::mir::spelling::JumpTable;
use crate::mir::yaml::Node;
use rustc_hash::{FxHashMap, FxHashSet};

/// How many instructions are searched for one jump, nearest first.
const SEARCH_LIMIT: usize = 16;

impl<'a> Reader<'_, 'a> {
    pub(super) fn read_jump_tables(&mut self, header: Node<'_, 'a>) -> Parsed<'a, ()> {
        let Some(tables) = header.get("jumpTable") else { return Ok(()) };
        for table in tables.list("entries")? {
            let entries = table.list("blocks")?.map(|entry| {
                let label = block_reference(&mut Cursor::new(entry.value()))?;
                Ok((entry.value(), self.labelled(label, entry.value())?))
            });
            let entries = entries.collect::<Result<_, _>>()?;
            let id = table.require("id")?.number()?;
            self.spelling.jump_tables.push(JumpTable { id, entries, owner: None });
        }
        Ok(())
    }

    pub(super) fn mark_jump_table_edges(&mut self) {
        if self.spelling.jump_tables.is_empty() {
            return;
        }
        let users = Users::find(&self.function);
        for table in &mut self.spelling.jump_tables {
            let Some(&[block]) = users.jumps.get(&table.id).map(Vec::as_slice) else { continue };
            let entries: FxHashSet<_> = table.entries.iter().map(|&(_, entry)| entry).collect();
            let named = branch_targets(&self.function, block);
            let successors = &mut self.function.blocks[block].successors;
            let listed = successors.iter().filter(|edge| entries.contains(&edge.block)).count();
            let is_known = |block| entries.contains(&block) || named.contains(&block);
            if listed == entries.len()
                && successors.iter().all(|edge| is_known(edge.block))
                && entries.is_disjoint(&users.untraced_targets)
            {
                table.owner = Some(block);
                for edge in successors {
                    edge.splittable = entries.contains(&edge.block) != named.contains(&edge.block);
                }
            }
        }
    }
}

#[derive(Default)]
struct Users {
    /// For each table, the blocks whose jumps were traced to it.
    jumps: FxHashMap<u32, Vec<BlockId>>,
    /// Where the other indirect jumps lead. They may be using any table that lists these.
    untraced_targets: FxHashSet<BlockId>,
}

impl Users {
    fn find(function: &Function) -> Self {
        let tracer = Tracer::new(function);
        let mut users = Self::default();
        for block in (0..function.blocks.len()).map(BlockId::new) {
            let Some(jump) = indirect_jump(function, block) else { continue };
            if let Some(table) = tracer.table_of(block, jump) {
                users.jumps.entry(table).or_default().push(block);
            } else {
                let successors = function.blocks[block].successors.iter();
                users.untraced_targets.extend(successors.map(|edge| edge.block));
            }
        }
        users
    }
}

#[derive(Clone, Copy)]
enum Defs {
    None,
    One(BlockId, InstId),
    Several,
}

struct Tracer<'f> {
    function: &'f Function,
    /// Indexed by virtual register.
    defs: Vec<Defs>,
}

impl<'f> Tracer<'f> {
    fn new(function: &'f Function) -> Self {
        let mut defs = vec![Defs::None; function.vregs.len()];
        for block in (0..function.blocks.len()).map(BlockId::new) {
            for inst in function.insts_of(block) {
                for vreg in vregs(function, inst, true) {
                    let is_first = matches!(defs[vreg], Defs::None);
                    defs[vreg] = if is_first { Defs::One(block, inst) } else { Defs::Several };
                }
            }
        }
        Self { function, defs }
    }

    /// The table that `jump` depends on, if exactly one is found.
    fn table_of(&self, block: BlockId, jump: InstId) -> Option<u32> {
        let mut table = None;
        let mut queue = vec![(block, jump)];
        for next in 0..SEARCH_LIMIT {
            let Some(&(block, inst)) = queue.get(next) else { break };
            for found in self.function.operands_of(inst).iter().filter_map(|o| self.table_in(o)) {
                if *table.get_or_insert(found) != found {
                    return None;
                }
            }
            for vreg in vregs(self.function, inst, false) {
                let def = self.reaching_def(vreg, block, inst).filter(|def| !queue.contains(def));
                queue.extend(def);
            }
        }
        table
    }

    fn table_in(&self, operand: &Operand) -> Option<u32> {
        let Operand::Symbol(symbol) = *operand else { return None };
        let (_, id) = self.function.symbol(symbol).split_once("%jump-table.")?;
        Cursor::new(id).number().ok()
    }

    /// The only def of `vreg` that can reach `user`, if there is such.
    fn reaching_def(&self, vreg: VReg, block: BlockId, user: InstId) -> Option<(BlockId, InstId)> {
        if let Defs::One(block, inst) = self.defs[vreg] {
            return Some((block, inst));
        }
        let earlier = self.function.blocks[block].insts.range().start..user.index();
        let defines = |&inst: &InstId| vregs(self.function, inst, true).any(|def| def == vreg);
        earlier.map(InstId::new).rfind(defines).map(|inst| (block, inst))
    }
}

/// The virtual registers that an instruction writes, or else those that it reads.
fn vregs(function: &Function, inst: InstId, written: bool) -> impl Iterator<Item = VReg> {
    function.operands_of(inst).iter().filter_map(move |operand| match operand.as_reg()? {
        operand @ RegOperand { reg: Register::Virtual(vreg), .. } => {
            (operand.is_def() == written).then_some(*vreg)
        }
        _ => None,
    })
}
