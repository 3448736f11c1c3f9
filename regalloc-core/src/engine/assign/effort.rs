//! The choices that trade the colourer's time for fewer moves.

#[derive(Clone, Copy, Debug)]
pub(crate) struct Effort {
    /// Single values get homes too, as tuples do. Otherwise they find their units as they come.
    pub plans_everything: bool,
    /// The webs are recorded, and the local search follows.
    pub recolours: bool,
}
