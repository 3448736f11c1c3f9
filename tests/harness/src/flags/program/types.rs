//! The types of values, and the cells of memory that values come from and go to.

use std::fmt;

/// Displayed as `program.h` names it. Integers are unsigned, so that no arithmetic is undefined.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Type {
    U8,
    U32,
    U64,
    U128,
    F32,
    F64,
    U32x4,
    U64x4,
}

impl Type {
    /// Whether it is an integer that fits one register.
    pub fn is_word(self) -> bool {
        matches!(self, Self::U8 | Self::U32 | Self::U64)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    pub fn is_vector(self) -> bool {
        matches!(self, Self::U32x4 | Self::U64x4)
    }

    fn size(self) -> usize {
        match self {
            Self::U8 => 1,
            Self::U32 | Self::F32 => 4,
            Self::U64 | Self::F64 => 8,
            Self::U128 | Self::U32x4 => 16,
            Self::U64x4 => 32,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// A variable of a function.
#[derive(Clone)]
pub struct Value {
    pub name: String,
    pub ty: Type,
}

impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.name)
    }
}

/// Hands out the members of `program.h`'s `Cells` in turn, so that one result seldom hides another.
#[derive(Default)]
pub struct Cells {
    integer_bytes: usize,
    floats: usize,
}

impl Cells {
    const INTEGER_BYTES: usize = 1024;
    const FLOATS: usize = 64;

    pub fn next(&mut self, ty: Type) -> String {
        let index = if ty.is_float() {
            self.floats += 1;
            self.floats % Self::FLOATS
        } else {
            let start = self.integer_bytes.next_multiple_of(ty.size()) % Self::INTEGER_BYTES;
            self.integer_bytes = start + ty.size();
            start / ty.size()
        };
        format!("p->{ty}s[{index}]")
    }
}
