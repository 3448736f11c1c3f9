//! Webs: the stretches in which a value stays in one unit. They are the nodes of a graph, whose
//! edges say which of them interfere and which have an *affinity*: a move joins them unless they
//! share a unit.

mod graph;
mod live;
mod sections;
mod web;
mod windows;

pub(super) use graph::{AffinityId, Graph};
pub(super) use live::Webs;
pub(super) use sections::Section;
pub(crate) use web::Web;
pub(super) use web::{Colour, Colours, SectionId, WebAffinity, WebInfo, at};
