//! How large a function may be. Each limit is checked before the memory behind it is taken.

use core::fmt;

/// A bound on the size of one function, far above that of any real one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Limit {
    /// Its instructions.
    Instructions,
    /// The virtual registers among one instruction's operands, but for the located ones.
    Operands,
    /// The values that one instruction locates.
    Located,
    /// The lanes of all its virtual registers.
    Lanes,
    /// The values that are live into each block, summed; and those that edges may merge, likewise.
    Crossings,
    /// The most values that are live into one block, times the blocks and edges.
    Area,
}

impl Limit {
    /// The greatest number that is allowed.
    pub const fn most(self) -> usize {
        match self {
            Self::Instructions => 1 << 21,
            Self::Operands => 1 << 9,
            Self::Located => 1 << 12,
            Self::Lanes => 1 << 24,
            Self::Crossings => 1 << 26,
            Self::Area => 1 << 30,
        }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let most = self.most();
        match self {
            Self::Instructions => write!(f, "a function has at most {most} instructions"),
            Self::Operands => write!(f, "an instruction has at most {most} virtual operands"),
            Self::Located => write!(f, "an instruction locates at most {most} values"),
            Self::Lanes => write!(f, "a function's virtual registers have at most {most} lanes"),
            Self::Crossings => {
                write!(f, "the live values, summed over the blocks, are at most {most}")
            }
            Self::Area => {
                write!(
                    f,
                    "the most values live at once, times the blocks and edges, is at most {most}"
                )
            }
        }
    }
}
