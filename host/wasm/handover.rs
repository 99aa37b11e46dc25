//! What a generalist has that a program has not.

use crate::capabilities::belt::Edition;

pub struct Handover {
    /// Why the program did not finish.
    pub reason: String,
    /// What it did that could not be undone.
    pub effects: Vec<String>,
    /// The names and texts of a script's files.
    pub source: Vec<(String, String)>,
    pub end_of_log: String,
    pub is_main: bool,
    pub belt: Edition,
}
