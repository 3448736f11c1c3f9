//! The improvements that can be switched off, so that the worth of each can be measured.

macro_rules! techniques {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// Something that the allocator does only to get better code. For measurement: the list
        /// follows the engine, and is not part of the stable API.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Technique {
            $($(#[$doc])* $variant,)*
        }

        impl Technique {
            /// Every technique.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name on the command line.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

techniques! {
    /// Computing constants and invariant loads again instead of storing them.
    Constants = "constants",
    /// Reading and writing slots in the instructions that use them.
    Folding = "folding",
}

/// The techniques in use. The default is all of them.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Techniques {
    switched_off: u32,
}

impl Techniques {
    pub fn without(self, technique: Technique) -> Self {
        Self { switched_off: self.switched_off | 1 << technique as u32 }
    }

    #[inline]
    pub fn has(self, technique: Technique) -> bool {
        self.switched_off >> technique as u32 & 1 == 0
    }
}
