//! The little statistics that sizing and its checks need.

use statrs::distribution::{ContinuousCDF, StudentsT};

/// The nearest-rank percentile, which is always one of the values.
pub(crate) fn percentile(values: impl IntoIterator<Item = u64>, rank: f64) -> Option<u64> {
    let mut values = Vec::from_iter(values);
    let position = (rank * values.len() as f64 / 100.0).ceil() as usize;
    let index = position.max(1).min(values.len()).checked_sub(1)?;
    Some(*values.select_nth_unstable(index).1)
}

/// A least-squares line.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Line {
    pub(crate) slope: f64,
    /// The share of the variation in y that the line explains.
    pub(crate) r_squared: f64,
    count: f64,
    mean_x: f64,
    mean_y: f64,
    /// The sum of squared distances from `mean_x`.
    spread_x: f64,
    residual_deviation: f64,
}

impl Line {
    /// Needs three points and two different x.
    pub(crate) fn through(points: &[(f64, f64)]) -> Option<Self> {
        let count = points.len() as f64;
        let sum =
            |term: &dyn Fn(f64, f64) -> f64| points.iter().map(|&(x, y)| term(x, y)).sum::<f64>();
        let (mean_x, mean_y) = (sum(&|x, _| x) / count, sum(&|_, y| y) / count);
        let spread_x = sum(&|x, _| (x - mean_x).powi(2));
        if points.len() < 3 || spread_x == 0.0 {
            return None;
        }
        let spread_y = sum(&|_, y| (y - mean_y).powi(2));
        let slope = sum(&|x, y| (x - mean_x) * (y - mean_y)) / spread_x;
        let unexplained = (spread_y - slope * slope * spread_x).max(0.0);
        let r_squared = if spread_y > 0.0 { 1.0 - unexplained / spread_y } else { 0.0 };
        let residual_deviation = (unexplained / (count - 2.0)).sqrt();
        Some(Self { slope, r_squared, count, mean_x, mean_y, spread_x, residual_deviation })
    }

    pub(crate) fn rises_with_confidence(&self, confidence: f64) -> bool {
        self.slope > self.t(confidence) * self.residual_deviation / self.spread_x.sqrt()
    }

    /// What a new point at `x` stays under, with this confidence.
    pub(crate) fn upper_prediction(&self, x: f64, confidence: f64) -> f64 {
        let distance = x - self.mean_x;
        let widening = (1.0 + 1.0 / self.count + distance.powi(2) / self.spread_x).sqrt();
        self.mean_y
            + self.slope * distance
            + self.t(confidence) * self.residual_deviation * widening
    }

    fn t(&self, confidence: f64) -> f64 {
        StudentsT::new(0.0, 1.0, self.count - 2.0)
            .map_or(f64::INFINITY, |t| t.inverse_cdf(confidence))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_percentile_is_the_value_at_its_rank() {
        let of_ten = |rank| percentile((1..=10).rev(), rank);
        assert_eq!([0.1, 50.0, 90.0, 91.0, 100.0].map(of_ten), [1, 5, 9, 10, 10].map(Some));
        assert_eq!(percentile([], 50.0), None);
    }

    #[test]
    fn the_prediction_bound_matches_a_worked_example() {
        // Slope 0.6, mean (3, 4), s = √0.8, t(3, 97.5%) = 3.1824: 5.8 + 3.1824 × 0.8944 × √2.1.
        let line = Line::through(&[(1., 2.), (2., 4.), (3., 5.), (4., 4.), (5., 5.)]).unwrap();
        assert!((line.r_squared - 0.6).abs() < 1e-9);
        assert!((line.upper_prediction(6.0, 0.975) - 9.925).abs() < 0.001);
    }
}
