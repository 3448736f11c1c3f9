//! What the walks of one function's blocks share.

use super::whole_wave::Residents;
use crate::check::error::Checked;
use crate::check::model::recipes::Recipes;
use crate::check::model::subject::Subject;
use crate::check::prove::contents::Contents;
use crate::check::prove::demands::Demands;
use crate::check::rules::{bounds, cfg, parking};
use crate::ir::BlockId;
use crate::prelude::*;

/// What is known of the function in hand.
#[derive(Default)]
pub(crate) struct State {
    pub recipes: Recipes,
    pub residents: Residents,
    pub contents: Contents,
    pub demands: Demands,
}

impl State {
    /// Applies the rules that a walk relies on, and returns the blocks that can be reached.
    pub fn reset(&mut self, subject: &Subject, spare_names: usize) -> Checked<Vec<BlockId>> {
        bounds::check(subject)?;
        let blocks = cfg::check(subject)?;
        let waterfalls = parking::check(subject, &blocks)?;
        self.residents = Residents::find(subject, &blocks)?;
        self.recipes.reset(subject, &blocks);
        self.contents.reset(subject, spare_names);
        self.demands.reset(subject, &waterfalls);
        Ok(blocks)
    }
}
