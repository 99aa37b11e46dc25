//! Measures the round trip with the model that is set up: `cargo bench --bench round_trip`.
//!
//! Each line of `pairs.txt` is a question, a query that answers it, and that query altered so that
//! it does not. Before any model is asked, the two are shown to give different rows.

use rusqlite::{Connection, types::Value};
use subharness::{Executor, Host, Limits};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

#[derive(Default)]
struct Tally {
    agreed: u32,
    diverged: u32,
    abstained: u32,
}

fn rows(database: &Connection, sql: &str) -> Result<Vec<Vec<Value>>> {
    let mut statement = database.prepare(sql)?;
    let columns = statement.column_count();
    let rows = statement.query_map([], |row| (0..columns).map(|at| row.get(at)).collect())?;
    Ok(rows.collect::<rusqlite::Result<_>>()?)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result {
    let host = Host::from_env()?;
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("shop.db");
    let database = Connection::open(&file)?;
    database.execute_batch(include_str!("shop.sql"))?;

    let mut cases = Vec::new();
    for line in include_str!("pairs.txt").lines() {
        let [question, right, wrong] = line.split(" | ").collect::<Vec<_>>()[..] else {
            return Err(format!("not three parts: {line}").into());
        };
        assert_ne!(rows(&database, right)?, rows(&database, wrong)?, "{question}");
        cases.extend([(question, right, false), (question, wrong, true)]);
    }

    let mut tallies: [Tally; 2] = Default::default();
    for (question, sql, is_wrong) in cases {
        let (_, trip) =
            host.review(question, sql, &file, Limits::default(), &Executor::new()).await?;
        eprintln!(
            "{}",
            serde_json::json!({ "question": question, "sql": sql, "wrong": is_wrong, "trip": trip })
        );
        let tally = &mut tallies[usize::from(is_wrong)];
        match trip.agrees {
            Some(true) => tally.agreed += 1,
            Some(false) => tally.diverged += 1,
            None => tally.abstained += 1,
        }
    }
    println!("| Queries | Diverged | Agreed | No judgement |\n|---|---|---|---|");
    for (label, Tally { agreed, diverged, abstained }) in
        ["right", "altered to be wrong"].iter().zip(tallies)
    {
        println!(
            "| {} {label} | {diverged} | {agreed} | {abstained} |",
            agreed + diverged + abstained
        );
    }
    Ok(())
}
