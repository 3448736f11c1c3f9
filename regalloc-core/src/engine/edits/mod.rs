//! From the colouring to the result: a unit for each lane, and a list of edits in order.
//!
//! Only now is it known which moves are real. Each parallel move is put in sequence, reloads and
//! stores that serve one instruction are folded into it, each edge's code is given a place, and
//! the slots an order.

mod cost;
mod delayed;
mod editor;
mod hoisting;
mod late_folds;
mod list;
mod located;
mod permutation;
mod sequencer;
mod sites;
mod slot_order;
mod wide_slots;

pub(crate) use cost::{Cost, cost};
pub(crate) use editor::Editor;
#[cfg(feature = "cli")]
pub(crate) use list::Spot;
pub(crate) use list::{Edits, Event, Form, Site, SlotPlace, Transfer};
pub(crate) use located::Located;
