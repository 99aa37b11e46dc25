//! A repair's statement in words, as `mend`, `approve` and `receipt check` show it.

use super::layout::{Fields, counted};
use subharness::Repair;

pub fn describe(repair: &Repair) -> String {
    let counts = repair.counts;
    let mut fields = Fields::default();
    fields.add("repair of", format!("{} {}", repair.program, repair.from));
    match &repair.model {
        Some(model) => fields.add("written by", format!("the model {model}")),
        None => fields.add("written by", "whoever gave the candidate, who could see every case"),
    }
    fields.add("unchanged", "its manifest and packages");
    fields.add("the same", counted(counts.same, "kept run"));
    let mut mended = counted(counts.mended, "closer look");
    if counts.model_labelled > 0 {
        mended += &format!(", {} of them model-labelled", counts.model_labelled);
    }
    if counts.held_back > 0 {
        mended += &format!(", {} held back from the model", counts.held_back);
    }
    fields.add("mended", mended);
    for (label, count, what) in [
        (
            "caution",
            counts.files_unchecked,
            "had no expected file contents, so those were not compared",
        ),
        ("still open", counts.still_open, "of another drift"),
        ("unchecked", counts.unchecked, "with no expected result"),
        ("left out", counts.outdated, "that an approved version has overtaken"),
    ] {
        if count > 0 {
            fields.add(label, format!("{} {what}", counted(count, "case")));
        }
    }
    if repair.too_few_cases {
        fields.add("caution", "too few cases to hold one back, so a hard-coded answer would pass");
    }
    fields.add("signed", &repair.issued);
    fields.add("it says", Repair::MEANING);
    fields.into_table()
}
