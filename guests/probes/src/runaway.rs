//! Steps that end badly, or go on too long. One that ends in a number stops after that many turns.

use crate::{Answer, Step};
use std::fs::File;
use std::hint::black_box;
use std::io::Write;
use std::time::Instant;
use subharness::{Value, json};

pub fn act(step: &Step<'_>) -> Option<Answer> {
    let piece = [b'x'; 4096];
    let turns = step.0.as_array()?.last()?.as_u64().unwrap_or(u64::MAX);
    let repeat = |turn: &mut dyn FnMut(u64)| (0..turns).for_each(|count| turn(black_box(count)));
    match step.text(0) {
        "trap" => panic!("the probe was told to trap"),
        "exit" => std::process::exit(step.number(1) as i32),
        "sleep" => std::thread::sleep(std::time::Duration::from_millis(step.number(1))),
        "big" => return Some(Ok("x".repeat(step.number(1) as usize).into())),
        "recurse" => return Some(Ok(json!(recurse(0)))),
        "spin" => {
            let started = Instant::now();
            while started.elapsed().as_millis() < turns.into() {
                (0..10_000_000).for_each(|count| _ = black_box(count));
            }
        }
        "allocate" => repeat(&mut |_| std::mem::forget(black_box(vec![1u8; 1 << 20]))),
        "flood" => repeat(&mut |_| drop(std::io::stderr().write_all(&piece))),
        "hold-files" => repeat(&mut |_| std::mem::forget(File::open(step.text(1)))),
        "look" => repeat(&mut |_| drop(std::fs::metadata(step.text(1)))),
        "make-files" => repeat(&mut |turn| drop(File::create(format!("{}{turn}", step.text(1))))),
        "fill" => {
            let mut file = File::create(step.text(1)).ok()?;
            repeat(&mut |_| drop(file.write_all(&piece)))
        }
        _ => return None,
    }
    Some(Ok(Value::Null))
}

/// Keeps nothing in linear memory, so that it is the call stack that runs out.
#[inline(never)]
fn recurse(depth: u64) -> u64 {
    if depth == u64::MAX { 0 } else { recurse(depth + 1).rotate_left(1) ^ depth }
}
