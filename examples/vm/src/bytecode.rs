//! Code for a machine whose registers are the *locals* of a frame.

pub type Local = usize;

/// A set of locals is one word.
pub const MAX_LOCALS: usize = 64;

#[derive(Clone, Copy, Debug)]
pub enum Op {
    Number(Local, i64),
    Nil(Local),
    Move(Local, Local),
    Add(Local, [Local; 2]),
    Subtract(Local, [Local; 2]),
    Cons(Local, [Local; 2]),
    /// The car is field 0, and the cdr field 1.
    Field(Local, Local, usize),
    /// The arguments are in consecutive locals.
    Call {
        result: Local,
        callee: usize,
        first: Local,
        count: usize,
    },
    /// Starts a loop. Compiled code can be entered here.
    Loop,
    Jump(usize),
    JumpUnlessLess([Local; 2], usize),
    JumpUnlessPair(Local, usize),
    Return(Local),
}

pub struct Function {
    pub name: String,
    pub params: usize,
    pub locals: usize,
    pub code: Vec<Op>,
}

impl Op {
    pub fn target(self) -> Option<usize> {
        match self {
            Self::Jump(to) | Self::JumpUnlessLess(_, to) | Self::JumpUnlessPair(_, to) => Some(to),
            _ => None,
        }
    }

    /// The locals that it reads, and the one that it writes.
    pub fn effects(self) -> (u64, u64) {
        match self {
            Self::Number(to, _) | Self::Nil(to) => (0, 1 << to),
            Self::Move(to, from) | Self::Field(to, from, _) => (1 << from, 1 << to),
            Self::Add(to, [a, b]) | Self::Subtract(to, [a, b]) | Self::Cons(to, [a, b]) => {
                (1 << a | 1 << b, 1 << to)
            }
            Self::Call { result, first, count, .. } => {
                ((first..first + count).map(|it| 1 << it).sum(), 1 << result)
            }
            Self::Loop | Self::Jump(_) => (0, 0),
            Self::JumpUnlessLess([a, b], _) => (1 << a | 1 << b, 0),
            Self::JumpUnlessPair(from, _) | Self::Return(from) => (1 << from, 0),
        }
    }
}

impl Function {
    /// The locals that are live ahead of each operation.
    pub fn liveness(&self) -> Vec<u64> {
        let (mut live, mut changed) = (vec![0; self.code.len()], true);
        while std::mem::take(&mut changed) {
            for (pc, op) in self.code.iter().enumerate().rev() {
                let next = (!matches!(op, Op::Jump(_) | Op::Return(_))).then_some(pc + 1);
                let after = next.into_iter().chain(op.target()).fold(0, |all, it| all | live[it]);
                let (reads, writes) = op.effects();
                let before = after & !writes | reads;
                changed |= std::mem::replace(&mut live[pc], before) != before;
            }
        }
        live
    }
}

pub fn members(set: u64) -> impl Iterator<Item = Local> {
    (0..MAX_LOCALS).filter(move |local| set >> local & 1 != 0)
}
