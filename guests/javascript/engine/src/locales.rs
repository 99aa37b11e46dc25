//! Locale tags, collation and segments, from ICU4X and the Unicode tables.

use crate::values::{Json, Text};
use icu_collator::options::{AlternateHandling, CaseLevel, CollatorOptions, Strength};
use icu_collator::{Collator, CollatorPreferences};
use icu_locale::{Locale, LocaleCanonicalizer, LocaleExpander};
use rquickjs::prelude::Func;
use rquickjs::{Ctx, Exception, Function, Object, Result};
use serde::Deserialize;
use unicode_segmentation::UnicodeSegmentation;

pub fn define(engine: &Object<'_>) -> Result<()> {
    engine.set("canonicalLocale", Func::from(canonical))?;
    engine.set("maximizeLocale", Func::from(maximize))?;
    engine.set("newComparer", Func::from(new_comparer))?;
    engine.set("segment", Func::from(segment))
}

fn canonical(tag: Text) -> Option<String> {
    let mut locale: Locale = tag.0.parse().ok()?;
    LocaleCanonicalizer::new_common().canonicalize(&mut locale);
    Some(locale.to_string())
}

fn maximize(tag: Text) -> Option<String> {
    let mut locale: Locale = tag.0.parse().ok()?;
    LocaleExpander::new_common().maximize(&mut locale.id);
    Some(locale.id.to_string())
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Collation {
    /// With any `co`, `kf` and `kn` keys.
    locale: String,
    sensitivity: String,
    ignore_punctuation: Option<bool>,
}

fn new_comparer(ctx: Ctx<'_>, collation: Json<Collation>) -> Result<Function<'_>> {
    let Json(collation) = collation;
    let refuse = |why: &dyn std::fmt::Display| Exception::throw_range(&ctx, &why.to_string());
    let locale: Locale = collation.locale.parse().map_err(|why| refuse(&why))?;
    let mut options = CollatorOptions::default();
    options.strength = Some(match collation.sensitivity.as_str() {
        "base" | "case" => Strength::Primary,
        "accent" => Strength::Secondary,
        _ => Strength::Tertiary,
    });
    if collation.sensitivity == "case" {
        options.case_level = Some(CaseLevel::On);
    }
    options.alternate_handling = match collation.ignore_punctuation {
        Some(true) => Some(AlternateHandling::Shifted),
        Some(false) => Some(AlternateHandling::NonIgnorable),
        None => None,
    };
    let collator = Collator::try_new(CollatorPreferences::from(&locale), options);
    let collator = collator.map_err(|why| refuse(&why))?;
    // A sort calls this very often, so the texts are not copied.
    let compare = move |first: rquickjs::String, second: rquickjs::String| -> Result<i32> {
        let first = first.to_cstring()?;
        let second = second.to_cstring()?;
        Ok(collator.compare_utf8(first.as_bytes(), second.as_bytes()) as i32)
    };
    Function::new(ctx, compare)
}

/// Gives each segment's length in UTF-16.
fn segment(text: Text, granularity: String) -> Vec<usize> {
    let length = |segment: &str| segment.encode_utf16().count();
    match granularity.as_str() {
        "word" => text.0.split_word_bounds().map(length).collect(),
        "sentence" => text.0.split_sentence_bounds().map(length).collect(),
        _ => text.0.graphemes(true).map(length).collect(),
    }
}
