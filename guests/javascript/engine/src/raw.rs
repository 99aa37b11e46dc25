//! All that is unsafe: the parts of QuickJS that rquickjs does not wrap, and what C and the host
//! call by name. It all runs inside the sandbox, on one thread.

use rquickjs::{Ctx, Error, Module, Result, TypedArray, Value, qjs};
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::{self, NonNull};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Script,
    Module,
}

/// Whether bytecode keeps the text that `Function.prototype.toString` gives.
#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    Kept,
    Dropped,
}

/// Takes over a value that QuickJS gave.
///
/// # Safety
/// The caller must own one reference to `value`, which must belong to the runtime of `ctx`.
unsafe fn owned<'js>(ctx: &Ctx<'js>, value: qjs::JSValue) -> Result<Value<'js>> {
    // SAFETY: as the caller promises.
    let value = unsafe { Value::from_raw(ctx.clone(), value) };
    if value.is_exception() { Err(Error::Exception) } else { Ok(value) }
}

pub fn compile<'js>(ctx: &Ctx<'js>, name: &str, source: &str, kind: Kind) -> Result<Value<'js>> {
    let name = CString::new(name)?;
    // Source may hold a NUL, which a CString refuses. QuickJS wants one more after its end.
    let ended = [source.as_bytes(), b"\0"].concat();
    let kind =
        if kind == Kind::Module { qjs::JS_EVAL_TYPE_MODULE } else { qjs::JS_EVAL_TYPE_GLOBAL };
    let flags = (kind | qjs::JS_EVAL_FLAG_COMPILE_ONLY) as i32;
    let context = ctx.as_raw().as_ptr();
    // SAFETY: both texts outlive the call, which gives an owned value.
    unsafe {
        let text = ended.as_ptr().cast();
        owned(ctx, qjs::JS_Eval(context, text, source.len() as _, name.as_ptr(), flags))
    }
}

pub fn evaluate(compiled: Value<'_>) -> Result<Value<'_>> {
    let context = compiled.ctx().as_raw().as_ptr();
    // SAFETY: the call consumes the reference that is made for it, and gives an owned value.
    unsafe {
        let reference = qjs::JS_DupValue(context, compiled.as_raw());
        owned(compiled.ctx(), qjs::JS_EvalFunction(context, reference))
    }
}

pub fn write_bytecode(compiled: &Value<'_>, source: Source) -> Result<Vec<u8>> {
    let context = compiled.ctx().as_raw().as_ptr();
    let mut flags = qjs::JS_WRITE_OBJ_BYTECODE;
    if source == Source::Dropped {
        flags |= qjs::JS_WRITE_OBJ_STRIP_SOURCE;
    }
    let mut size = 0;
    // SAFETY: a buffer that is not null has `size` bytes, and is ours to free.
    unsafe {
        let buffer = qjs::JS_WriteObject(context, &mut size, compiled.as_raw(), flags as i32);
        if buffer.is_null() {
            return Err(Error::Exception);
        }
        let bytes = std::slice::from_raw_parts(buffer, size as usize).to_vec();
        qjs::js_free(context, buffer.cast());
        Ok(bytes)
    }
}

pub fn read_bytecode<'js>(ctx: &Ctx<'js>, bytecode: &[u8]) -> Result<Value<'js>> {
    let context = ctx.as_raw().as_ptr();
    let flags = qjs::JS_READ_OBJ_BYTECODE as i32;
    // SAFETY: the library passes only what this engine wrote. QuickJS copies it.
    unsafe {
        owned(ctx, qjs::JS_ReadObject(context, bytecode.as_ptr(), bytecode.len() as _, flags))
    }
}

pub fn read_module<'js>(ctx: &Ctx<'js>, bytecode: &[u8]) -> Result<Module<'js>> {
    // SAFETY: as in `read_bytecode`.
    unsafe { Module::load(ctx.clone(), bytecode) }
}

/// Gives `work` a context of the same runtime, whose modules go when it ends. It can only compile.
pub fn in_spare_context<'js, T>(ctx: &Ctx<'js>, work: impl FnOnce(&Ctx<'js>) -> T) -> Result<T> {
    // SAFETY: the runtime's lock is held for `'js`. `from_raw` takes a reference of its own, so the
    // context lives for as long as any value of it does.
    let spare = unsafe {
        let runtime = qjs::JS_GetRuntime(ctx.as_raw().as_ptr());
        let context = NonNull::new(qjs::JS_NewContextRaw(runtime)).ok_or(Error::Allocation)?;
        qjs::JS_AddIntrinsicEval(context.as_ptr());
        qjs::JS_AddIntrinsicRegExpCompiler(context.as_ptr());
        let spare = Ctx::from_raw(context);
        qjs::JS_FreeContext(context.as_ptr());
        spare
    };
    Ok(work(&spare))
}

pub fn run_jobs(ctx: &Ctx<'_>) -> Result<()> {
    loop {
        let mut context = ptr::null_mut();
        // SAFETY: the runtime's lock is held while `ctx` lives.
        let ran = unsafe {
            qjs::JS_ExecutePendingJob(qjs::JS_GetRuntime(ctx.as_raw().as_ptr()), &mut context)
        };
        if ran == 0 {
            return Ok(());
        }
        if ran < 0 {
            return Err(Error::Exception);
        }
    }
}

