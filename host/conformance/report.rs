//! The suite's findings, as a table and as JUnit.

use super::case::requirement;
use crate::cli::console::table;
use quick_xml::events::BytesText;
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
        ["held", "broken", "blind", "cannot run", "no such feature"][self as usize]
    }

    fn is_failure(self) -> bool {
        matches!(self, Self::Broken | Self::Blind)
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

#[derive(Serialize)]
pub struct Report {
    pub host: String,
    pub confinement: Confinement,
    pub cases: Vec<Finding>,
}

fn tally(findings: &[Finding]) -> String {
    let count = |standing: Standing| {
        let count = findings.iter().filter(|finding| finding.standing == standing).count();
        (count > 0).then(|| format!("{count} {}", standing.words()))
    };
    Standing::ALL.into_iter().filter_map(count).collect::<Vec<_>>().join(", ")
}

impl Report {
    /// A run in which nothing held has shown nothing.
    pub fn is_pass(&self) -> bool {
        self.cases.iter().any(|finding| finding.standing == Standing::Held)
            && !self.cases.iter().any(|finding| finding.standing.is_failure())
    }

    pub fn table(&self) -> String {
        let rows = self.cases.chunk_by(|a, b| a.requirement == b.requirement).map(|findings| {
            let id = &findings[0].requirement;
            vec![id.clone(), tally(findings), requirement(id).to_owned()]
        });
        let details =
            self.cases.iter().filter(|finding| !finding.detail.is_empty()).map(|finding| {
                let detail = finding.detail.replace('\n', "\n  | ");
                format!("{}: {}: {detail}\n", finding.case, finding.standing.words())
            });
        let (details, level): (String, _) = (details.collect(), self.confinement);
        format!(
            "{}\n{details}{}, with {level} confinement here: {}",
            table(rows),
            self.host,
            tally(&self.cases)
        )
    }

    pub fn junit(&self) -> io::Result<Vec<u8>> {
        let count = |is: fn(Standing) -> bool| {
            self.cases.iter().filter(|finding| is(finding.standing)).count().to_string()
        };
        let mut xml = quick_xml::Writer::new_with_indent(Vec::new(), ' ', 2);
        let suite = xml.create_element("testsuite").with_attributes([
            ("name", &*harmless(&self.host)),
            ("tests", &count(|_| true)),
            ("failures", &count(Standing::is_failure)),
            ("skipped", &count(|standing| standing != Standing::Held && !standing.is_failure())),
        ]);
        suite.write_inner_content(|xml| {
            self.cases.iter().try_for_each(|finding| finding.write(xml))
        })?;
        Ok(xml.into_inner())
    }
}

impl Finding {
    fn write(&self, xml: &mut quick_xml::Writer<Vec<u8>>) -> io::Result<()> {
        let names = [("classname", &*self.requirement), ("name", &*self.case)];
        let case = xml.create_element("testcase").with_attributes(names);
        if self.standing == Standing::Held {
            return case.write_empty().map(drop);
        }
        case.write_inner_content(|xml| {
            xml.create_element(if self.standing.is_failure() { "failure" } else { "skipped" })
                .with_attribute(("message", self.standing.words()))
                .write_text_content(BytesText::new(&harmless(&self.detail)))
                .map(drop)
        })
        .map(drop)
    }
}
