//! Reads what each file under `host/` refers to, leaving out its unit tests.

use crate::fixture::root;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;
use syn::visit::{self, Visit};
use syn::{Attribute, ItemMod, ItemUse, UseTree, Visibility};

/// Each file, by its path from `host/`.
pub static FILES: LazyLock<BTreeMap<String, Source>> = LazyLock::new(|| {
    let mut files = BTreeMap::new();
    read_module(&mut files, "lib.rs", "");
    read_module(&mut files, "main.rs", "");
    files
});

#[derive(Default)]
pub struct Source {
    /// As `gate::pass`, and empty for a crate's root.
    module: String,
    children: Vec<String>,
    /// As they are written, such as `std::fs::File` or `super::budget::Budget`.
    pub paths: BTreeSet<String>,
    /// Where each name that it only passes on comes from.
    reexports: BTreeMap<String, String>,
}

fn join(module: &str, rest: &str) -> String {
    if module.is_empty() { rest.to_owned() } else { format!("{module}::{rest}") }
}

fn read_module(files: &mut BTreeMap<String, Source>, file: &str, module: &str) {
    let text = std::fs::read_to_string(root().join("host").join(file)).unwrap();
    let mut source = Source { module: module.to_owned(), ..Source::default() };
    source.visit_file(&syn::parse_file(&text).unwrap());
    for child in &source.children {
        let child = join(module, child);
        let stem = child.replace("::", "/");
        let is_folder = root().join("host").join(&stem).join("mod.rs").exists();
        let file = if is_folder { format!("{stem}/mod.rs") } else { format!("{stem}.rs") };
        read_module(files, &file, &child);
    }
    files.insert(file.to_owned(), source);
}

fn is_only_for_tests(attributes: &[Attribute]) -> bool {
    attributes.iter().any(|attribute| {
        let condition = attribute.parse_args::<syn::Ident>();
        attribute.path().is_ident("cfg")
            && condition.is_ok_and(|name| name == "test" || name == "skips_the_gate")
    })
}

fn flatten(prefix: &str, tree: &UseTree, paths: &mut Vec<String>) {
    match tree {
        UseTree::Path(step) => flatten(&join(prefix, &step.ident.to_string()), &step.tree, paths),
        UseTree::Name(last) if last.ident == "self" => paths.push(prefix.to_owned()),
        UseTree::Name(last) => paths.push(join(prefix, &last.ident.to_string())),
        UseTree::Rename(last) => paths.push(join(prefix, &last.ident.to_string())),
        UseTree::Glob(_) => paths.push(prefix.to_owned()),
        UseTree::Group(group) => {
            for item in &group.items {
                flatten(prefix, item, paths);
            }
        }
    }
}

impl Visit<'_> for Source {
    fn visit_item_mod(&mut self, item: &ItemMod) {
        if is_only_for_tests(&item.attrs) {
            return;
        }
        if item.content.is_none() {
            self.children.push(item.ident.to_string());
        }
        visit::visit_item_mod(self, item);
    }

    fn visit_item_use(&mut self, item: &ItemUse) {
        let mut paths = Vec::new();
        flatten("", &item.tree, &mut paths);
        for path in paths {
            if matches!(item.vis, Visibility::Inherited) {
                self.paths.insert(path);
            } else {
                self.reexports.insert(path.rsplit("::").next().unwrap().to_owned(), path);
            }
        }
    }

    /// `pub(in crate::gate)` uses nothing.
    fn visit_visibility(&mut self, _: &Visibility) {}

    fn visit_path(&mut self, path: &syn::Path) {
        let names: Vec<String> = path.segments.iter().map(|name| name.ident.to_string()).collect();
        if names.len() > 1 {
            self.paths.insert(names.join("::"));
        }
        visit::visit_path(self, path);
    }
}

impl Source {
    /// The files that define what this one uses.
    pub fn uses(&self) -> BTreeSet<&'static str> {
        let mut files = BTreeSet::new();
        for path in &self.paths {
            if let Some((file, source)) = self.definer_of(path)
                && source.module != self.module
            {
                files.insert(file);
            }
        }
        files
    }

    /// `None` for a path that is not written from a module of this crate.
    fn definer_of(&self, path: &str) -> Option<(&'static str, &'static Source)> {
        let (first, rest) = path.split_once("::").unwrap_or((path, ""));
        let parent = self.module.rsplit_once("::").map_or("", |(parent, _)| parent);
        let absolute = match first {
            "crate" => rest.to_owned(),
            "super" => join(parent, rest),
            child if self.children.iter().any(|name| name == child) => join(&self.module, path),
            _ => return None,
        };

        let mut module = absolute.as_str();
        let mut item = "";
        loop {
            if let Some((file, source)) = FILES.iter().find(|(_, source)| source.module == module) {
                return match source.reexports.get(item) {
                    Some(origin) => source.definer_of(origin),
                    None => Some((file, source)),
                };
            }
            (module, item) = module.rsplit_once("::").unwrap_or(("", module));
        }
    }
}
