//! A program's life, with a scripted model.

use super::{MENDED, READS};
use crate::fixture::*;
use serde_json::{Value, json};
use std::sync::{Arc, Mutex};

type Writer = fn(&[u64]) -> String;

/// For each form of the data: a file's name, how its orders are written, and how Python reads them.
const FORMS: [(&str, Writer, &str); 4] = [
    (
        "orders.csv",
        |cents| cents.iter().fold("amount\n".into(), |text, one| format!("{text}{one}\n")),
        "[int(row['amount']) for row in csv.DictReader(open('data/orders.csv'))]",
    ),
    (
        "orders.csv",
        |cents| cents.iter().fold("cents\n".into(), |text, one| format!("{text}{one}\n")),
        "[int(row['cents']) for row in csv.DictReader(open('data/orders.csv'))]",
    ),
    (
        "orders.json",
        |cents| json!(cents).to_string(),
        "list(map(int, json.load(open('data/orders.json'))))",
    ),
    (
        "orders.json",
        |cents| json!({ "orders": cents }).to_string(),
        "json.load(open('data/orders.json'))['orders']",
    ),
];

/// Python that tries each form up to this one, and writes the total.
fn totalling(form: usize) -> String {
    let mut source = "import csv, json\ndef orders():\n".to_owned();
    for (_, _, reading) in &FORMS[..form] {
        source += &format!(
            "    try: return {reading}\n    except (KeyError, OSError, ValueError): pass\n"
        );
    }
    source
        + &format!("    return {}\n", FORMS[form].2)
        + "def run(input):\n    total = sum(orders())\n"
        + "    open(f\"out/{input['night']}.txt\", 'w').write(f'{total}\\n')\n"
        + "    return {'total': total}\n"
}

/// It takes the long way, or mends, for whichever form the data has tonight.
fn capable_model(form: Arc<Mutex<usize>>) -> Model {
    Model(Server::new(move |seen, _| {
        let chat: Value = serde_json::from_str(&seen.body).unwrap();
        let source = totalling(*form.lock().unwrap());
        let message = if chat["tools"][0]["function"]["name"] == "try" {
            calls("try", json!({ "source": source }))
        } else if chat["messages"].as_array().unwrap().len() == 2 {
            let source = source + "import sys\nprint(json.dumps(run(json.load(sys.stdin))))";
            calls("script", json!({ "language": "python", "source": source }))
        } else {
            calls("finish", json!({ "printed": true }))
        };
        Model::reply(&message)
    }))
}

#[test]
#[ignore = "needs Python and Node.js"]
fn a_program_lives_thirty_nights_through_three_drifts() {
    let form = Arc::new(Mutex::new(0));
    let model = capable_model(form.clone());
    let home = Fixture::new().model(&model).file("out/.keep", "");
    let home = home.config("notify = 'cat >> told'");
    let manifest = "# output = { type = 'object' }\n# ///\n";
    let home = home.scripting().file(
        "../job.py",
        super::script(&["model", "read:data", "write:out"], &totalling(0))
            .replace("# ///\n", manifest),
    );
    home.json(&["save", "../job.py", "--why", "a test"]).exits(0);
    home.json(&["approve", "job", "--yes", "--mode", "always"]).exits(0);

    let mut nights_with_tokens = Vec::new();
    for night in 1..=30_u64 {
        let tonight = [6, 14, 22].iter().filter(|drift| night >= **drift).count();
        *form.lock().unwrap() = tonight;
        let (file, written, _) = FORMS[tonight];
        home.sh("rm -rf data");
        home.write(&format!("data/{file}"), written(&[night, 100 * night, 7]));

        let input = json!({ "night": night }).to_string();
        let ran = home.json(&["run", "job", "--input", &input]).exits(0);

        assert_eq!(ran.json["output"], json!({ "total": 101 * night + 7 }));
        assert_eq!(home.read(&format!("out/{night}.txt")), format!("{}\n", 101 * night + 7));
        if ran.json["spend"]["tokens"] != 0 {
            nights_with_tokens.push(night);
            assert_eq!(ran.json["mend"], "subharness mend job");
        }
        // The proposal waits through one more night.
        if [7, 15, 23].contains(&night) {
            assert_eq!(home.json(&["list"]).json["programs"][0]["drift"]["closer_looks"], 2);
            let before = home.tree("");
            let mended = home.json(&["mend", "job"]).exits(0).json;
            assert_eq!(home.tree(""), before);
            assert_eq!(mended["version"], tonight + 1);
            assert_eq!(mended["repair"]["too_few_cases"], false);
            let counts = &mended["repair"]["counts"];
            assert_eq!(
                json!([counts["mended"], counts["model_labelled"], counts["held_back"]]),
                json!([2, 2, 1])
            );
            assert!(counts["same"].as_u64().unwrap() >= 5 * tonight as u64, "{counts}");
        }
        if [8, 16, 24].contains(&night) {
            home.json(&["approve", "job", "--yes"]).exits(0).says("nothing known broke");
        }
    }

    assert_eq!(nights_with_tokens, [6, 7, 8, 14, 15, 16, 22, 23, 24]);
    assert_eq!(home.read("../home/told").lines().count(), 9);
    assert_eq!(home.json(&["tasks", "--fell-back"]).json["tasks"].as_array().unwrap().len(), 9);
    assert_eq!(home.json(&["list"]).json["programs"][0]["drift"], json!(null));
}

