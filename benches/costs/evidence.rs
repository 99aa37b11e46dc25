//! What keeping evidence costs a saved script.

use crate::Result;
use crate::commands::set_up_scripts;
use crate::report::{Race, Report};
use crate::timing::{Contestant, home, ours, process};
use std::fs;
use std::os::unix::fs::MetadataExt;

const SCRIPT: &str = "\
# /// subharness
# name = 'NAME'
# whitelist = ['read:data']
# ///
import csv

def run(input):
    with open('data/orders.csv', newline='') as file:
        return {'total': sum(int(row['cents']) for row in csv.DictReader(file))}
";
const RUNS: usize = 1000;

fn save(name: &str, keeps_evidence: bool) -> Result {
    // An earlier benchmark may have left it.
    ours(&["remove", name]).output()?;
    fs::write("job.py", SCRIPT.replace("NAME", name))?;
    process(ours(&["save", "job.py", "--why", "a benchmark"]), "saved")();
    process(ours(&["approve", name, "--yes"]), "approved")();
    if !keeps_evidence {
        process(ours(&["evidence", name, "--off"]), "no further run")();
    }
    Ok(())
}

/// Each run has orders that no other had. With `is_cleared`, each is also the first to be kept.
fn nights_of(name: &'static str, is_cleared: bool) -> Contestant<'static> {
    let mut run = process(ours(&["run", name]), "total");
    let mut clear = process(ours(&["evidence", name, "--clear"]), "0 cases");
    let mut night = 0;
    Box::new(move || {
        night += 1;
        let rows = String::from_iter((0..1000).map(|id| format!("{id},{}\n", id + night)));
        fs::write("data/orders.csv", format!("id,cents\n{rows}")).expect("the orders");
        if is_cleared {
            clear();
        }
        run()
    })
}

pub fn saved_runs(report: &mut Report) -> Result {
    set_up_scripts();
    fs::create_dir_all("data")?;
    save("keeps", true)?;
    save("keeps-none", false)?;
    report.race(
        Race("A saved script's run", "one with evidence off", Some(1.1)),
        RUNS,
        nights_of("keeps", false),
        Some(nights_of("keeps-none", false)),
    );
    let mut bytes = 0;
    for file in fs::read_dir(home().join("programs/keeps/evidence"))? {
        bytes += file?.metadata()?.blocks() * 512;
    }
    report.fact("Evidence after 1,000 runs on new data", format!("{} KiB", bytes >> 10));
    report.race(
        Race("One that is kept as a case", "one with evidence off", Some(1.1)),
        300,
        nights_of("keeps", true),
        Some(nights_of("keeps-none", true)),
    );
    Ok(())
}
