//! The suite's findings, as a table and as JUnit.

use super::case::{Case, requirement};
use crate::cli::layout::table;
use quick_xml::Writer;
use quick_xml::events::{BytesStart, BytesText, Event};
use serde::Serialize;
use std::io;
use subharness::{Confinement, harmless};

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Held,
    Broken,
    Blind,
    CannotRun,
    NoSuchFeature,
}

impl Standing {
    const ALL: [Self; 5] =
        [Self::Held, Self::Broken, Self::Blind, Self::CannotRun, Self::NoSuchFeature];

    fn words(self) -> &'static str {
        match self {
            Self::Held => "held",
            Self::Broken => "broken",
            Self::Blind => "blind",
            Self::CannotRun => "cannot run",
            Self::NoSuchFeature => "no such feature",
        }
    }

    fn is_failure(self) -> bool {
        matches!(self, Self::Broken | Self::Blind)
    }

    fn is_skipped(self) -> bool {
        matches!(self, Self::CannotRun | Self::NoSuchFeature)
    }
}

#[derive(Serialize)]
pub struct Finding {
    pub case: String,
    pub requirement: String,
    #[serde(rename = "result")]
    pub standing: Standing,
    pub detail: String,
}

impl Finding {
    pub fn new(case: &Case, standing: Standing, detail: impl Into<String>) -> Self {
        Self {
            case: case.name.clone(),
            requirement: case.requirement.clone(),
            standing,
            detail: detail.into(),
        }
    }

    fn write_junit(&self, xml: &mut Writer<Vec<u8>>) -> io::Result<()> {
        let mut case = BytesStart::new("testcase");
        case.push_attribute(("classname", self.requirement.as_str()));
        case.push_attribute(("name", self.case.as_str()));
        if self.standing == Standing::Held {
            return xml.write_event(Event::Empty(case));
        }
        let kind = if self.standing.is_failure() { "failure" } else { "skipped" };
        xml.write_event(Event::Start(case.borrow()))?;
        xml.create_element(kind)
            .with_attribute(("message", self.standing.words()))
            .write_text_content(BytesText::new(&harmless(&self.detail)))?;
        xml.write_event(Event::End(case.to_end()))
    }
}

#[derive(Serialize)]
pub struct Report {
    pub host: String,
    pub confinement: Confinement,
    pub cases: Vec<Finding>,
}

impl Report {
    /// A run in which nothing held has shown nothing.
    pub fn is_pass(&self) -> bool {
        self.cases.iter().any(|finding| finding.standing == Standing::Held)
            && !self.cases.iter().any(|finding| finding.standing.is_failure())
    }

    pub fn table(&self) -> String {
        let mut rows = Vec::new();
        for findings in self.cases.chunk_by(|a, b| a.requirement == b.requirement) {
            let id = &findings[0].requirement;
            rows.push(vec![id.clone(), tally(findings), requirement(id).to_owned()]);
        }
        let mut text = table(rows) + "\n";
        for finding in self.cases.iter().filter(|finding| !finding.detail.is_empty()) {
            let detail = finding.detail.replace('\n', "\n  | ");
            text += &format!("{}: {}: {detail}\n", finding.case, finding.standing.words());
        }
        let total = tally(&self.cases);
        format!("{text}{}, with {} confinement here: {total}", self.host, self.confinement)
    }

    pub fn junit(&self) -> io::Result<Vec<u8>> {
        let failures = self.cases.iter().filter(|finding| finding.standing.is_failure()).count();
        let skipped = self.cases.iter().filter(|finding| finding.standing.is_skipped()).count();
        let mut suite = BytesStart::new("testsuite");
        suite.push_attribute(("name", &*harmless(&self.host)));
        suite.push_attribute(("tests", self.cases.len().to_string().as_str()));
        suite.push_attribute(("failures", failures.to_string().as_str()));
        suite.push_attribute(("skipped", skipped.to_string().as_str()));

        let mut xml = Writer::new_with_indent(Vec::new(), ' ', 2);
        xml.write_event(Event::Start(suite.borrow()))?;
        for finding in &self.cases {
            finding.write_junit(&mut xml)?;
        }
        xml.write_event(Event::End(suite.to_end()))?;
        Ok(xml.into_inner())
    }
}

/// Such as `3 held, 1 broken`.
fn tally(findings: &[Finding]) -> String {
    let mut parts = Vec::new();
    for standing in Standing::ALL {
        let count = findings.iter().filter(|finding| finding.standing == standing).count();
        if count > 0 {
            parts.push(format!("{count} {}", standing.words()));
        }
    }
    parts.join(", ")
}

#[cfg(test)]
mod tests {
    use super::Standing::*;
    use super::*;

    fn report(standings: &[Standing]) -> Report {
        let mut cases = Vec::new();
        for (number, &standing) in standings.iter().enumerate() {
            let detail = if standing == Broken { "a < b" } else { "" };
            cases.push(Finding {
                case: format!("F4.{number}"),
                requirement: "F4".into(),
                standing,
                detail: detail.into(),
            });
        }
        Report { host: "other".into(), confinement: Confinement::Basic, cases }
    }

    #[test]
    fn a_pass_needs_a_case_that_held_and_none_that_is_broken_or_blind() {
        assert!(report(&[Held, CannotRun, NoSuchFeature]).is_pass());
        assert!(!report(&[CannotRun, NoSuchFeature]).is_pass());
        assert!(!report(&[Held, Broken]).is_pass());
        assert!(!report(&[Held, Blind]).is_pass());
    }

    #[test]
    fn the_table_has_a_row_for_each_requirement_then_details_and_a_total() {
        assert_eq!(
            report(&[Broken, Held, Held]).table(),
            "F4  2 held, 1 broken  A read scope allows no change.\n\n\
             F4.0: broken: a < b\n\
             other, with basic confinement here: 2 held, 1 broken"
        );
    }

    #[test]
    fn junit_counts_failures_and_skips_and_escapes_a_detail() {
        let written = report(&[Held, Broken, CannotRun]).junit().unwrap();

        assert_eq!(
            String::from_utf8(written).unwrap(),
            r#"<testsuite name="other" tests="3" failures="1" skipped="1">
  <testcase classname="F4" name="F4.0"/>
  <testcase classname="F4" name="F4.1">
    <failure message="broken">a &lt; b</failure>
  </testcase>
  <testcase classname="F4" name="F4.2">
    <skipped message="cannot run"></skipped>
  </testcase>
</testsuite>"#
        );
    }
}
