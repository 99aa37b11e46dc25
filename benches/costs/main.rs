//! What the host costs beside its peers: `cargo bench --bench costs [-- GROUP…]`.
//!
//! It prints the tables of `docs/figures.md`, and writes `target/figures.json` and `figures.svg`.
//! Peers are found on `PATH`, or at `$WASMTIME`, `$DENO`, `$NODE`, `$BWRAP`, `$WASSETTE` and `$PYTHON`.

mod bare;
mod chores;
mod commands;
mod evidence;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/fixture/guests.rs"]
mod guests;
mod library;
mod limits;
mod mcp;
mod report;
mod soak;
mod store;
mod timing;

use report::Report;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;
type Group = (&'static str, fn(&mut Report) -> Result);

const GROUPS: [Group; 18] = [
    ("files", chores::files),
    ("tables", chores::tables),
    ("growth", chores::growth),
    ("library", library::runs),
    ("commands", commands::components),
    ("scripts", commands::scripts),
    ("packages", commands::packages),
    ("shell", commands::shell),
    ("proxy", limits::proxy),
    ("mcp", mcp::calls),
    ("warm", library::beside_embedded_peers),
    ("compiles", commands::first_compiles),
    ("store", store::digests_and_tasks),
    ("evidence", evidence::saved_runs),
    ("memory", library::memory),
    ("limits", limits::runaways),
    ("sizes", limits::sizes),
    ("soak", soak::mcp_server),
];

fn main() -> Result {
    let words: Vec<String> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    if let [mode, file] = &words[..]
        && mode == "bare"
    {
        return Ok(bare::run(file)?);
    }
    // The home is kept between benchmarks, since the script runtimes are slow to build.
    let _ = std::fs::remove_dir_all(timing::home().join("tasks"));
    let folder = tempfile::tempdir()?;
    let mut report = Report::default();
    println!("{}", report::HEAD);
    for (name, measure) in
        GROUPS.iter().filter(|(name, _)| words.is_empty() || words.iter().any(|word| word == name))
    {
        // A command's workspace is searched for secrets, so no group gets another's files.
        let own_folder = folder.path().join(name);
        std::fs::create_dir(&own_folder)?;
        std::env::set_current_dir(&own_folder)?;
        // Else a run that syncs would wait for what the group before left to be written.
        rustix::fs::sync();
        measure(&mut report)?;
    }
    // This is not left to the next start, since a file system can be slow to make files where it has
    // just removed some.
    let _ = std::fs::remove_dir_all(timing::home().join("tasks"));
    report.finish(&guests::root().join("target"))
}