/// Makes an array in one step, where setting each item would look it up and grow the array.
pub fn array_of<'js>(ctx: &Ctx<'js>, items: &[Value<'js>]) -> Result<Value<'js>> {
    let context = ctx.as_raw().as_ptr();
    let mut references = Vec::new();
    references.try_reserve_exact(items.len()).map_err(|_| Error::Allocation)?;
    // SAFETY: the call consumes the references that are made for it, and gives an owned value.
    unsafe {
        for item in items {
            references.push(qjs::JS_DupValue(context, item.as_raw()));
        }
        owned(ctx, qjs::JS_NewArrayFrom(context, items.len() as _, references.as_ptr()))
    }
}

/// A detached array has no bytes.
pub fn copy_of(array: &TypedArray<'_, u8>) -> Vec<u8> {
    // SAFETY: no JavaScript runs while the slice is held.
    unsafe { array.as_bytes().unwrap_or_default().to_vec() }
}

/// What an object really is, whatever its prototype says.
pub fn class_name<'js>(value: Value<'js>) -> Result<Option<Value<'js>>> {
    if !value.is_object() {
        return Ok(None);
    }
    let context = value.ctx().as_raw().as_ptr();
    // SAFETY: an object has a class. Its name is an owned atom, and the string an owned value.
    unsafe {
        let class = qjs::JS_GetClassID(value.as_raw());
        let atom = qjs::JS_GetClassName(qjs::JS_GetRuntime(context), class);
        let name = qjs::JS_AtomToString(context, atom);
        qjs::JS_FreeAtom(context, atom);
        owned(value.ctx(), name).map(Some)
    }
}

/// QuickJS asks this for the local time's offset, and reads nothing else. WASI's own has no zones.
#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_localtime_r(
    time: *const libc::time_t,
    fields: *mut libc::tm,
) -> *mut libc::tm {
    // SAFETY: QuickJS passes two of its own locals.
    unsafe { (*fields).__tm_gmtoff = crate::time_zones::local_offset(*time) };
    fields
}

/// QuickJS asks this for its seeds as it starts, when there is no host. The library replaces
/// `Math.random`, and nothing else rests on them.
#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_getentropy(buffer: *mut u8, size: usize) -> libc::c_int {
    // SAFETY: QuickJS passes a buffer of that size.
    unsafe { buffer.write_bytes(0x5a, size) };
    0
}

unsafe extern "C" {
    safe fn __real_fmod(dividend: f64, divisor: f64) -> f64;
    fn __real_js_atod(
        text: *const c_char,
        end: *mut *const c_char,
        radix: c_int,
        flags: c_int,
        scratch: *mut c_void,
    ) -> f64;
}

/// Reads a number. QuickJS works with big integers, where Rust mostly needs one multiplication.
#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_js_atod(
    text: *const c_char,
    end: *mut *const c_char,
    radix: c_int,
    flags: c_int,
    scratch: *mut c_void,
) -> f64 {
    // SAFETY: its one caller passes a number's own digits, with a NUL after them.
    let digits = unsafe { CStr::from_ptr(text) };
    if radix == 10
        && end.is_null()
        && let Ok(Ok(number)) = digits.to_str().map(str::parse)
    {
        return number;
    }
    // SAFETY: these are the arguments that were meant for it.
    unsafe { __real_js_atod(text, end, radix, flags, scratch) }
}

/// `%` past 32 bits. The C library works bit by bit, where whole numbers need one instruction.
#[unsafe(no_mangle)]
extern "C" fn __wrap_fmod(dividend: f64, divisor: f64) -> f64 {
    let is_whole = |number: f64| (1.0..9e18).contains(&number) && number.trunc() == number;
    if is_whole(dividend) && is_whole(divisor) {
        return (dividend as u64 % divisor as u64) as f64;
    }
    __real_fmod(dividend, divisor)
}

/// Gives the host room for what it passes.
#[unsafe(export_name = "subharness-reserve")]
extern "C" fn reserve(size: usize) -> *mut u8 {
    Box::leak(vec![0; size].into_boxed_slice()).as_mut_ptr()
}

/// Whether a step failed, and the address and size of what it made, or of why it failed.
fn report(result: std::result::Result<Vec<u8>, String>) -> *const [usize; 3] {
    let has_failed = usize::from(result.is_err());
    let bytes = result.unwrap_or_else(String::into_bytes).leak();
    Box::leak(Box::new([has_failed, bytes.as_ptr() as usize, bytes.len()]))
}

#[unsafe(export_name = "subharness-compile")]
unsafe extern "C" fn compile_library(text: *mut u8, size: usize) -> *const [usize; 3] {
    // SAFETY: the host passes what `reserve` gave it, once.
    let text = unsafe { Box::from_raw(ptr::slice_from_raw_parts_mut(text, size)) };
    report(crate::engine::compile_library(&String::from_utf8_lossy(&text)))
}

#[unsafe(export_name = "subharness-initialize")]
unsafe extern "C" fn initialize(
    bytecode: *mut u8,
    bytecode_size: usize,
    data: *mut u8,
    data_size: usize,
) -> *const [usize; 3] {
    // SAFETY: the host passes what `reserve` gave it, once.
    let (bytecode, data) = unsafe {
        let bytecode = Box::from_raw(ptr::slice_from_raw_parts_mut(bytecode, bytecode_size));
        (bytecode, std::slice::from_raw_parts(data, data_size))
    };
    report(crate::engine::initialize(bytecode, data).map(|()| Vec::new()))
}
