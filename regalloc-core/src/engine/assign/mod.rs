//! Gives each value in a register a unit, at every point.
//!
//! The colourer walks the hottest trace first and keeps a map from units to values: a tree scan. A
//! value may change units from place to place. Whatever a step needs is arranged by one parallel
//! move ahead of it, and whatever a join disagrees on is left to the moves of its colder edges.
//! Choices are guided by hints, which say what each unit is going to cost a value in later moves.
//!
//! The result names *webs*, the stretches in which a value stays in one unit. A local search then
//! gives webs other units wherever that makes moves vanish.

mod arrangement;
mod choice;
mod colourer;
mod colouring;
mod commit;
mod copies;
mod cost;
mod edges;
mod effort;
mod encodings;
mod entries;
mod hints;
mod homes;
mod located;
mod moves;
mod plain;
mod prices;
mod promises;
mod recolour;
mod register_file;
mod sets;
mod stays;
mod ties;
mod tuples;
mod walk;
mod webs;

pub(crate) use colourer::Colourer;
pub(crate) use colouring::{Action, Colouring};
pub(crate) use effort::Effort;
pub(crate) use moves::{Move, Place, Source};
pub(crate) use ties::Untying;
pub(crate) use webs::Web;
