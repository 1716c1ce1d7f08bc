//! Reading a Prometheus text page.

/// One scrape.
#[derive(Debug)]
pub struct Metrics {
    pub text: String,
}

impl Metrics {
    /// The sum of the series of this name that have all these labels. `None` when there is none.
    pub fn get(&self, name: &str, labels: &[(&str, &str)]) -> Option<f64> {
        let value = |line: &str| {
            let (series, value) = line.strip_prefix(name)?.rsplit_once(' ')?;
            let has = |(key, value): &(&str, &str)| {
                ['{', ',']
                    .iter()
                    .any(|before| series.contains(&format!("{before}{key}=\"{value}\"")))
            };
            let whole_name = series.is_empty() || series.starts_with('{');
            (whole_name && labels.iter().all(has)).then(|| value.parse::<f64>().ok())?
        };
        self.text
            .lines()
            .filter_map(value)
            .reduce(|sum, value| sum + value)
    }

    /// Like [`Metrics::get`], with 0 for a series that has not appeared yet.
    pub fn sum(&self, name: &str, labels: &[(&str, &str)]) -> f64 {
        self.get(name, labels).unwrap_or(0.0)
    }
}

#[test]
fn names_and_labels_match_whole() {
    let text =
        "up 1\nup_total 9\nn{kind=\"a\",ns=\"x y\"} 2\nn{subkind=\"a\"} 4\nn{kind=\"ab\"} 8\n";
    let metrics = Metrics {
        text: text.to_owned(),
    };
    assert_eq!(metrics.get("up", &[]), Some(1.0));
    assert_eq!(metrics.get("n", &[]), Some(14.0));
    assert_eq!(metrics.get("n", &[("kind", "a")]), Some(2.0));
    assert_eq!(metrics.get("n", &[("kind", "b")]), None);
}