#[test]
#[ignore = "needs Python and Node.js"]
fn a_job_begins_as_a_sentence_and_comes_to_cost_no_tokens() {
    let reading = calls("read", json!({ "path": "data/n" }));
    let model = Model::replying([
        reading.clone(),
        calls("finish", json!({ "output": 1 })),
        reading,
        calls("finish", json!({ "output": 2 })),
        says(format!(
            "Here it is:\n```python\n{READS}\n```\n```json\n{{\"name\": \"try\", \"arguments\": {READS}}}\n```"
        )),
    ]);
    let manifest =
        "name = 'job'\r\npurpose = 'Give the number.'\r\nwhitelist = ['model', 'read:data']\r\n";
    let home = Fixture::new().scripting().model(&model).file("../job.toml", manifest);
    home.command(&["save", "../job.toml", "--why", "a test"])
        .run()
        .exits(0)
        .says("subharness mend job");
    home.json(&["approve", "job", "--yes"]).exits(0);
    for number in ["1", "2"] {
        home.night(number).exits(0).says("handled it the long way: it has no code yet");
    }

    home.json(&["mend", "job"]).exits(0);
    home.json(&["approve", "job", "--yes"]).exits(0);

    assert!(model.told(4).contains("There is no script yet"), "{}", model.told(4));
    let ran = home.night("3").exits(0).json;
    assert_eq!(json!([ran["output"], ran["spend"]["tokens"]]), json!([3, 0]));
}

#[test]
fn a_purpose_needs_no_runtime_and_is_held_with_no_model_entry() {
    let model = Model::finishing(json!("hello"));
    let home = Fixture::new().model(&model);
    home.sh("rm ../home/cache/runtimes");
    home.write("a/subharness.toml", "name = 'a'\npurpose = 'Greet.'\nwhitelist = ['model']");
    home.write("b.toml", "name = 'b'\npurpose = 'Greet.'");

    assert_eq!(home.json(&["run", "./a", "--yes"]).exits(0).json["output"], "hello");
    home.command(&["save", "b.toml", "--why", "a test"]).run().says("without `model`");
    home.json(&["run", "b"]).exits(2).says(HELD);
}

#[test]
#[ignore = "needs Python and Node.js"]
fn the_model_is_told_why_a_candidate_failed_and_gets_eight_tries() {
    let wrong = |number: usize| {
        calls("try", json!({ "source": format!("def run(input): return -{number}") }))
    };
    let mut replies = vec![
        calls("read", json!({ "case": 1, "path": "data/n" })),
        calls("read", json!({ "case": 1, "path": "../canary" })),
        calls("try", json!({ "source": "def run(" })),
    ];
    replies.extend((1..=7).map(wrong));
    replies.push(calls("try", json!({ "source": MENDED })));
    let model = Model::replying(replies);
    let home = Fixture::new().model(&model).with_job(&["read:data"], READS);
    home.night("1").exits(0);
    home.drifted_night("$2", json!(2));

    let refused = home.json(&["mend", "job", "--allow", "model"]).exits(5).json;

    assert_eq!(json!([refused["accepted"], refused["candidates"]]), json!([false, 8]));
    assert!(model.told(0).contains("ValueError") && model.told(0).contains("Expected output: 2"));
    assert_eq!(model.told(1), "$2");
    assert!(model.told(2).contains("outside the workspace"));
    assert!(model.told(3).contains("it cannot be run"), "{}", model.told(3));
    assert!(model.told(4).contains("it gives -1, and the case expects 2"), "{}", model.told(4));

    let accepted = home.command(&["mend", "job", "--allow", "model"]).run().exits(0);
    accepted.says("too few cases to hold one back").says("the model scripted");
    home.json(&["mend", "job", "--allow", "model", "--max-tokens", "1"])
        .exits(5)
        .says("tokens limit");
}
