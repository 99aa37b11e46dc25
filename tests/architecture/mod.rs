//! What `docs/architecture.md` says of the code, held against the code.

mod imports;
mod layout;
mod reading_lists;
mod the_gate;

#[allow(dead_code, reason = "only xtask applies the mutants")]
#[path = "../../xtask/src/mutant_list.rs"]
mod mutant_list;
