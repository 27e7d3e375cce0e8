//! A count out of a total, and how sure it is.

/// The normal quantile of a two-sided 95% interval.
const Z: f64 = 1.959_964;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Share {
    pub count: u64,
    pub of: u64,
}

impl Share {
    pub fn add(&mut self, counts: bool) {
        self.count += u64::from(counts);
        self.of += 1;
    }

    /// Empty when it is a share of nothing.
    pub fn percent(self) -> String {
        if self.of == 0 {
            String::new()
        } else {
            format!("{:.0}%", 100.0 * self.count as f64 / self.of as f64)
        }
    }

    /// Wilson's score interval, which holds up at small totals and at none or all.
    fn interval(self) -> (f64, f64) {
        let (count, total) = (self.count as f64, self.of as f64);
        let spread = Z * (count * (total - count) / total + Z * Z / 4.0).sqrt();
        let bound = |side: f64| ((count + Z * Z / 2.0 + side * spread) / (total + Z * Z)).abs();
        (bound(-1.0), bound(1.0))
    }
}

impl std::fmt::Display for Share {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.of == 0 {
            return Ok(());
        }
        let (low, high) = self.interval();
        write!(
            f,
            "{} of {}, {} ({:.0}–{:.0}%)",
            self.count,
            self.of,
            self.percent(),
            low * 100.0,
            high * 100.0
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn intervals_are_wilsons() {
        let shown = [(0, 10), (5, 10), (10, 10), (0, 0)].map(|(count, of)| Share { count, of }.to_string());
        assert_eq!(shown, ["0 of 10, 0% (0–28%)", "5 of 10, 50% (24–76%)", "10 of 10, 100% (72–100%)", ""]);
    }
}
