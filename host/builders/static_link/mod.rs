//! Makes one core module of the Python runtime's shared libraries.
//!
//! componentize-py leaves CPython, libc and its own code as modules that are linked at each start. So
//! every address is read from a global, every call between them is indirect, and every run fills a
//! table of thousands of functions. Once the snapshot is taken none of that can change, so it is all
//! worked out here. The result is validated, and is a guest like any other.

mod library;
mod links;
mod merge;

use library::Result;
use wit_component::{ComponentEncoder, DecodedWasm, StringEncoding};

/// Gives a component with the same imports and exports.
pub fn link_statically(component: &[u8]) -> Result<Vec<u8>> {
    let DecodedWasm::Component(resolve, world) = wit_component::decode(component)? else {
        return Err("it is not a component".into());
    };
    let mut module = merge::merge(&links::Links::of(component)?)?;
    wit_component::embed_component_metadata(&mut module, &resolve, world, StringEncoding::UTF8)?;
    Ok(ComponentEncoder::default().validate(true).module(&module)?.encode()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A library that reads a number at an address from its table, through a function of another.
    const LINKED_AT_EACH_START: &str = r#"(component
        (core module $main
            (memory (export "memory") 1)
            (global (export "stack") (mut i32) (i32.const 64))
            (global (export "base") i32 (i32.const 8))
            (global (export "number") (mut i32) (i32.const 12))
            (data (i32.const 12) "*")
            (func (export "load") (param i32) (result i32) (i32.load (local.get 0))))
        (core module $library
            (import "env" "memory" (memory 1))
            (import "env" "stack" (global $stack (mut i32)))
            (import "env" "base" (global $base i32))
            (import "env" "load" (func $load (param i32) (result i32)))
            (import "GOT.mem" "number" (global $number (mut i32)))
            (global $own i32 (i32.add (global.get $base) (i32.const 2)))
            (func (export "job#run") (result i32)
                (global.set $stack (i32.add (global.get $stack) (global.get $own)))
                (i32.add (global.get $stack) (call $load (global.get $number))))
            MORE)
        (core instance $main (instantiate $main))
        (core instance $library (instantiate $library
            (with "env" (instance $main))
            (with "GOT.mem" (instance (export "number" (global $main "number")))))))"#;

    fn merged(more: &str) -> Result<Vec<u8>> {
        let component = wat::parse_str(LINKED_AT_EACH_START.replace("MORE", more))?;
        merge::merge(&links::Links::of(&component)?)
    }

    #[test]
    fn addresses_become_constants_and_the_code_does_what_it_did() {
        let module = merged("").unwrap();

        assert_eq!(library::Library::read(&module).unwrap().globals.len(), 1);
        let engine = wasmi::Engine::default();
        let module = wasmi::Module::new(&engine, &module).unwrap();
        let mut store = wasmi::Store::new(&engine, ());
        let instance = wasmi::Linker::new(&engine).instantiate_and_start(&mut store, &module);
        let run = instance.unwrap().get_typed_func::<(), i32>(&store, "job#run").unwrap();
        assert_eq!(run.call(&mut store, ()).unwrap(), 64 + 10 + 42);
        assert_eq!(run.call(&mut store, ()).unwrap(), 64 + 20 + 42);
    }

    #[test]
    fn what_could_not_be_worked_out_beforehand_is_refused() {
        for (more, why) in [
            ("(func $start) (start $start)", "start function"),
            ("(data \"passive\")", "fills its memory as it runs"),
            ("(memory 1)", "one table and one memory"),
        ] {
            assert!(merged(more).unwrap_err().to_string().contains(why), "{more}");
        }
    }
}
