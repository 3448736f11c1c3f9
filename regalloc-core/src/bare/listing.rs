//! Allocated code as text, for people.

use core::fmt;

use super::{Allocation, BlockId, Edit, Function, InstId, Location, Place, Point};

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Reg(reg) => reg.fmt(out),
            Self::Stack(offset) => write!(out, "stack+{offset}"),
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::In(location) => location.fmt(out),
            Self::Constant(inst) => write!(out, "constant {}", inst.index()),
        }
    }
}

impl fmt::Display for Edit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Move { from, to, .. } => write!(out, "{to} <- {from}"),
            Self::Repeat { inst, to } => write!(out, "{to} <- {}", Place::Constant(*inst)),
        }
    }
}

impl Allocation {
    /// The code of `function`, whose allocation this is, with a line for each instruction and edit.
    pub fn display(&self, function: &Function) -> impl fmt::Display {
        fmt::from_fn(move |out| {
            let mut blocks = (0..function.blocks.len()).map(BlockId::new);
            let mut edits = self.edits();
            blocks.try_for_each(|block| self.list_block(out, function, block, &mut edits))
        })
    }

    fn list_block(
        &self,
        out: &mut fmt::Formatter<'_>,
        function: &Function,
        block: BlockId,
        edits: &mut &[(Point, Edit)],
    ) -> fmt::Result {
        let mut list_edits = |out: &mut fmt::Formatter<'_>, point: Point| {
            let here = edits.split_off(..edits.iter().take_while(|it| it.0 == point).count());
            here.into_iter().flatten().try_for_each(|(_, edit)| writeln!(out, "       {edit}"))
        };
        writeln!(out, "block {}:", block.index())?;
        for inst in function.blocks[block].insts.range().map(InstId::new) {
            list_edits(out, Point::Before(inst))?;
            self.list_inst(out, function, inst)?;
        }
        for (position, edge) in function.edges_of(block).iter().enumerate() {
            writeln!(out, "  to block {}", edge.to.index())?;
            list_edits(out, Point::Edge(block, position))?;
        }
        Ok(())
    }

    fn list_inst(
        &self,
        out: &mut fmt::Formatter<'_>,
        function: &Function,
        inst: InstId,
    ) -> fmt::Result {
        let Some(locations) = self.locations(inst) else { return Ok(()) };
        write!(out, "{:5}:", inst.index())?;
        for (operand, location) in function.operands_of(inst).iter().zip(locations) {
            let verb = if operand.is_def { "write" } else { "read" };
            write!(out, " {verb} v{} in {location};", operand.vreg.index())?;
        }
        let located = &function.located[function.located_by(inst)];
        for (it, place) in located.iter().zip(self.located(inst)) {
            let verb = if it.is_root { "root" } else { "locate" };
            write!(out, " {verb} v{} in {place};", it.vreg.index())?;
        }
        writeln!(out)
    }
}
