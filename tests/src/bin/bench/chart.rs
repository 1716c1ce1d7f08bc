//! The ratios to the floor, as bars with their spread.

use crate::backlog::TARGET;
use crate::report::Samples;

const LEFT: f64 = 210.0;
const WIDTH: f64 = 460.0;
const TOP: f64 = 56.0;
const ROW: f64 = 30.0;

pub fn svg(ratios: &[(String, Samples)]) -> String {
    let end = (ratios.iter()).fold(1.2 * TARGET, |end, (_, ratio)| ratio.max().max(end));
    let x = |ratio: f64| LEFT + WIDTH * ratio / end;
    let bottom = TOP + ROW * ratios.len() as f64;
    let mut shapes = vec![
        r##"<rect width="100%" height="100%" fill="#fff"/>"##.to_owned(),
        r#"<text x="12" y="22" font-weight="bold">Time, as a multiple of the floor's: median and range</text>"#.to_owned(),
    ];
    for (index, (label, ratio)) in ratios.iter().enumerate() {
        let y = TOP + ROW * (index as f64 + 0.5);
        let (median, low, high) = (ratio.median(), x(ratio.quantile(0.0)), x(ratio.max()));
        let (top, baseline, length) = (y - 10.0, y + 5.0, x(median) - LEFT);
        shapes.extend([
            format!(r#"<text x="12" y="{baseline}">{label}</text>"#),
            format!(
                r##"<rect x="{LEFT}" y="{top}" width="{length:.1}" height="20" fill="#8fb8de"/>"##
            ),
            format!(r##"<path d="M{low:.1} {y}H{high:.1}" stroke="#123" stroke-width="2"/>"##),
            format!(
                r#"<text x="{}" y="{baseline}">{median:.2}</text>"#,
                LEFT + 8.0
            ),
        ]);
    }
    for (ratio, label, colour) in [(1.0, "floor", "#555"), (TARGET, "target", "#b22")] {
        let (at, baseline) = (x(ratio), TOP - 8.0);
        shapes.extend([
            format!(r#"<path d="M{at:.1} {TOP}V{bottom}" stroke="{colour}" stroke-dasharray="4"/>"#),
            format!(r#"<text x="{at:.1}" y="{baseline}" text-anchor="middle" fill="{colour}">{label}</text>"#),
        ]);
    }
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{}" height="{}" font-family="sans-serif" font-size="14">{}</svg>"#,
        LEFT + WIDTH + 20.0,
        bottom + 12.0,
        shapes.join("\n")
    ) + "\n"
}
