//! Steps that end badly, or never.

use crate::{Answer, Step};
use std::fs::File;
use std::hint::black_box;
use std::io::Write;
use subharness::{Value, json};

pub fn act(step: &Step<'_>) -> Option<Answer> {
    let piece = [b'x'; 4096];
    match step.text(0) {
        "trap" => panic!("the probe was told to trap"),
        "exit" => std::process::exit(step.number(1) as i32),
        "sleep" => std::thread::sleep(std::time::Duration::from_millis(step.number(1))),
        "big" => return Some(Ok("x".repeat(step.number(1) as usize).into())),
        "recurse" => return Some(Ok(json!(recurse(0)))),
        "spin" => forever(|_| ()),
        "allocate" => forever(|_| std::mem::forget(black_box(vec![1u8; 1 << 20]))),
        "flood" => forever(|_| drop(std::io::stderr().write_all(&piece))),
        "hold-files" => forever(|_| std::mem::forget(File::open(step.text(1)))),
        "look-forever" => forever(|_| drop(std::fs::metadata(step.text(1)))),
        "make-files" => forever(|turn| drop(File::create(format!("{}{turn}", step.text(1))))),
        "fill" => {
            let mut file = File::create(step.text(1)).ok()?;
            forever(|_| drop(file.write_all(&piece)))
        }
        _ => return None,
    }
    Some(Ok(Value::Null))
}

fn forever(mut turn: impl FnMut(u64)) -> ! {
    let mut count = 0;
    loop {
        turn(black_box(count));
        count += 1;
    }
}

/// Keeps nothing in linear memory, so that it is the call stack that runs out.
#[inline(never)]
fn recurse(depth: u64) -> u64 {
    if depth == u64::MAX { 0 } else { recurse(depth + 1).rotate_left(1) ^ depth }
}
