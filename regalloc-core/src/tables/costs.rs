//! What the code that the allocator adds costs on a machine.

use super::Guard;

/// The prices by which the allocator chooses. They never decide whether code is right.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Costs {
    /// In any unit of time.
    pub time: Prices,
    /// In bytes of code.
    pub bytes: Prices,
    /// A later pass makes one instruction of two accesses to neighbouring slots, and of two saves.
    pub pairs: bool,
}

/// The price of each kind of added code. A swap costs as many moves as its [form](super::Form) says.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Prices {
    /// From register to register.
    pub moving: f32,
    /// The jump at the end of a block that is put on an edge.
    pub jump: f32,
    /// A store to a slot.
    pub spill: f32,
    /// A load from a slot.
    pub reload: f32,
    /// A constant or an address that is made again.
    pub constant: f32,
    /// A load from memory that never changes, made again.
    pub load: f32,
    /// The save of a callee-saved register, together with its restore.
    pub save: f32,
    /// Making room for slots, in a function whose saves would need no instruction for that.
    pub frame: f32,
    /// What an instruction costs more if its registers rule out its short encoding. Only its bytes count.
    pub long: f32,
}

/// An instruction has a shorter encoding if all of this holds.
#[derive(Clone, Copy, Debug)]
pub struct Shorter {
    /// Its result has the register of one of the uses at these positions, if there are any.
    pub reused: [Option<u8>; 3],
    /// Its registers are [compact](super::Bank::compact), if this is set.
    pub compact: bool,
    /// The instances that it holds for.
    pub when: Option<Guard>,
    /// What a result saves in the register of a use.
    pub saves: Saving,
}

/// By how much an encoding is [`Shorter`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Saving {
    /// By [`Prices::long`].
    Usual,
    /// By so many bytes.
    Bytes(u8),
    /// By a move: the machine has only the tied form, and a later pass copies a use for it.
    Move,
}

impl Costs {
    /// Those of a description that states none.
    pub const USUAL: Self = Self {
        time: Prices {
            moving: 1.0,
            jump: 1.0,
            spill: 1.0,
            reload: 1.0,
            constant: 0.4,
            load: 1.0,
            save: 2.0,
            frame: 0.0,
            long: 0.0,
        },
        bytes: Prices {
            moving: 4.0,
            jump: 4.0,
            spill: 4.0,
            reload: 4.0,
            constant: 4.0,
            load: 4.0,
            save: 8.0,
            frame: 0.0,
            long: 1.0,
        },
        pairs: false,
    };
}
