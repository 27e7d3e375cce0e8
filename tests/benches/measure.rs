//! Samples, a process's memory, and the tables that they are printed in.

use std::time::{Duration, Instant};

/// Prints one row of a Markdown table.
macro_rules! row {
    ($($cell:expr),+) => { println!("| {} |", [$($cell.to_string()),+].join(" | ")) };
}
pub(crate) use row;

pub fn heading(columns: &[&str]) {
    println!("\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

/// Three significant digits, or all before the point.
pub fn figure(value: f64) -> String {
    format!("{value:.*}", if value > 0.0 { (2.0 - value.log10().floor()).max(0.0) as usize } else { 0 })
}

#[derive(Clone, Default)]
pub struct Samples(Vec<f64>);

impl Samples {
    pub fn add(&mut self, value: f64) {
        self.0.push(value);
    }

    pub fn add_ms(&mut self, time: Duration) {
        self.add(time.as_secs_f64() * 1e3);
    }

    pub async fn time<T>(&mut self, work: impl Future<Output = T>) -> T {
        let (start, result) = (Instant::now(), work.await);
        self.add_ms(start.elapsed());
        result
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn percentile(&self, percent: usize) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        sorted[(sorted.len() * percent / 100).min(sorted.len() - 1)]
    }

    pub fn median(&self) -> f64 {
        self.percentile(50)
    }
}

/// `VmRSS` is what a process holds now, and `VmHWM` its peak. Zero once it has gone, or off Linux.
pub fn memory_mib(pid: Option<u32>, field: &str) -> f64 {
    let status = pid.and_then(|pid| std::fs::read_to_string(format!("/proc/{pid}/status")).ok());
    let kib = || status?.split_once(field)?.1.split_whitespace().nth(1)?.parse::<f64>().ok();
    kib().unwrap_or_default() / 1024.0
}
