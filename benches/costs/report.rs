//! The measurements, as a table, JSON and a chart.

use crate::Result;
use crate::timing::Contestant;
use serde::Serialize;
use std::path::Path;

pub const HEAD: &str =
    "| Work | subharness | Beside | Its time | Ratio | Target |\n|---|---|---|---|---|---|";

/// The tenth percentile, the median and the ninetieth.
type Spread = [f64; 3];

#[derive(Serialize)]
struct Row {
    work: &'static str,
    ours_ms: Spread,
    peer: &'static str,
    peer_ms: Option<Spread>,
    /// The median of the ratios within each pair of runs.
    ratio: Option<f64>,
    target: Option<f64>,
}

#[derive(Default, Serialize)]
pub struct Report {
    rows: Vec<Row>,
    facts: Vec<(String, String)>,
}

/// What a row is: the work, the peer, and the ratio to stay under.
pub struct Race(pub &'static str, pub &'static str, pub Option<f64>);

fn spread(mut samples: Vec<f64>) -> Spread {
    samples.sort_by(f64::total_cmp);
    [1, 5, 9].map(|tenths| samples[samples.len() * tenths / 10])
}

fn shown(spread: Spread) -> String {
    let (scale, unit) = if spread[1] < 1.0 { (1000.0, "µs") } else { (1.0, "ms") };
    let [low, median, high] = spread.map(|time| time * scale);
    let digits = usize::from(median < 100.0);
    format!("{median:.digits$} {unit} ({low:.digits$} to {high:.digits$})")
}

impl Report {
    /// The first run of each only warms it. A peer that is `None` is reported as not measured.
    pub fn race(
        &mut self,
        Race(work, peer, target): Race,
        runs: usize,
        mut ours: Contestant<'_>,
        mut theirs: Option<Contestant<'_>>,
    ) {
        let mut pairs: Vec<(f64, Option<f64>)> =
            (0..=runs).map(|_| (ours(), theirs.as_mut().map(|theirs| theirs()))).collect();
        pairs.remove(0);
        let of = |part: fn(f64, f64) -> f64| {
            pairs
                .iter()
                .map(|(ours, theirs)| Some(part(*ours, (*theirs)?)))
                .collect::<Option<_>>()
                .map(spread)
        };
        let row = Row {
            ours_ms: spread(pairs.iter().map(|(ours, _)| *ours).collect()),
            peer_ms: of(|_, theirs| theirs),
            ratio: of(|ours, theirs| ours / theirs).map(|ratios| ratios[1]),
            work,
            peer,
            target,
        };
        let figure =
            |ratio: Option<f64>| ratio.map(|ratio| format!("{ratio:.2}")).unwrap_or_default();
        let ours = shown(row.ours_ms);
        let theirs = row.peer_ms.map_or("not measured".into(), shown);
        println!(
            "| {work} | {ours} | {peer} | {theirs} | {} | {} |",
            figure(row.ratio),
            figure(target)
        );
        self.rows.push(row);
    }

    pub fn alone(&mut self, work: &'static str, runs: usize, mut ours: Contestant<'_>) {
        ours();
        let times = (0..runs).map(|_| ours()).collect();
        self.fact(work, shown(spread(times)));
    }

    pub fn fact(&mut self, what: impl Into<String>, found: String) {
        self.facts.push((what.into(), found));
    }

    pub fn finish(&self, folder: &Path) -> Result {
        println!("\n| What | Found |\n|---|---|");
        self.facts.iter().for_each(|(what, found)| println!("| {what} | {found} |"));
        std::fs::write(folder.join("figures.json"), serde_json::to_string_pretty(self)?)?;
        Ok(std::fs::write(folder.join("figures.svg"), self.chart())?)
    }

    /// A bar for each ratio that has a target, with a mark at the target. Those of ten times the work
    /// are off its scale.
    fn chart(&self) -> String {
        const WIDEST: f64 = 3.5;
        let mut rows: Vec<_> =
            self.rows.iter().filter_map(|row| Some((row, row.ratio?, row.target?))).collect();
        rows.retain(|(_, _, target)| *target <= WIDEST);
        let x = |ratio: f64| 470.0 + ratio.min(WIDEST) * 100.0;
        let bars = rows.iter().enumerate().map(|(number, (row, ratio, target))| {
            let y = 40 + number * 26;
            let colour = if ratio <= target { "#2b7a4b" } else { "#c2571a" };
            let label = format!("{}, beside {}", row.work, row.peer).replace('`', "");
            format!(
                "<text x='462' y='{text}' text-anchor='end'>{label}</text>\
                 <rect x='470' y='{y}' width='{:.0}' height='16' fill='{colour}'/>\
                 <path d='M{:.0} {top}v22' stroke='black' stroke-width='2'/><text x='{:.0}' y='{text}'>{ratio:.2}</text>\n",
                x(*ratio) - 470.0,
                x(*target),
                x(ratio.max(*target)) + 6.0,
                text = y + 13,
                top = y - 3,
            )
        });
        format!(
            "<svg xmlns='http://www.w3.org/2000/svg' width='880' height='{}' font-family='sans-serif' font-size='12'>\n\
             <rect width='100%' height='100%' fill='white'/>\n\
             <text x='440' y='22' text-anchor='middle' font-weight='bold'>Time as a share of the peer's. \
             Shorter is better; the black mark is the target.</text>\n{}</svg>\n",
            50 + rows.len() * 26,
            bars.collect::<String>()
        )
    }
}
