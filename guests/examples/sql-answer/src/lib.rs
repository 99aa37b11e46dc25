//! Has the model write a query, and takes the round trip before it trusts the answer.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use subharness::{Result, Value, incomplete, model, review, sql};

const DATABASE: &str = "data.db";
const ATTEMPTS: usize = 3;

#[derive(Deserialize, JsonSchema)]
struct Input {
    /// The question, in plain words.
    question: String,
}

#[derive(Serialize, JsonSchema)]
struct Answer {
    sql: String,
    columns: Vec<String>,
    rows: Vec<Vec<Value>>,
    /// What the query computes, from a model that never saw the question.
    restatement: Option<String>,
    /// Whether the review agreed. It is null if the judge gave no answer.
    agrees: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
struct Query {
    sql: String,
}

subharness::program!(run);

fn run(Input { question }: Input) -> Result<Answer> {
    let tables = sql::query(DATABASE, "SELECT sql FROM sqlite_schema WHERE sql IS NOT NULL", &[])?;
    let tables: Vec<&str> = tables.rows.iter().filter_map(|row| row[0].as_str()).collect();
    let mut prompt = format!(
        "{}\n\nWrite one SQLite query that answers this. Reply in JSON with `sql`.\n{question}",
        tables.join(";\n")
    );
    let mut objection = String::new();
    for _ in 0..ATTEMPTS {
        let Query { sql } = model::ask_for(&prompt)?;
        objection = match sql::query(DATABASE, &sql, &[]) {
            Err(why) => why.to_string(),
            Ok(table) => match review::check(&question, &sql, &table) {
                trip if trip.diverged => trip.reason,
                review::RoundTrip { restatement, agrees, .. } => {
                    return Ok(Answer {
                        sql,
                        columns: table.columns,
                        rows: table.rows,
                        restatement,
                        agrees,
                    });
                }
            },
        };
        prompt += &format!("\n\nThis was tried: {sql}\nIt was wrong: {objection}");
    }
    incomplete(format!("no query answered the question: {objection}"))
}
