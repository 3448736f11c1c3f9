//! The transfer rules: what each kind of instruction does to names and places, block by block.

mod block;
mod dropped;
mod inserted;
mod kept;
mod repeats;
mod state;
pub(crate) mod whole_wave;

pub(crate) use block::Walk;
pub(crate) use state::State;
