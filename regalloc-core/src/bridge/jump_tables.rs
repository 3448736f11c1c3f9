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
//! Nor may it lead to a block whose address is taken, which may check that the jump went there, as
//! speculative load hardening does.

use super::edges::{branch_targets, indirect_jump};
use crate::ir::{BlockId, Function, InstId, Operand, RegOperand, Register, SymbolId, VReg};
use rustc_hash::{FxHashMap, FxHashSet};

/// How many instructions are searched for one jump, nearest first.
const SEARCH_LIMIT: usize = 16;

/// Gives the jump table that a symbol names.
type TableOf<'t> = &'t dyn Fn(&Function, SymbolId) -> Option<u32>;

/// A jump table.
#[derive(Debug)]
pub struct JumpTable {
    id: u32,
    /// The block that each entry names.
    pub entries: Vec<BlockId>,
    /// The block of the only jump that uses it, if that is certain.
    pub(super) owner: Option<BlockId>,
}

impl JumpTable {
    /// The table that operands know by `id`.
    pub fn new(id: u32, entries: Vec<BlockId>) -> Self {
        Self { id, entries, owner: None }
    }
}

pub(super) fn mark_edges(function: &mut Function, tables: &mut [JumpTable], table_of: TableOf) {
    if tables.is_empty() {
        return;
    }
    let users = Users::find(function, table_of);
    let addressed = function.addressed_blocks();
    for table in tables {
        let Some(&[block]) = users.jumps.get(&table.id).map(Vec::as_slice) else { continue };
        let entries: FxHashSet<_> = table.entries.iter().copied().collect();
        let named = branch_targets(function, block);
        let successors = &mut function.blocks[block].successors;
        let listed = successors.iter().filter(|edge| entries.contains(&edge.block)).count();
        let is_known = |block| entries.contains(&block) || named.contains(&block);
        if listed == entries.len()
            && successors.iter().all(|edge| is_known(edge.block))
            && entries.is_disjoint(&users.untraced_targets)
        {
            table.owner = Some(block);
            for edge in successors {
                let is_listed = entries.contains(&edge.block);
                edge.splittable = is_listed != named.contains(&edge.block)
                    && !(is_listed && addressed.contains(&edge.block));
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
    fn find(function: &Function, table_of: TableOf) -> Self {
        let tracer = Tracer::new(function, table_of);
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
    named_table: TableOf<'f>,
    /// Indexed by virtual register.
    defs: Vec<Defs>,
}

impl<'f> Tracer<'f> {
    fn new(function: &'f Function, named_table: TableOf<'f>) -> Self {
        let mut defs = vec![Defs::None; function.vregs.len()];
        for block in (0..function.blocks.len()).map(BlockId::new) {
            for inst in function.insts_of(block) {
                for vreg in vregs(function, inst, true) {
                    let is_first = matches!(defs[vreg], Defs::None);
                    defs[vreg] = if is_first { Defs::One(block, inst) } else { Defs::Several };
                }
            }
        }
        Self { function, named_table, defs }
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
        (self.named_table)(self.function, symbol)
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
