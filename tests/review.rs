use crate::fixture::*;
use serde_json::{Value, json};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use subharness::{Agreement, CancellationToken, Restater, Shape, async_trait, round_trip};

const QUESTION: &str = "Who earns the most?";
const SQL: &str = "SELECT name FROM staff ORDER BY pay DESC LIMIT 1";

fn staff() -> Fixture {
    let home = Fixture::new();
    for file in ["data.db", "other.db"] {
        let database = rusqlite::Connection::open(home.path(file)).unwrap();
        database.execute_batch("CREATE TABLE staff(name, pay); INSERT INTO staff VALUES ('Row-Value', 9), ('b', 1)").unwrap();
    }
    home
}

fn judged(agrees: Value) -> Value {
    says(json!({ "reason": "because", "agrees": agrees }))
}

#[test]
fn a_query_reads_its_one_file_and_changes_nothing() {
    let home = staff();
    let before = home.tree("");
    let probe = |file: &str, sql: &str, manifest: &str| {
        home.probe_with(&["sql:data.db"], manifest, json!([["sql", file, sql, [5]]])).always().run()
    };
    let query = |file: &str, sql: &str| probe(file, sql, "");

    assert_eq!(
        query("data.db", "SELECT pay, x'00', NULL FROM staff WHERE pay > ?").did(),
        json!([[[9, { "base64": "AA==" }, null]]])
    );
    query("other.db", "SELECT ?").assert_denied();
    for sql in [
        "DELETE FROM staff WHERE pay > ? RETURNING 1",
        "ATTACH 'other.db' AS ?",
        "VACUUM INTO 'copy' || ?",
        "SELECT load_extension(?)",
        "SELECT ?; DROP TABLE staff",
    ] {
        assert!(query("data.db", sql).did()[0]["error"].is_string(), "{sql}");
    }
    let past_64_bits = json!([["sql", "data.db", "SELECT ?", [u64::MAX]]]);
    home.probe_with(&["sql:data.db"], "", past_64_bits).always().run().says("past 64 bits");
    let endless =
        "WITH RECURSIVE n(i) AS (SELECT ? UNION ALL SELECT i FROM n) SELECT count(*) FROM n";
    probe("data.db", endless, "limits.time = '2s'").exits(3);
    assert_eq!(home.tree(""), before);
}

#[test]
fn the_restater_never_sees_the_question_or_a_value() {
    let model = Model::replying([
        says(json!({ "sql": SQL })),
        says("The best paid."),
        judged(true.into()),
        says("The best paid."),
        judged(true.into()),
    ]);
    let home = staff().model(&model);
    let answer = crate::examples::example(&home, "sql-answer", json!({ "question": QUESTION }))
        .run()
        .exits(0)
        .json["output"]
        .take();
    home.json(&["review", "--question", QUESTION, "--sql", SQL, "--db", "data.db"]).exits(0);

    assert_eq!((&answer["rows"], &answer["agrees"]), (&json!([["Row-Value"]]), &json!(true)));
    let seen = model.seen();
    for (restater, judge) in [(&seen[1].body, &seen[2].body), (&seen[3].body, &seen[4].body)] {
        assert!(
            restater.contains(SQL) && restater.contains("1 rows") && !restater.contains(QUESTION)
        );
        assert!(judge.contains(QUESTION) && judge.contains("The best paid."));
    }
    assert!(seen.iter().all(|request| !request.body.contains("Row-Value")));
}

#[test]
fn only_an_explicit_disagreement_diverges() {
    let cases = [
        (vec![says("It."), judged(false.into())], 5, json!(["It.", false, true]), 2),
        (vec![says("It."), judged("no".into())], 2, json!(["It.", null, false]), 2),
        (vec![says(" ")], 2, json!([null, null, false]), 1),
    ];
    for (replies, code, expected, asked) in cases {
        let model = Model::replying(replies);
        let trip = staff()
            .model(&model)
            .json(&["review", "--question", QUESTION, "--sql", SQL, "--db", "data.db"])
            .exits(code)
            .json;
        assert_eq!(
            (json!([trip["restatement"], trip["agrees"], trip["diverged"]]), model.seen().len()),
            (expected, asked)
        );
    }
}

struct Cancelling(CancellationToken, AtomicUsize);

#[async_trait]
impl Restater for Cancelling {
    async fn restate(&self, _: &str, _: &Shape) -> Result<String, String> {
        self.1.fetch_add(1, SeqCst);
        self.0.cancel();
        Ok("It.".into())
    }

    async fn judge(&self, _: &str, _: &str) -> Result<Agreement, String> {
        panic!("the judge was called after a cancel")
    }
}

#[tokio::test]
async fn a_cancel_before_either_call_yields_neither_answer() {
    let (restater, shape) =
        (Cancelling(CancellationToken::new(), 0.into()), Shape { rows: 0, columns: Vec::new() });
    for _ in 0..2 {
        let trip = round_trip(&restater, QUESTION, SQL, &shape, &restater.0).await;
        assert_eq!((&trip.restatement, trip.agrees, restater.1.load(SeqCst)), (&None, None, 1));
        assert!(matches!(trip.judgement(), subharness::Judgement::Unavailable(_)));
    }
}
