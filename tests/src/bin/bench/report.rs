//! Samples, and the table that is made of them.

use std::fmt;

use crate::machine;

/// One value for each round.
#[derive(Debug, Clone, Default)]
pub struct Samples(pub Vec<f64>);

impl FromIterator<f64> for Samples {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        Self(values.into_iter().collect())
    }
}

impl Samples {
    /// Between two samples, it lies on the line that joins them.
    pub fn quantile(&self, share: f64) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        let at = share * (sorted.len() - 1) as f64;
        let (below, above) = (sorted[at.floor() as usize], sorted[at.ceil() as usize]);
        below + (above - below) * at.fract()
    }

    pub fn median(&self) -> f64 {
        self.quantile(0.5)
    }

    pub fn max(&self) -> f64 {
        self.quantile(1.0)
    }

    pub fn times(&self, factor: f64) -> Self {
        self.0.iter().map(|value| value * factor).collect()
    }

    /// Round by round, since a machine's speed drifts.
    pub fn with(&self, other: &Self, combine: fn(f64, f64) -> f64) -> Self {
        let pairs = self.0.iter().zip(&other.0);
        pairs.map(|(a, b)| combine(*a, *b)).collect()
    }

    /// The median, then the lowest and the highest.
    pub fn show(&self, decimals: usize, unit: &str) -> String {
        let [median, low, high] =
            [0.5, 0.0, 1.0].map(|q| format!("{:.decimals$}", self.quantile(q)));
        if low == high {
            format!("{median}{unit}")
        } else {
            format!("{median}{unit} ({low} to {high})")
        }
    }
}

pub struct Row {
    pub work: String,
    pub measured: String,
    /// The floor, or whatever else the figure is held against.
    pub against: String,
    pub result: String,
    pub target: &'static str,
    /// `None` with no target, or when the floor was not measured.
    pub met: Option<bool>,
}

/// Where one client's time on one backlog went.
pub struct Cost {
    pub work: String,
    /// This and the gauge's readings are multiples of the floor's.
    pub time: Samples,
    pub gauge: Samples,
    /// Seconds of the API server, etcd, Kafka and the client.
    pub cpu: [f64; 4],
    pub kafka_afterwards: f64,
    pub api_kilobytes: f64,
}

#[derive(Default)]
pub struct Report {
    rows: Vec<Row>,
    /// Our time over the floor's, for the chart.
    pub ratios: Vec<(String, Samples)>,
    costs: Vec<String>,
    notes: Vec<String>,
}

impl Report {
    pub fn add(&mut self, row: Row) {
        eprintln!("{}: {}, {}", row.work, row.measured, row.result);
        self.rows.push(row);
    }

    /// For a figure that is held against its target alone.
    pub fn add_plain(&mut self, work: String, measured: String, target: &'static str, met: bool) {
        self.add(Row {
            work,
            measured,
            against: String::new(),
            result: String::new(),
            target,
            met: Some(met),
        });
    }

    pub fn add_cost(&mut self, cost: Cost) {
        let Cost {
            work,
            time,
            gauge,
            cpu,
            kafka_afterwards,
            api_kilobytes,
        } = cost;
        let [time, gauge] = [time, gauge].map(|ratio| ratio.show(2, "×"));
        let cpu = cpu.map(|seconds| format!("{seconds:.2}")).join(" | ");
        self.costs.push(format!(
            "| {work} | {time} | {gauge} | {cpu} | {kafka_afterwards:.2} | {api_kilobytes:.0} |"
        ));
    }

    pub fn note(&mut self, note: String) {
        self.notes.push(note);
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "| Work | Measured | Against | Result | Target | Met |")?;
        writeln!(f, "|---|---|---|---|---|---|")?;
        for row in &self.rows {
            let met = row.met.map_or("", |met| if met { "yes" } else { "**no**" });
            let cells = [&row.work, &row.measured, &row.against, &row.result];
            let cells = cells.map(String::as_str).join(" | ");
            writeln!(f, "| {cells} | {} | {met} |", row.target)?;
        }
        if !self.costs.is_empty() {
            writeln!(
                f,
                "\n| Backlog | Time | Gauge | CPU seconds: API server | etcd | Kafka | Client | Kafka, afterwards | API server, KB a topic |"
            )?;
            writeln!(
                f,
                "|---|---|---|---|---|---|---|---|---|\n{}",
                self.costs.join("\n")
            )?;
        }
        writeln!(
            f,
            "\nMeasured on {}. {}",
            machine::describe(),
            self.notes.join(" ")
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn samples_show_their_median_and_their_range() {
        assert_eq!(
            Samples(vec![9.0, 1.0, 2.0]).show(1, " s"),
            "2.0 s (1.0 to 9.0)"
        );
        assert_eq!(Samples(vec![1.0, 2.0]).show(1, ""), "1.5 (1.0 to 2.0)");
        assert_eq!(Samples(vec![3.01, 3.02]).show(1, " s"), "3.0 s");
        assert_eq!(
            Samples::from_iter((0..=200).map(f64::from)).quantile(0.99),
            198.0
        );
    }
}
