//! A progress bar on standard error, if that is a terminal.

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use std::sync::Once;
use std::time::Duration;

/// A shorter run shows no bar.
const PATIENCE: Duration = Duration::from_millis(500);

/// It is cleared when dropped.
pub(super) struct Progress {
    bar: ProgressBar,
    appear: Once,
}

impl Progress {
    pub fn new(bytes: usize) -> Self {
        let style = ProgressStyle::with_template("allocating {wide_bar} {percent:>3}%");
        let bar = ProgressBar::with_draw_target(Some(bytes as u64), ProgressDrawTarget::hidden())
            .with_style(style.expect("the template is valid"));
        Self { bar, appear: Once::new() }
    }

    pub fn advance(&self, bytes: usize) {
        if self.bar.elapsed() > PATIENCE {
            self.appear.call_once(|| self.bar.set_draw_target(ProgressDrawTarget::stderr()));
        }
        self.bar.inc(bytes as u64);
    }

    pub fn clear(&self) {
        self.bar.finish_and_clear();
    }
}
