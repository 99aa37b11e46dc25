//! The library's one error: a kind to match on, a cause, and the next step.

use std::fmt;
use std::ops::Range;

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Something that kept the host from starting or recording work.
///
/// A program that runs and does not finish is no error: see [`Outcome`](crate::Outcome). The
/// message can quote a file or a guest, so pass it through [`harmless`](crate::harmless) for a
/// terminal.
#[derive(Debug, Clone)]
pub struct Error(Box<Details>);

#[derive(Debug, Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    help: Option<String>,
    place: Option<Place>,
    step: Option<usize>,
}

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

impl Error {
    /// An error of this kind.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            kind,
            message: message.into(),
            help: None,
            place: None,
            step: None,
        }))
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    /// Turns an OS error into one that says what was being done, and to which file.
    pub fn io<E: Into<std::io::Error>>(
        doing: &str,
        path: &std::path::Path,
    ) -> impl FnOnce(E) -> Self {
        move |error| {
            use std::io::ErrorKind::*;
            let error = error.into();
            let help = match error.kind() {
                StorageFull | QuotaExceeded => {
                    "free some disk space and try again; nothing stored was changed"
                }
                NotFound | NotADirectory | IsADirectory => "check the path",
                _ => "check the path and its permissions",
            };
            Self::new(ErrorKind::Io, format!("cannot {doing} {}: {error}", path.display()))
                .with_help(help)
        }
    }

    /// Adds the next step.
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    /// Points at some bytes of a named text.
    pub(crate) fn at(mut self, name: &str, text: &str, span: Range<usize>) -> Self {
        const NEAR: usize = 80;
        let start = text.floor_char_boundary(span.start);
        let line_start = text[..start].rfind('\n').map_or(0, |at| at + 1);
        let line_end = text[start..].find(['\r', '\n']).map_or(text.len(), |at| start + at);
        let from = text.floor_char_boundary(line_start.max(start.saturating_sub(NEAR)));
        let to = text.floor_char_boundary(line_end.min(start + NEAR));
        self.0.place = Some(Place {
            name: name.to_owned(),
            line: text[..start].matches('\n').count() + 1,
            column: text[line_start..start].chars().count() + 1,
            excerpt: text[from..to].to_owned(),
            span: start - from..text.floor_char_boundary(span.end.clamp(start, to)) - from,
        });
        self
    }

    /// Lays the fault on one step of a flow.
    pub(crate) fn in_step(mut self, step: usize) -> Self {
        self.0.message = format!("step {step} stopped the flow: {self}");
        self.blaming(Some(step))
    }

    pub(crate) fn blaming(mut self, step: Option<usize>) -> Self {
        (self.0.place, self.0.step) = (None, step);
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

impl std::error::Error for Error {}
