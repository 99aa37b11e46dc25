//! The library's one error: a kind to match on, a cause, and the next step.

use std::fmt;
use std::io;
use std::ops::Range;
use std::panic::AssertUnwindSafe;
use std::path::Path;
use std::sync::Arc;

/// How many bytes of a long line are shown on each side of a fault.
const EXCERPT_RADIUS: usize = 80;

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Something that kept the host from starting or recording work.
///
/// A program that runs and does not finish is no error: see [`Outcome`](crate::Outcome). The
/// message can quote a file or a guest, so pass it through [`harmless`](crate::harmless) for a
/// terminal. It is complete by itself; [`source`](std::error::Error::source) gives the error behind
/// it, where there was one, for code that needs its type.
#[derive(Debug, Clone)]
pub struct Error(Box<Details>);

#[derive(Debug, Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    help: Option<String>,
    place: Option<Place>,
    step: Option<usize>,
    source: Option<Arc<Source>>,
}

/// A source is only ever read, so it does not keep an [`Error`] from being unwind safe.
type Source = AssertUnwindSafe<Box<dyn std::error::Error + Send + Sync>>;

/// What sort of [`Error`] it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file, flag, setting or input is not what it must be.
    Invalid,
    /// No such program, version or task.
    NotFound,
    /// The component imports more than its whitelist allows, or cannot be run.
    NotAdmitted,
    /// Nobody has approved the program's card.
    NotApproved,
    /// The mode is `prompt` and this process cannot ask anyone.
    NobodyToAsk,
    /// This machine cannot confine the native code that the whitelist asks for.
    Unconfined,
    /// A script's runtime or a toolchain is not there.
    NotSetUp,
    /// Going on would overwrite or contradict what someone else did.
    Conflict,
    /// The operating system refused a read or write.
    Io,
}

/// Where in a text an [`Error`] points.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Place {
    /// The file's name, or a word such as `input`.
    pub name: String,
    /// The line, from 1.
    pub line: usize,
    /// The column in characters, from 1.
    pub column: usize,
    /// The line's text, cut down to what is near the column.
    pub excerpt: String,
    /// The bytes of `excerpt` that are at fault.
    pub span: Range<usize>,
}

impl Place {
    fn new(name: &str, text: &str, span: Range<usize>) -> Self {
        let start = text.floor_char_boundary(span.start);
        let line_start = text[..start].rfind('\n').map_or(0, |at| at + 1);
        let line_end = text[start..].find(['\r', '\n']).map_or(text.len(), |at| start + at);
        let from = text.floor_char_boundary(line_start.max(start.saturating_sub(EXCERPT_RADIUS)));
        let to = text.floor_char_boundary(line_end.min(start + EXCERPT_RADIUS));
        let end = text.floor_char_boundary(span.end.clamp(start, to));
        Self {
            name: name.to_owned(),
            line: text[..start].matches('\n').count() + 1,
            column: text[line_start..start].chars().count() + 1,
            excerpt: text[from..to].to_owned(),
            span: start - from..end - from,
        }
    }
}

impl Error {
    /// An error of this kind.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            kind,
            message: message.into(),
            help: None,
            place: None,
            step: None,
            source: None,
        }))
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    /// Turns an OS error into one that says what was being done, and to which file.
    pub fn io<E: Into<io::Error>>(doing: &str, path: &Path) -> impl FnOnce(E) -> Self {
        move |error| {
            let error = error.into();
            let help = match error.kind() {
                io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                    "free some disk space and try again"
                }
                io::ErrorKind::NotFound
                | io::ErrorKind::NotADirectory
                | io::ErrorKind::IsADirectory => "check the path",
                _ => "check the path and its permissions",
            };
            let message = format!("cannot {doing} {}: {error}", path.display());
            Self::new(ErrorKind::Io, message).with_help(help).with_source(error)
        }
    }

    /// Adds the next step.
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    /// Keeps the error that led to this one. The message stays as it is.
    pub fn with_source(
        mut self,
        source: impl Into<Box<dyn std::error::Error + Send + Sync>>,
    ) -> Self {
        self.0.source = Some(Arc::new(AssertUnwindSafe(source.into())));
        self
    }

    /// Points at some bytes of a named text.
    pub(crate) fn at(mut self, name: &str, text: &str, span: Range<usize>) -> Self {
        self.0.place = Some(Place::new(name, text, span));
        self
    }

    /// Lays the fault on one step of a flow.
    pub(crate) fn in_step(mut self, step: usize) -> Self {
        // The place becomes part of the message.
        self.0.message = format!("step {step} stopped the flow: {self}");
        self.0.place = None;
        self.with_failed_step(Some(step))
    }

    pub(crate) fn with_failed_step(mut self, step: Option<usize>) -> Self {
        self.0.step = step;
        self
    }

    /// The step of a flow that is at fault, from 0.
    pub fn failed_step(&self) -> Option<usize> {
        self.0.step
    }

    /// What sort of error this is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cause, without its place.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The next step, where there is one.
    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }

    /// The place in a text, where there is one.
    pub fn place(&self) -> Option<&Place> {
        self.0.place.as_ref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = self.place() {
            write!(f, "{}:{}:{}: ", place.name, place.line, place.column)?;
        }
        f.write_str(self.message())
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        let AssertUnwindSafe(source) = self.0.source.as_deref()?;
        Some(source.as_ref())
    }
}

/// Another library's error with its causes, which is where HTTP clients keep the useful part.
pub(crate) fn with_causes(error: &dyn std::error::Error) -> String {
    let mut text = error.to_string();
    let mut next = error.source();
    while let Some(cause) = next {
        text += &format!(": {cause}");
        next = cause.source();
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::error::Error as _;

    #[test]
    fn an_os_error_is_kept_as_the_source() {
        let error = Error::io("read", Path::new("a.txt"))(io::ErrorKind::StorageFull);

        let source = error.source().unwrap().downcast_ref::<io::Error>().unwrap();
        assert_eq!(source.kind(), io::ErrorKind::StorageFull);
        assert!(error.clone().in_step(1).source().is_some());
        assert!(Error::invalid("no cause").source().is_none());
    }

    #[test]
    fn a_place_counts_lines_and_characters_from_one() {
        let error = Error::invalid("bad").at("m", "one\r\né = ?\r\nthree", 10..11);

        let place = error.place().unwrap();
        assert_eq!(error.to_string(), "m:2:5: bad");
        assert_eq!(place.excerpt, "é = ?");
        assert_eq!(&place.excerpt[place.span.clone()], "?");
    }

    #[test]
    fn a_long_line_is_cut_down_to_what_is_near_the_fault() {
        let text = format!("{}?{}", "é".repeat(500), "é".repeat(500));

        let error = Error::invalid("bad").at("m", &text, 1000..1001);

        let place = error.place().unwrap();
        assert!(place.excerpt.len() <= 2 * EXCERPT_RADIUS);
        assert_eq!(&place.excerpt[place.span.clone()], "?");
    }

    #[test]
    fn a_step_takes_the_place_into_its_message() {
        let error = Error::invalid("bad").at("m", "x", 0..1).in_step(2);

        assert_eq!(error.to_string(), "step 2 stopped the flow: m:1:1: bad");
        assert_eq!(error.failed_step(), Some(2));
    }
}
