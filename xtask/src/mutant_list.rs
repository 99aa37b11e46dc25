//! The patches in `mutants.txt`. The tests share this file.

pub struct Mutant {
    pub name: &'static str,
    /// From `host/`.
    pub file: &'static str,
    /// The requirements that should notice it. `basic` among them lowers the confinement.
    pub cases: Vec<&'static str>,
    pub old: &'static str,
    pub new: &'static str,
}

/// A mutant that needs two patches is here twice, under one name.
pub fn all() -> Vec<Mutant> {
    let blocks = include_str!("../mutants.txt").split("\n\n");
    blocks.map(|block| read(block).unwrap_or_else(|| panic!("not a mutant:\n{block}"))).collect()
}

fn read(block: &'static str) -> Option<Mutant> {
    let mut lines = block.lines().filter(|line| !line.starts_with('#'));
    let mut head = lines.next()?.split(' ');
    let name = head.next()?;
    let file = head.next()?;
    let old = lines.next()?.strip_prefix("- ")?;
    let new = lines.next()?.strip_prefix('+')?;
    Some(Mutant { name, file, cases: head.collect(), old, new })
}
