//! JUnit XML from the operator's own command.

use super::{Ending, Files, Report};
use quick_xml::events::{BytesStart, Event};

pub fn read(files: &Files) -> Report {
    let mut report = Report::default();
    match files.get("junit.xml").map(|xml| cases(xml, &mut report)) {
        None => report.doubt("it wrote no report to $JUNIT"),
        Some(Err(why)) => report.doubt(format!("its report is not whole JUnit XML: {why}")),
        Some(Ok(())) => {}
    }
    report
}

fn attribute(element: &BytesStart<'_>, name: &str) -> String {
    let found = element.try_get_attribute(name).ok().flatten();
    found
        .and_then(|found| {
            Some(found.normalized_value(quick_xml::XmlVersion::Implicit1_0).ok()?.into_owned())
        })
        .unwrap_or_default()
}

fn cases(xml: &str, report: &mut Report) -> Result<(), String> {
    let mut reader = quick_xml::Reader::from_str(xml.trim_start_matches('\u{feff}'));
    reader.config_mut().expand_empty_elements = true;
    let (mut depth, mut case, mut claims_failure) =
        (0usize, None::<(String, Ending, String)>, false);
    loop {
        match (reader.read_event().map_err(|why| why.to_string())?, &mut case) {
            (Event::Start(element), case) => {
                depth += 1;
                match (element.local_name().as_ref(), case) {
                    ("testcase", case) => {
                        let name = format!(
                            "{} {}",
                            attribute(&element, "classname"),
                            attribute(&element, "name")
                        );
                        let ran = !matches!(
                            attribute(&element, "status").as_str(),
                            "notrun" | "disabled" | "skipped"
                        );
                        *case = Some((
                            name.trim().to_owned(),
                            if ran { Ending::Passed } else { Ending::Skipped },
                            String::new(),
                        ));
                    }
                    ("failure" | "error", Some((_, ending, output))) => {
                        (*ending, *output) = (Ending::Failed, attribute(&element, "message") + "\n")
                    }
                    ("skipped", Some((_, ending @ Ending::Passed, _))) => *ending = Ending::Skipped,
                    ("failure" | "error", None) => claims_failure = true,
                    _ => {
                        claims_failure |= ["failures", "errors"].iter().any(|count| {
                            attribute(&element, count).parse().is_ok_and(|count: u64| count > 0)
                        })
                    }
                }
            }
            (Event::Text(text), Some((_, Ending::Failed, output))) => *output += &text,
            (Event::CData(text), Some((_, Ending::Failed, output))) => *output += &text,
            (Event::End(element), case) => {
                depth = depth.saturating_sub(1);
                if let Some((name, ending, output)) =
                    case.take_if(|_| element.local_name().as_ref() == "testcase")
                {
                    report.add(name, ending, &output);
                }
            }
            (Event::Eof, _) if depth > 0 => return Err("it is cut short".into()),
            (Event::Eof, _)
                if claims_failure
                    && !report.tests.iter().any(|test| test.ending == Ending::Failed) =>
            {
                return Err("it counts failures that belong to no test".into());
            }
            (Event::Eof, _) => return Ok(()),
            _ => {}
        }
    }
}
