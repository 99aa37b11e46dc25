//! The folders that a file adds to `sys.path`, as far as they follow from `__file__` and plain text.

use super::imports::last_name;
use crate::rules::path::{LONGEST, joined};
use ruff_python_ast::visitor::{Visitor, walk_stmt};
use ruff_python_ast::{Expr, ExprCall, Number, Operator, Stmt};
use std::collections::HashMap;

/// Each is a path from the script's folder, as `file` is.
pub(super) fn added_folders(file: &str, statements: &[Stmt]) -> Vec<String> {
    let variables = HashMap::from([("__file__".to_owned(), file.to_owned())]);
    let mut search = Search { variables, folders: Vec::new() };
    search.visit_body(statements);
    search.folders
}

/// Two paths as one, with a `..` left only at the start. `None` if either is absolute or too long.
pub(super) fn join(first: &str, second: &str) -> Option<String> {
    if first.starts_with('/') || second.starts_with('/') || first.len() + second.len() > LONGEST {
        return None;
    }
    Some(joined(first, second))
}

struct Search {
    variables: HashMap<String, String>,
    folders: Vec<String>,
}

impl Search {
    fn path_of(&self, expression: &Expr) -> Option<String> {
        match expression {
            Expr::StringLiteral(text) => join("", text.value.to_str()),
            Expr::Name(name) => self.variables.get(name.id.as_str()).cloned(),
            Expr::Attribute(attribute) if attribute.attr.as_str() == "parent" => {
                join(&self.path_of(&attribute.value)?, "..")
            }
            Expr::BinOp(division) if division.op == Operator::Div => {
                join(&self.path_of(&division.left)?, &self.path_of(&division.right)?)
            }
            Expr::Subscript(item) => {
                let parents = item.value.as_attribute_expr()?;
                let Number::Int(index) = &item.slice.as_number_literal_expr()?.value else {
                    return None;
                };
                if parents.attr.as_str() != "parents" {
                    return None;
                }
                let climb = "../".repeat(usize::from(index.as_u8()?) + 1);
                join(&self.path_of(&parents.value)?, &climb)
            }
            Expr::Call(call) => self.result_of(call),
            _ => None,
        }
    }

    fn result_of(&self, call: &ExprCall) -> Option<String> {
        let function = last_name(&call.func)?;
        let mut path = match function {
            "resolve" | "absolute" | "as_posix" | "joinpath" => {
                self.path_of(&call.func.as_attribute_expr()?.value)?
            }
            "Path" | "str" | "fspath" | "join" | "dirname" => String::new(),
            "abspath" | "realpath" | "normpath" => String::new(),
            _ => return None,
        };
        for argument in &call.arguments.args {
            path = join(&path, &self.path_of(argument)?)?;
        }
        if function == "dirname" { join(&path, "..") } else { Some(path) }
    }
}

/// The last argument of `sys.path.insert` or `sys.path.append`.
fn added_by(statement: &Stmt) -> Option<&Expr> {
    let call = statement.as_expr_stmt()?.value.as_call_expr()?;
    let method = call.func.as_attribute_expr()?;
    let list = method.value.as_attribute_expr()?;
    let is_search_path = list.attr.as_str() == "path" && last_name(&list.value) == Some("sys");
    if !is_search_path || !matches!(method.attr.as_str(), "insert" | "append") {
        return None;
    }
    call.arguments.args.last()
}

impl Visitor<'_> for Search {
    fn visit_stmt(&mut self, statement: &Stmt) {
        if let Stmt::Assign(assignment) = statement
            && let [Expr::Name(name)] = assignment.targets.as_slice()
            && let Some(path) = self.path_of(&assignment.value)
        {
            self.variables.insert(name.id.to_string(), path);
        }
        if let Some(added) = added_by(statement) {
            self.folders.extend(self.path_of(added));
        }
        walk_stmt(self, statement);
    }

    /// No statement lies inside an expression.
    fn visit_expr(&mut self, _: &Expr) {}
}

#[cfg(test)]
mod tests {
    use super::super::syntax::parse;
    use super::*;

    #[test]
    fn the_usual_spellings_of_a_folder_are_followed() {
        for (added, folder) in [
            ("str(Path(__file__).resolve().parent.parent)", Some("..")),
            ("str(pathlib.Path(__file__).parents[1] / 'src')", Some("../src")),
            ("os.path.join(os.path.dirname(os.path.abspath(__file__)), 'lib')", Some("lib")),
            ("str(HERE.joinpath('a', 'b'))", Some("a/b")),
            ("'/opt/lib'", None),
            ("os.environ['LIB']", None),
        ] {
            let source = format!("HERE = Path(__file__).parent\nif 1: sys.path.insert(0, {added})");
            let found = parse("a.py", &source, |code| added_folders("a.py", code)).unwrap();
            assert_eq!(found, Vec::from_iter(folder), "{added}");
        }
    }
}
