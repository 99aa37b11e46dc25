//! A guest that does what its input says: `{"do": [["read", "a.txt"], ["trap"]]}`.
//!
//! It gives `{"did": [...]}`, with each step's value or `{"error": "…"}`. Admission refuses an import
//! that the whitelist lacks, so each example adds the steps of one capability to these.

mod files;
pub mod hosted;
mod runaway;

use std::io::{Read, Write};
use subharness::{Stop, Value, json, web};

pub type Answer = Result<Value, Box<dyn std::error::Error>>;

/// One step: a verb, and its arguments by position from 1.
pub struct Step<'a>(pub &'a Value);

impl Step<'_> {
    pub fn text(&self, at: usize) -> &str {
        self.0[at].as_str().unwrap_or_default()
    }

    pub fn number(&self, at: usize) -> u64 {
        self.0[at].as_u64().unwrap_or_default()
    }

    pub fn unknown(&self) -> Answer {
        Err(format!("this probe has no step {}", self.0).into())
    }
}

pub fn perform(
    input: Value,
    mut more: impl FnMut(&Step<'_>) -> Answer,
) -> subharness::Result<Value> {
    let mut did = Vec::new();
    for step in input["do"].as_array().into_iter().flatten().map(Step) {
        let answer = match step.text(0) {
            "closer-look" => return Err(Stop::CloserLook(step.text(1).into())),
            "incomplete" => return Err(Stop::Incomplete(step.text(1).into())),
            "output" => return Ok(step.0[1].clone()),
            _ => wasi(&step).or_else(|| files::act(&step)).or_else(|| runaway::act(&step)),
        };
        did.push(
            answer
                .unwrap_or_else(|| more(&step))
                .unwrap_or_else(|why| json!({ "error": why.to_string() })),
        );
    }
    Ok(json!({ "did": did }))
}

fn wasi(step: &Step<'_>) -> Option<Answer> {
    Some(match step.text(0) {
        "http" => http(step),
        "env" => Ok(std::env::vars().collect()),
        "connect" => connect(step.text(1)).map(|()| json!(true)).map_err(Into::into),
        "print" => {
            print!("{}", step.text(1).repeat(step.number(2).max(1) as usize));
            std::io::stdout().flush().map(|()| Value::Null).map_err(Into::into)
        }
        "log" => {
            eprint!("{}", step.text(1));
            Ok(Value::Null)
        }
        "length" => Ok(step.text(1).len().into()),
        "clock" => Ok(json!(format!("{:?}", std::time::SystemTime::now()))),
        "random" => Ok(json!(
            std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), 0).to_string()
        )),
        _ => return None,
    })
}

fn connect(address: &str) -> std::io::Result<()> {
    let mut stream = std::net::TcpStream::connect(address)?;
    stream.write_all(b"GET / HTTP/1.0\r\n\r\n")?;
    stream.read(&mut [0]).map(drop)
}

/// `["http", method, url, headers, body]`
fn http(step: &Step<'_>) -> Answer {
    let headers = step.0[3].as_object().into_iter().flatten();
    let request = headers
        .fold(web::Request::new(step.text(1), step.text(2)), |request, (name, value)| {
            request.header(name, value.as_str().unwrap_or_default())
        });
    let response = request.body(step.text(4)).send()?;
    Ok(
        json!({ "status": response.status, "body": response.text(), "location": response.header("location") }),
    )
}

/// Exports a probe with these further steps.
#[macro_export]
macro_rules! probe {
    ($more:expr) => {
        fn run(input: subharness::Value) -> subharness::Result<subharness::Value> {
            $crate::perform(input, $more)
        }
        subharness::program!(run, without_schemas);
    };
}
