//! Summaries of ratios.

/// With fewer samples, even the extremes do not enclose the median with 95% confidence.
pub const FEWEST_SAMPLES: u32 = 6;
/// With many more, the chance of each outcome is too small for an `f64`.
pub const MOST_SAMPLES: u32 = 1000;

/// The median of some samples, and a 95% confidence interval that holds for any distribution.
#[derive(Debug, PartialEq)]
pub struct Median {
    /// The median.
    pub value: f64,
    /// The lower end of the interval.
    pub low: f64,
    /// Its upper end.
    pub high: f64,
}

impl Median {
    /// There must be a sample.
    pub fn of(samples: impl Iterator<Item = f64>) -> Self {
        let mut sorted: Vec<_> = samples.collect();
        sorted.sort_by(f64::total_cmp);
        let (last, outside) = (sorted.len() - 1, outside_interval(sorted.len()));
        let value = sorted[last / 2].midpoint(sorted[last.div_ceil(2)]);
        Self { value, low: sorted[outside], high: sorted[last - outside] }
    }
}

/// How many samples may be left out at each end. Each falls below the true median as a coin
/// falls heads, so this is the 2.5% tail of a binomial distribution.
fn outside_interval(samples: usize) -> usize {
    let (mut chance, mut tail) = (0.5f64.powi(samples as i32), 0.0);
    let within_tail = (0..samples).take_while(|&below| {
        tail += chance;
        chance *= (samples - below) as f64 / (below + 1) as f64;
        tail <= 0.025
    });
    within_tail.count().saturating_sub(1)
}

/// There must be a ratio.
pub fn geometric_mean(ratios: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = ratios.len() as f64;
    (ratios.map(f64::ln).sum::<f64>() / count).exp()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_is_that_of_the_sign_test() {
        let ranks = |count: u32| Median::of((1..=count).rev().map(f64::from));
        assert_eq!(ranks(6), Median { value: 3.5, low: 1.0, high: 6.0 });
        assert_eq!(ranks(17), Median { value: 9.0, low: 5.0, high: 13.0 });
        assert_eq!(ranks(100), Median { value: 50.5, low: 40.0, high: 61.0 });
    }

    #[test]
    fn a_ratio_and_its_inverse_cancel() {
        assert!((geometric_mean([4.0, 0.25, 8.0].into_iter()) - 2.0).abs() < 1e-12);
    }
}
