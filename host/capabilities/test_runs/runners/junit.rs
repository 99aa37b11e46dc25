//! JUnit XML from a test command of the operator's or the project's.

use super::report::{Report, Status, Test, TestName};
use super::report_files::ReportFiles;
use quick_xml::XmlVersion;
use quick_xml::events::{BytesRef, BytesStart, Event};

/// The name of the file at `$JUNIT`.
pub const FILE: &str = "junit.xml";

pub fn read(files: &ReportFiles) -> Report {
    let mut reader = JunitReader::default();
    let Some(xml) = files.get(FILE) else {
        reader.report.doubt("it wrote no report to $JUNIT");
        return reader.report;
    };
    if let Err(why) = reader.read_document(xml) {
        reader.report.doubt(format!("its report is not whole JUnit XML: {why}"));
    }
    reader.report
}

#[derive(Default)]
struct JunitReader {
    report: Report,
    open_elements: usize,
    /// The `testcase` that is being read.
    case: Option<Test>,
    /// Whether something other than a test's own result says that there was a failure.
    claims_failure: bool,
}

impl JunitReader {
    fn read_document(&mut self, xml: &str) -> Result<(), String> {
        // The parser skips a byte order mark by itself.
        let mut parser = quick_xml::Reader::from_str(xml);
        parser.config_mut().expand_empty_elements = true;
        loop {
            match parser.read_event().map_err(|why| why.to_string())? {
                Event::Start(element) => self.open(&element),
                Event::End(element) => self.close(element.local_name().as_ref()),
                Event::Text(text) => self.add_output(&text),
                Event::CData(text) => self.add_output(&text),
                Event::GeneralRef(entity) => self.add_output(&resolve(&entity)),
                Event::Eof => break,
                _ => {}
            }
        }
        if self.open_elements > 0 {
            return Err("it is cut short".into());
        }
        if self.claims_failure && !self.report.has(Status::Failed) {
            return Err("it counts failures that belong to no test".into());
        }
        Ok(())
    }

    fn open(&mut self, element: &BytesStart<'_>) {
        self.open_elements += 1;
        match element.local_name().as_ref() {
            "testcase" => self.case = Some(start_case(element)),
            "failure" | "error" => match &mut self.case {
                Some(case) => {
                    case.status = Status::Failed;
                    // pytest says this of a file, under a name that goes once the file loads.
                    if attribute(element, "message") == "collection failure" {
                        case.name = TestName::whole_file(&case.name);
                    }
                    case.output = attribute(element, "message") + "\n";
                }
                None => self.claims_failure = true,
            },
            "skipped"
                if let Some(case) = &mut self.case
                    && case.status == Status::Passed =>
            {
                case.status = Status::Skipped;
            }
            _ => self.claims_failure |= counts_failures(element),
        }
    }

    fn close(&mut self, name: &str) {
        self.open_elements = self.open_elements.saturating_sub(1);
        if name == "testcase"
            && let Some(case) = self.case.take()
        {
            self.report.add(case.name, case.status, &case.output);
        }
    }

    /// A case's output is all of its text from the failure on.
    fn add_output(&mut self, text: &str) {
        if let Some(case) = &mut self.case
            && case.status == Status::Failed
        {
            case.output += text;
        }
    }
}

fn start_case(element: &BytesStart<'_>) -> Test {
    let name = format!("{} {}", attribute(element, "classname"), attribute(element, "name"));
    let status = match attribute(element, "status").as_str() {
        "notrun" | "disabled" | "skipped" => Status::Skipped,
        _ => Status::Passed,
    };
    Test { name: TestName::test(name.trim()), status, output: String::new() }
}

fn counts_failures(element: &BytesStart<'_>) -> bool {
    let count = |name| attribute(element, name).parse::<u64>().unwrap_or(0);
    count("failures") > 0 || count("errors") > 0
}

/// An attribute that is missing or malformed counts as empty.
fn attribute(element: &BytesStart<'_>, name: &str) -> String {
    let Ok(Some(found)) = element.try_get_attribute(name) else { return String::new() };
    found.normalized_value(XmlVersion::Implicit1_0).map(String::from).unwrap_or_default()
}

/// The text that `&lt;` or `&#10;` stands for. An entity that XML does not define stays as written.
fn resolve(entity: &BytesRef<'_>) -> String {
    let written = format!("&{};", &**entity);
    match quick_xml::escape::unescape(&written) {
        Ok(text) => text.into_owned(),
        Err(_) => written,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::capabilities::test_runs::runners::fixture::{report_files, statuses};

    fn read_xml(xml: &str) -> Report {
        read(&report_files(&[(FILE, xml)]))
    }

    #[test]
    fn each_case_gets_its_status_and_a_skip_does_not_undo_a_failure() {
        let report = read_xml(
            "\u{feff}<?xml version='1.0'?><testsuite failures='1' errors='1'>
               <testcase classname='sum' name='a'/>
               <testcase name='b'><failure/><skipped/></testcase>
               <testcase name='c'><error/></testcase>
               <testcase name='d'><skipped/></testcase>
               <testcase name='e' status='notrun'/>
             </testsuite>",
        );

        let expected = ["Passed sum a", "Failed b", "Failed c", "Skipped d", "Skipped e"];
        assert_eq!(statuses(&report), expected);
        assert_eq!(report.unproven, None);
    }

    #[test]
    fn entities_are_resolved_in_names_messages_and_output() {
        let report = read_xml(
            "<testcase name='a &amp; b'><failure message='1 &gt; 2'>\
             &lt;&quot;x&quot;&gt;&#10;&#xe9; &amp;lt; <![CDATA[&lt;]]></failure></testcase>",
        );

        assert_eq!(statuses(&report), ["Failed a & b"]);
        assert_eq!(report.tests[0].output, "1 > 2\n<\"x\">\né &lt; &lt;");
    }

    #[test]
    fn an_unknown_entity_stays_as_written_and_is_no_reason_for_doubt() {
        let report = read_xml("<testcase name='a'><failure>&nbsp;&#0;</failure></testcase>");

        assert_eq!(report.tests[0].output, "\n&nbsp;&#0;");
        assert_eq!(report.unproven, None);
    }

    #[test]
    fn a_report_that_is_missing_cut_short_or_malformed_is_doubted() {
        let missing = read(&report_files(&[("other.xml", "<testsuite/>")]));
        let cut_short = read_xml("<testsuite><testcase name='a'/>");
        let malformed = read_xml("<testsuite><testcase name='a'></testsuite>");

        assert_eq!(missing.unproven.unwrap(), "it wrote no report to $JUNIT");
        let expected = "its report is not whole JUnit XML: it is cut short";
        assert_eq!(cut_short.unproven.unwrap(), expected);
        assert!(malformed.unproven.is_some());
        assert_eq!(read_xml("<testsuite><testcase name='a'/></testsuite>").unproven, None);
    }

    #[test]
    fn a_failure_that_belongs_to_no_test_is_doubted() {
        let counted = read_xml("<testsuite errors='1'><testcase name='a'/></testsuite>");
        let outside = read_xml("<testsuite><testcase name='a'/><error/></testsuite>");
        let none = read_xml("<testsuite errors='0'><testcase name='a'/></testsuite>");

        let why = "its report is not whole JUnit XML: it counts failures that belong to no test";
        assert_eq!(counted.unproven.unwrap(), why);
        assert_eq!(outside.unproven.unwrap(), why);
        assert_eq!(none.unproven, None);
    }
}
