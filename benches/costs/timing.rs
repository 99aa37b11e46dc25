//! Whole processes, timed in turn so that a noisy machine treats both alike.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

/// A command, and something that its output must hold.
pub struct Contestant(pub Box<dyn FnMut() -> Command>, pub &'static str);

impl Contestant {
    fn time(&mut self) -> f64 {
        let (mut command, started) = (self.0(), Instant::now());
        let output = command.stdin(Stdio::null()).output().expect("the command starts");
        let took = started.elapsed().as_secs_f64() * 1000.0;
        let printed = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success() && printed.contains(self.1), "{command:?} gave {output:?}");
        took
    }
}

/// The tenth percentile, the median and the ninetieth.
fn spread(mut samples: Vec<f64>) -> [f64; 3] {
    samples.sort_by(f64::total_cmp);
    [1, 5, 9].map(|tenths| samples[samples.len() * tenths / 10])
}

fn shown(samples: Vec<f64>) -> String {
    let [low, median, high] = spread(samples);
    format!("{median:.1} ms ({low:.1} to {high:.1})")
}

pub fn alone(work: &str, runs: usize, mut ours: Contestant) {
    ours.time();
    println!("| {work} | {} | | |", shown((0..runs).map(|_| ours.time()).collect()));
}

pub fn paired(work: &str, runs: usize, mut ours: Contestant, mut theirs: Contestant) {
    let mut pairs: Vec<(f64, f64)> = (0..=runs).map(|_| (ours.time(), theirs.time())).collect();
    pairs.remove(0);
    let ratio = spread(pairs.iter().map(|(ours, theirs)| ours / theirs).collect())[1];
    let (ours, theirs) = pairs.into_iter().unzip();
    println!("| {work} | {} | {} | {ratio:.2} |", shown(ours), shown(theirs));
}

/// Runs a command that a limit must stop, and gives its time and peak memory.
pub fn stopped(work: &str, mut command: Command, limit: &str) {
    let (printed, started) = (tempfile::NamedTempFile::new().expect("a file"), Instant::now());
    let output = printed.reopen().expect("the file");
    let mut child =
        command.stdout(output).stderr(Stdio::null()).spawn().expect("the command starts");
    let mut peak = 0;
    while child.try_wait().expect("the command").is_none() {
        let status =
            std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
        peak =
            line.and_then(|line| line.trim_end_matches("kB").trim().parse().ok()).unwrap_or(peak);
        std::thread::sleep(Duration::from_millis(1));
    }
    let took = started.elapsed().as_millis();
    assert!(std::fs::read_to_string(printed.path()).expect("the output").contains(limit), "{work}");
    println!("| {work} | {limit} | {took} ms | {} MiB |", peak / 1024);
}
