//! Which library defines what another imports, as the component wires them together.

use super::library::{Library, Result};
use wasmparser::{ComponentAlias, Export, ExternalKind, Import, Instance, Parser, Payload};

/// A function or a global, by its index among those that its library defines.
#[derive(Clone, Copy)]
pub struct Definition {
    pub library: usize,
    pub index: usize,
}

/// An export of a core instance.
#[derive(Clone, Copy)]
struct Alias<'a> {
    instance: u32,
    name: &'a str,
}

#[derive(Default)]
pub struct Links<'a> {
    pub libraries: Vec<Library<'a>>,
    instances: Vec<Instance<'a>>,
    /// The component's core functions. One that the host supplies is `None`.
    functions: Vec<Option<Alias<'a>>>,
    globals: Vec<Option<Alias<'a>>>,
}

impl<'a> Links<'a> {
    pub fn of(component: &'a [u8]) -> Result<Self> {
        let mut links = Self::default();
        let mut depth = 0;
        for payload in Parser::new(0).parse_all(component) {
            match payload? {
                Payload::Version { .. } => depth += 1,
                Payload::End(_) => depth -= 1,
                payload if depth == 1 => links.take(component, payload)?,
                _ => {}
            }
        }
        Ok(links)
    }

    fn take(&mut self, component: &'a [u8], payload: Payload<'a>) -> Result<()> {
        match payload {
            Payload::ModuleSection { unchecked_range, .. } => {
                self.libraries.push(Library::read(&component[unchecked_range])?);
            }
            Payload::InstanceSection(section) => {
                for instance in section {
                    self.instances.push(instance?);
                }
            }
            Payload::ComponentAliasSection(section) => {
                for alias in section {
                    self.take_alias(alias?);
                }
            }
            Payload::ComponentCanonicalSection(section) => {
                for function in section {
                    if !matches!(function?, wasmparser::CanonicalFunction::Lift { .. }) {
                        self.functions.push(None);
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn take_alias(&mut self, alias: ComponentAlias<'a>) {
        let ComponentAlias::CoreInstanceExport { kind, instance_index, name } = alias else {
            return;
        };
        let alias = Some(Alias { instance: instance_index, name });
        match kind {
            ExternalKind::Func => self.functions.push(alias),
            ExternalKind::Global => self.globals.push(alias),
            _ => {}
        }
    }

    /// Where a library's function or global is defined. `None` if no library defines it.
    pub fn definition(&self, library: usize, kind: ExternalKind, index: u32) -> Option<Definition> {
        let parts = &self.libraries[library];
        let index = index as usize;
        let (import, imported) = match kind {
            ExternalKind::Func => {
                let imports = &parts.imported_functions;
                (imports.get(index).map(|(import, _)| import), imports.len())
            }
            _ => (parts.imported_globals.get(index), parts.imported_globals.len()),
        };
        match import {
            Some(import) => self.exported_by(self.given_to(library, import)?, import.name),
            None if parts.shares_the_memory() => {
                Some(Definition { library, index: index - imported })
            }
            None => None,
        }
    }

    /// The instance that a library is given for an import. Each library is instantiated once.
    fn given_to(&self, library: usize, import: &Import<'_>) -> Option<u32> {
        for instance in &self.instances {
            if let Instance::Instantiate { module_index, args } = instance
                && *module_index as usize == library
            {
                return Some(args.iter().find(|given| given.name == import.module)?.index);
            }
        }
        None
    }

    fn exported_by(&self, instance: u32, name: &str) -> Option<Definition> {
        let named = |exports: &[Export<'a>]| exports.iter().find(|one| one.name == name).copied();
        match self.instances.get(instance as usize)? {
            Instance::Instantiate { module_index, .. } => {
                let library = *module_index as usize;
                let export = named(&self.libraries.get(library)?.exports)?;
                self.definition(library, export.kind, export.index)
            }
            Instance::FromExports(exports) => {
                let export = named(exports)?;
                let aliases =
                    if export.kind == ExternalKind::Func { &self.functions } else { &self.globals };
                let alias = (*aliases.get(export.index as usize)?)?;
                self.exported_by(alias.instance, alias.name)
            }
        }
    }
}
