//! Laying text out for a person: quotations, tables and lists. Nothing here prints.

use subharness::{harmless, harmless_line};
use unicode_width::UnicodeWidthStr;

/// A quotation with more lines or bytes than these may not fit on a screen.
const SCREEN_LINES: usize = 10;
const SCREEN_BYTES: usize = 800;
const COLUMN_GAP: usize = 2;
const SHORT_TEXT_CHARS: usize = 200;

/// A guest's lines, each marked so that none can pose as the host's.
pub fn marked(text: &str) -> String {
    text.lines().map(|line| format!("  | {}\n", harmless(line))).collect()
}

/// A guest's text in full, for a question about it. No line can pose as the host's.
pub fn quoted(text: &str) -> String {
    let lines: Vec<String> =
        text.split('\n').map(|line| format!("  > {}", harmless_line(line))).collect();
    let mut quotation = lines.join("\n");
    // Its start may have scrolled out of sight by the time that the question is read.
    if lines.len() > SCREEN_LINES || text.len() > SCREEN_BYTES {
        quotation += &format!(
            "\n({} lines and {} bytes: scroll up to read it all)",
            lines.len(),
            text.len()
        );
    }
    quotation
}

/// Rows in aligned columns, each cell on one line.
pub fn table(rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut rows: Vec<Vec<String>> = rows.into_iter().collect();
    let column_count = rows.iter().map(Vec::len).max().unwrap_or(0);
    let mut widths = vec![0; column_count];
    for row in &mut rows {
        for (cell, width) in row.iter_mut().zip(&mut widths) {
            *cell = harmless_line(cell).into_owned();
            *width = cell.width().max(*width);
        }
    }
    let mut text = String::new();
    for row in &rows {
        let mut line = String::new();
        for (cell, width) in row.iter().zip(&widths) {
            line += cell;
            line += &" ".repeat(width - cell.width() + COLUMN_GAP);
        }
        text += line.trim_end();
        text.push('\n');
    }
    text
}

/// A table of two columns: the host's labels, and their values.
#[derive(Default)]
pub struct Fields(Vec<Vec<String>>);

impl Fields {
    pub fn add(&mut self, label: &str, value: impl ToString) {
        self.0.push(vec![label.to_owned(), value.to_string()]);
    }

    pub fn into_table(self) -> String {
        table(self.0)
    }
}

/// The start of a long text, for a table's cell.
pub fn shortened(text: &str) -> String {
    match text.char_indices().nth(SHORT_TEXT_CHARS) {
        Some((at, _)) => format!("{}…", &text[..at]),
        None => text.to_owned(),
    }
}

/// The items with commas between them, or `nothing`.
pub fn listed<T: ToString>(items: &[T]) -> String {
    if items.is_empty() {
        return "nothing".into();
    }
    items.iter().map(T::to_string).collect::<Vec<_>>().join(", ")
}

/// A count and its noun.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// What a person is asked about a call.
pub fn question_about(call: &subharness::Call) -> String {
    let mut text = format!("The program wants to\n{}", quoted(&call.to_string()));
    if call.is_sensitive() {
        text += "\nOther tools run or obey that file, outside any sandbox.";
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(cells: &[&str]) -> Vec<String> {
        cells.iter().map(|cell| cell.to_string()).collect()
    }

    #[test]
    fn a_column_is_as_wide_as_its_widest_cell_and_no_line_ends_in_spaces() {
        let rows = [row(&["a", "bbb", "c"]), row(&["dd", "e"]), row(&["", "", ""])];

        assert_eq!(table(rows), "a   bbb  c\ndd  e\n\n");
        assert_eq!(table([]), "");
    }

    #[test]
    fn a_wide_character_takes_two_columns() {
        assert_eq!(table([row(&["日本", "a"]), row(&["x", "b"])]), "日本  a\nx     b\n");
    }

    #[test]
    fn a_cell_cannot_start_a_row_of_its_own() {
        assert_eq!(table([row(&["a\nb", "c"]), row(&["d", "e"])]), "a\\nb  c\nd     e\n");
    }

    #[test]
    fn a_cell_may_be_wider_than_a_format_string_can_pad() {
        let long = "x".repeat(70_000);

        assert_eq!(table([row(&["a", &long])]), format!("a  {long}\n"));
    }

    #[test]
    fn every_line_of_a_guests_text_is_marked_and_harmless() {
        assert_eq!(marked("a\nerror: \x1b[0m\n"), "  | a\n  | error: \\u{1b}[0m\n");
        assert_eq!(quoted("a\r\nb\n"), "  > a\\r\n  > b\n  > ");
    }

    #[test]
    fn only_a_quotation_that_may_scroll_away_says_how_long_it_is() {
        assert!(quoted(&"\n".repeat(9)).ends_with("  > "));
        assert!(quoted(&"x".repeat(800)).ends_with('x'));
        let many_lines = quoted(&"\n".repeat(10));
        assert!(many_lines.ends_with("\n(11 lines and 10 bytes: scroll up to read it all)"));
        let many_bytes = quoted(&"x".repeat(801));
        assert!(many_bytes.ends_with("\n(1 lines and 801 bytes: scroll up to read it all)"));
    }

    #[test]
    fn a_text_is_cut_after_two_hundred_characters() {
        assert_eq!(shortened(&"é".repeat(200)), "é".repeat(200));
        assert_eq!(shortened(&"é".repeat(201)), "é".repeat(200) + "…");
    }

    #[test]
    fn lists_and_counts_read_as_english() {
        assert_eq!(listed::<&str>(&[]), "nothing");
        assert_eq!(listed(&["a", "b"]), "a, b");
        assert_eq!([0, 1, 2].map(|count| counted(count, "file")), ["0 files", "1 file", "2 files"]);
    }
}
