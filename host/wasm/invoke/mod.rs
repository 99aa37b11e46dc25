//! Ordinary WIT functions, called with JSON.

mod from_json;
mod function;
mod schema;
mod to_json;

pub use function::Function;
