//! A distribution of flow sizes.

use rocectl_model::Bytes;

use super::workloads::LARGEST_FLOW;

/// Points of the cumulative distribution, as size and share, from share 0 to share 1.
pub(super) struct SizeDistribution(Vec<(f64, f64)>);

impl SizeDistribution {
    pub fn fixed(size: u64) -> Self {
        Self(vec![(size as f64, 0.0), (size as f64, 1.0)])
    }

    /// The share of the first point is of flows with just its size.
    pub fn new(points: &[(Bytes, f64)]) -> Result<Self, String> {
        let first = points.first().map(|&(size, _)| (size, 0.0));
        let points: Vec<(Bytes, f64)> = first.into_iter().chain(points.iter().copied()).collect();
        if !points.is_sorted_by(|a, b| a.0 <= b.0 && a.1 <= b.1) {
            return Err("sizes and shares must both rise".to_owned());
        }
        if !points.last().is_some_and(|&(size, share)| share == 1.0 && size <= LARGEST_FLOW) {
            return Err(format!("the last point has a share of 1.0 and a size of at most {LARGEST_FLOW}"));
        }
        Ok(Self(points.into_iter().map(|(size, share)| (size.0.max(1) as f64, share)).collect()))
    }

    pub fn mean(&self) -> f64 {
        self.0.array_windows().map(|[low, high]| (high.1 - low.1) * (low.0 + high.0) / 2.0).sum()
    }

    /// The size below which `share` of flows lie, for a share under 1.
    pub fn at(&self, share: f64) -> u64 {
        let above = self.0.partition_point(|point| point.1 <= share);
        let (low, high) = (self.0[above - 1], self.0[above]);
        (low.0 + (high.0 - low.0) * (share - low.1) / (high.1 - low.1)).round() as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn interpolates_between_points() {
        let sizes = SizeDistribution::new(&[(Bytes(100), 0.5), (Bytes(300), 1.0)]).unwrap();
        assert_eq!([0.0, 0.49, 0.75].map(|share| sizes.at(share)), [100, 100, 200]);
        assert_eq!(sizes.mean(), 150.0);
        assert!(SizeDistribution::new(&[(Bytes(100), 50.0), (Bytes(300), 100.0)]).is_err());
    }
}
