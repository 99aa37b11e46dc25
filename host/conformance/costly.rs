//! Small things that take a compiler minutes and gigabytes. The tests and benchmarks share this file.

const SIZE: usize = 1500;

/// A function in the text format, whose every local is live across each of its nested loops.
pub fn code() -> String {
    let mut text = format!("(func (local{}){}", " i32".repeat(SIZE), " loop".repeat(SIZE));
    for local in 0..SIZE {
        let next = (local + 1) % SIZE;
        text +=
            &format!(" local.get {local} local.get {next} i32.add local.tee {local} br_if 0 end");
    }
    text + ")"
}

/// A schema in TOML, each of whose patterns takes some megabytes.
pub fn schema() -> String {
    let mut patterns = Vec::new();
    for number in 0..SIZE {
        patterns.push(format!("{{ pattern = '(a{{300}}){{300}}{number}' }}"));
    }
    format!("{{ allOf = [{}] }}", patterns.join(", "))
}
