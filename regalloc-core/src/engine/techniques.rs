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
    /// Following addresses through sums and phis, and folding them into their users.
    Addresses = "addresses",
    /// Computing a value again from others that are in registers.
    Derivation = "derivation",
    /// Dropping the zero extensions of what is zero already.
    Extensions = "extensions",
    /// Reading and writing slots in the instructions that use them.
    Folding = "folding",
    /// Keeping values in another bank where their own has no room.
    Overflow = "overflow",
    /// Letting two narrow values share a lane.
    Halves = "halves",
    /// Evicting the lanes of a tuple together, and spilling them by one wide access.
    WholeTuples = "whole-tuples",
    /// Making a copy into part of a tuple where the input has it, and not at the tuple's use.
    Gathering = "gathering",
    /// Revising the odds of branches that were only guessed.
    BranchOdds = "branch-odds",
    /// Spilling around cold calls where that is cheaper than saving one more register.
    SavePricing = "save-pricing",
    /// Drawing values towards the registers that a join has been given.
    JoinHints = "join-hints",
    /// Deciding a loop's header from what its back edges bring.
    LoopEviction = "loop-eviction",
    /// Giving a crowded loop back the values that it turns out to have room for.
    LoopRefilling = "loop-refilling",
    /// Storing a value at the cheapest places, and not just after its def.
    StorePlacement = "store-placement",
    /// Keeping slots and callee-saved registers off the paths that need no frame.
    ShrinkWrapping = "shrink-wrapping",
    /// Keeping values that interfere out of one merge set, where no recolouring follows.
    CarefulMerging = "careful-merging",
    /// Moving a value out of a register that another gains more by.
    OptimisticMoves = "optimistic-moves",
    /// Making the moves of an edge ahead of its branch, and not in a block with a jump.
    Hoisting = "hoisting",
    /// Laying slots out by their accesses.
    SlotOrder = "slot-order",
    /// Improving the colouring with the whole function in view. It includes the next three.
    Recolouring = "recolouring",
    /// Exchanging two uses, so that a tie or a fold suits the other.
    Commuting = "commuting",
    /// Writing a tied instruction in a form without the tie.
    ThreeAddress = "three-address",
    /// Preferring the registers that make an instruction shorter.
    ShortEncodings = "short-encodings",
}

/// The techniques in use. The default is all of them.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Techniques {
    switched_off: u32,
}

/// What a hurried function does without: all that takes time which can be measured.
const LEISURELY: [Technique; 16] = [
    Technique::Addresses,
    Technique::CarefulMerging,
    Technique::Commuting,
    Technique::Derivation,
    Technique::Extensions,
    Technique::Hoisting,
    Technique::JoinHints,
    Technique::LoopEviction,
    Technique::LoopRefilling,
    Technique::OptimisticMoves,
    Technique::Recolouring,
    Technique::SavePricing,
    Technique::ShortEncodings,
    Technique::ShrinkWrapping,
    Technique::SlotOrder,
    Technique::ThreeAddress,
];

impl Techniques {
    pub fn in_a_hurry(self) -> Self {
        LEISURELY.into_iter().fold(self, Self::without)
    }

    pub fn without(self, technique: Technique) -> Self {
        Self { switched_off: self.switched_off | 1 << technique as u32 }
    }

    #[inline]
    pub fn has(self, technique: Technique) -> bool {
        self.switched_off >> technique as u32 & 1 == 0
    }
}
