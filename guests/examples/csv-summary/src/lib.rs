//! Summarises a table with one header row. Any other layout gets a closer look, and never a guess.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use subharness::{Result, closer_look, incomplete};

#[derive(Deserialize, JsonSchema)]
struct Input {
    /// The CSV file.
    path: String,
}

#[derive(Serialize, JsonSchema)]
struct Summary {
    rows: usize,
    columns: Vec<Column>,
}

#[derive(Serialize, JsonSchema)]
struct Column {
    name: String,
    empty: usize,
    #[serde(flatten)]
    numbers: Option<Numbers>,
}

#[derive(Serialize, JsonSchema)]
struct Numbers {
    sum: f64,
    least: f64,
    greatest: f64,
}

subharness::program!(run);

fn run(Input { path }: Input) -> Result<Summary> {
    let bytes =
        std::fs::read(&path).or_else(|why| incomplete(format!("{path} cannot be read: {why}")))?;
    let Ok(text) = String::from_utf8(bytes) else { return closer_look("it is not UTF-8 text") };
    let rows =
        b",;\t".iter().map(|delimiter| split(&text, *delimiter)).max_by_key(|rows| width(rows));
    let Some((header, rows)) = rows.as_ref().and_then(|rows| rows.split_first()) else {
        return incomplete(format!("{path} is empty"));
    };
    if let Some(row) = rows.iter().position(|row| row.len() != header.len()) {
        let (found, wanted) = (rows[row].len(), header.len());
        return closer_look(format!(
            "row {} has {found} cells, and the first has {wanted}",
            row + 2
        ));
    } else if header.len() < 2
        || header.iter().any(|name| name.is_empty() || number(name).is_some())
    {
        return closer_look("its first row does not look like the header of a table");
    } else if rows.iter().any(|row| row == header || row[0].to_lowercase().starts_with("total")) {
        return closer_look("it has totals or another header among its rows");
    }
    let columns =
        header.iter().enumerate().map(|(at, name)| column(name, rows.iter().map(|row| &*row[at])));
    Ok(Summary { rows: rows.len(), columns: columns.collect::<Result<_>>()? })
}

fn split(text: &str, delimiter: u8) -> Vec<Vec<String>> {
    let mut reader = csv::ReaderBuilder::new();
    reader.has_headers(false).flexible(true).trim(csv::Trim::All).delimiter(delimiter);
    let rows = reader.from_reader(text.as_bytes()).into_records().flatten();
    let rows = rows.map(|row| row.iter().map(str::to_owned).collect::<Vec<_>>());
    rows.filter(|row| row.iter().any(|cell| !cell.is_empty())).collect()
}

fn width(rows: &[Vec<String>]) -> usize {
    rows.first().map_or(0, Vec::len)
}

fn number(cell: &str) -> Option<f64> {
    cell.parse().ok().filter(|number: &f64| number.is_finite())
}

/// Such as `1,5`, `$3` or `12%`, which only a reader who knows the source can be sure of.
fn is_dressed_number(cell: &str) -> bool {
    let bare: String = cell.chars().filter(|c| !" \u{a0}\u{202f},'’$€£%()".contains(*c)).collect();
    number(&bare.replace('.', "").replace('−', "-")).is_some()
}

fn column<'a>(name: &str, cells: impl Iterator<Item = &'a str>) -> Result<Column> {
    let (empty, filled): (Vec<&str>, Vec<&str>) = cells.partition(|cell| cell.is_empty());
    let numbers: Vec<f64> = filled.iter().filter_map(|cell| number(cell)).collect();
    let odd = filled.iter().find(|cell| number(cell).is_none());
    if let Some(odd) = odd.filter(|odd| !numbers.is_empty() || is_dressed_number(odd)) {
        return closer_look(format!(
            "the column {name} holds `{odd}`, which is not a plain number"
        ));
    }
    let numbers = (!numbers.is_empty()).then(|| Numbers {
        sum: numbers.iter().sum(),
        least: numbers.iter().copied().fold(f64::INFINITY, f64::min),
        greatest: numbers.iter().copied().fold(f64::NEG_INFINITY, f64::max),
    });
    Ok(Column { name: name.to_owned(), empty: empty.len(), numbers })
}
