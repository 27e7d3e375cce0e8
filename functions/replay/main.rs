//! Decides recorded requests again, on a schedule.

fn main() {}
