//! Makes a JavaScript component: the engine is given its library, and its memory is kept as it then
//! is. So no run pays for starting either.

use crate::builders::ComponentParts;
use crate::rules::admission::{PACKAGE, split_version};
use crate::rules::error::{Error, Result};
use futures_util::FutureExt;
use std::collections::BTreeMap;
use wasm_encoder::{
    CodeSection, ExportKind, ExportSection, Function, FunctionSection, TypeSection,
};
use wasmtime::{Config, Engine, FuncType, Instance, Linker, Module, OptLevel, Store, Val};
use wasmtime::{bail, format_err};
use wasmtime_wizer::{InstanceState, SnapshotVal, Wizer};

const INITIALIZE: &str = "subharness-initialize";

pub fn make_component(parts: &ComponentParts) -> Result<Vec<u8>> {
    make(parts).map_err(|why| {
        Error::invalid(format!("the JavaScript build did not work: {why:#}"))
            .with_help("put right what it reports, and try again")
    })
}

fn make(parts: &ComponentParts) -> wasmtime::Result<Vec<u8>> {
    let mut wizer = Wizer::new();
    wizer.init_func(INITIALIZE);
    let (context, instrumented) = wizer.instrument(&parts.engine)?;
    // It runs once, for less time than optimising it would take.
    let compiler = Engine::new(Config::new().cranelift_opt_level(OptLevel::None))?;
    let module = Module::from_binary(&compiler, &instrumented)?;
    let bytecode = Started::new(&module)?.call("subharness-compile", &[&parts.library])?;
    let mut started = Started::new(&module)?;
    started.call(INITIALIZE, &[&bytecode, &parts.data])?;
    let snapshot = wizer.snapshot(&context, &mut started).now_or_never();
    let snapshot = snapshot.ok_or_else(|| format_err!("the snapshot waited"))??;

    let mut encoder = wit_component::ComponentEncoder::default().validate(true);
    encoder = encoder.module(&snapshot).map_err(|why| format_err!("{why:#}"))?;
    for (name, functions) in closed_imports(&module, &parts.interfaces) {
        let stand_in = module_that_traps(&functions)?;
        encoder = encoder.adapter(name, &stand_in).map_err(|why| format_err!("{why:#}"))?;
    }
    encoder.encode().map_err(|why| format_err!("{why:#}"))
}

struct Started {
    store: Store<()>,
    instance: Instance,
}

impl Started {
    /// Nothing is in reach. QuickJS reads a clock as it starts, and gets zero.
    fn new(module: &Module) -> wasmtime::Result<Self> {
        let mut store = Store::new(module.engine(), ());
        let mut linker = Linker::new(module.engine());
        linker.allow_shadowing(true).define_unknown_imports_as_traps(module)?;
        for import in module.imports() {
            if import.module().starts_with("wasi:clocks/")
                && let Some(signature) = import.ty().func()
            {
                linker.func_new(
                    import.module(),
                    import.name(),
                    signature.clone(),
                    |_, _, results| {
                        results.fill(Val::I64(0));
                        Ok(())
                    },
                )?;
            }
        }
        let instance = linker.instantiate(&mut store, module)?;
        Ok(Self { store, instance })
    }

    /// Each input is passed as its address and its size. The answer is the address of three words:
    /// whether the call failed, and the address and size of what it made, or of why it failed.
    fn call(&mut self, name: &str, inputs: &[&[u8]]) -> wasmtime::Result<Vec<u8>> {
        let Self { store, instance } = self;
        let Some(memory) = instance.get_memory(&mut *store, "memory") else { bail!("no memory") };
        let Some(function) = instance.get_func(&mut *store, name) else { bail!("no {name}") };
        let reserve = instance.get_typed_func::<i32, i32>(&mut *store, "subharness-reserve")?;
        let mut arguments = Vec::new();
        for input in inputs {
            let size = i32::try_from(input.len())?;
            let address = reserve.call(&mut *store, size)?;
            memory.write(&mut *store, address as usize, input)?;
            arguments.extend([Val::I32(address), Val::I32(size)]);
        }
        let mut answer = [Val::I32(0)];
        function.call(&mut *store, &arguments, &mut answer)?;

        let mut words = [[0; 4]; 3];
        memory.read(&*store, answer[0].unwrap_i32() as usize, words.as_flattened_mut())?;
        let [has_failed, address, size] = words.map(|word| u32::from_le_bytes(word) as usize);
        let Some(made) = memory.data(&*store).get(address..address + size) else {
            bail!("no answer")
        };
        if has_failed != 0 {
            bail!("{}", String::from_utf8_lossy(made));
        }
        Ok(made.to_vec())
    }
}

/// Wizer names only what it has itself exported.
impl InstanceState for Started {
    async fn global_get(&mut self, name: &str, _: wasmtime_wizer::ValType) -> SnapshotVal {
        let global = self.instance.get_global(&mut self.store, name).expect("an exported global");
        SnapshotVal::I32(
            global.get(&mut self.store).i32().expect("the engine's globals are addresses"),
        )
    }

    async fn memory_contents(&mut self, name: &str, contents: impl FnOnce(&[u8]) + Send) {
        let memory = self.instance.get_memory(&mut self.store, name).expect("an exported memory");
        contents(memory.data(&self.store));
    }
}

type Functions<'a> = BTreeMap<&'a str, FuncType>;

/// The engine imports every interface of the host. A project keeps only what its whitelist opens.
fn closed_imports<'a>(module: &'a Module, open: &[String]) -> BTreeMap<&'a str, Functions<'a>> {
    let mut closed: BTreeMap<&str, Functions> = BTreeMap::new();
    for import in module.imports() {
        if let Some(interface) = split_version(import.module()).0.strip_prefix(PACKAGE)
            && !open.iter().any(|name| name == interface)
            && let Some(signature) = import.ty().func()
        {
            closed.entry(import.module()).or_default().insert(import.name(), signature.clone());
        }
    }
    closed
}

fn module_that_traps(functions: &Functions) -> wasmtime::Result<Vec<u8>> {
    let mut types = TypeSection::new();
    let mut declarations = FunctionSection::new();
    let mut exports = ExportSection::new();
    let mut code = CodeSection::new();
    for (name, signature) in functions {
        let index = types.len();
        types.ty().function(encoded(signature.params())?, encoded(signature.results())?);
        declarations.function(index);
        exports.export(name, ExportKind::Func, index);
        let mut body = Function::new([]);
        body.instructions().unreachable().end();
        code.function(&body);
    }
    let mut module = wasm_encoder::Module::new();
    module.section(&types).section(&declarations).section(&exports).section(&code);
    Ok(module.finish())
}

fn encoded(
    types: impl Iterator<Item = wasmtime::ValType>,
) -> wasmtime::Result<Vec<wasm_encoder::ValType>> {
    let mut encoded = Vec::new();
    for value_type in types {
        encoded.push(match value_type {
            wasmtime::ValType::I32 => wasm_encoder::ValType::I32,
            wasmtime::ValType::I64 => wasm_encoder::ValType::I64,
            other => bail!("the engine imports a function of {other}"),
        });
    }
    Ok(encoded)
}
