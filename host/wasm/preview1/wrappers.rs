//! The functions that are added to a module: one around each WASI call, which moves its pointers,
//! and the allocator that gives the adapter its two pages.

use super::layout::{PAGE, SHIFT};
use wasm_encoder::{BlockType, Function, InstructionSink, MemArg, ValType};

/// In the first hidden page: how many bytes the allocator has handed out, and room for one list.
const HANDED_OUT: u32 = 0;
const LIST: u32 = 8;
/// As on Linux. Any more buffers make a short read or write.
const MOST_BUFFERS: i32 = 1024;

pub const EXIT: &str = "proc_exit";

/// A parameter that points at further pointers.
#[derive(Clone, Copy, PartialEq)]
enum List {
    None,
    /// The second has an address and a length for each buffer, and the third counts those.
    Buffers,
    /// The first is filled with the address of each string.
    Strings,
}

/// Which parameters of a call are plain pointers, and what list it has.
fn pointers_of(call: &str) -> (&'static [u32], List) {
    match call {
        "args_get" | "environ_get" => (&[1], List::Strings),
        "fd_read" | "fd_write" => (&[3], List::Buffers),
        "fd_pread" | "fd_pwrite" | "sock_send" => (&[4], List::Buffers),
        "sock_recv" => (&[4, 5], List::Buffers),
        "random_get" => (&[0], List::None),
        "args_sizes_get" | "environ_sizes_get" => (&[0, 1], List::None),
        "poll_oneoff" => (&[0, 1, 3], List::None),
        "clock_res_get"
        | "fd_fdstat_get"
        | "fd_filestat_get"
        | "fd_prestat_get"
        | "fd_prestat_dir_name"
        | "fd_tell"
        | "path_create_directory"
        | "path_remove_directory"
        | "path_unlink_file" => (&[1], List::None),
        "clock_time_get" | "path_filestat_set_times" | "sock_accept" => (&[2], List::None),
        "fd_seek" => (&[3], List::None),
        "fd_readdir" | "path_rename" => (&[1, 4], List::None),
        "path_filestat_get" => (&[2, 4], List::None),
        "path_link" => (&[2, 5], List::None),
        "path_open" => (&[2, 8], List::None),
        "path_readlink" => (&[1, 3, 5], List::None),
        "path_symlink" => (&[0, 3], List::None),
        _ => (&[], List::None),
    }
}

/// Turns the address on the stack into a real one. One near the top stays out of bounds.
pub fn shift_address(code: &mut InstructionSink<'_>, spare_local: u32) {
    let highest = (u32::MAX - SHIFT) as i32;
    code.local_tee(spare_local).i32_const(highest);
    code.local_get(spare_local).i32_const(highest).i32_lt_u().select();
    code.i32_const(SHIFT as i32).i32_add();
}

fn word(memory: u32, offset: u32) -> MemArg {
    MemArg { offset: offset.into(), align: 2, memory_index: memory }
}

pub struct Wrapper {
    pub import: u32,
    pub parameters: u32,
    pub memory: u32,
}

impl Wrapper {
    pub fn around(&self, call: &str) -> Function {
        let (pointers, list) = pointers_of(call);
        let mut function = Function::new([(2, ValType::I32)]);
        let mut code = function.instructions();
        match list {
            List::Buffers => self.copy_buffers_in(&mut code),
            List::Strings => self.clear_list(&mut code),
            List::None => {}
        }
        for parameter in 0..self.parameters {
            if (list, parameter) == (List::Buffers, 1) || (list, parameter) == (List::Strings, 0) {
                code.i32_const(LIST as i32);
            } else {
                code.local_get(parameter);
            }
            if pointers.contains(&parameter) {
                shift_address(&mut code, self.spare());
            }
        }
        if call == EXIT {
            // A status has eight bits, and 256 must not become 0.
            code.i32_const(255).local_get(0).i32_const(255).i32_lt_u().select();
        }
        code.call(self.import);
        if list == List::Strings {
            self.copy_strings_out(&mut code);
        }
        code.end();
        function
    }

    /// The local that counts bytes along a list.
    fn place(&self) -> u32 {
        self.parameters
    }

    fn spare(&self) -> u32 {
        self.parameters + 1
    }

    fn copy_buffers_in(&self, code: &mut InstructionSink<'_>) {
        const BUFFERS: u32 = 1;
        const COUNT: u32 = 2;
        let place = self.place();
        // count = min(count, MOST_BUFFERS)
        code.local_get(COUNT).i32_const(MOST_BUFFERS);
        code.local_get(COUNT).i32_const(MOST_BUFFERS).i32_lt_u().select().local_set(COUNT);
        // while place < count * 8
        code.loop_(BlockType::Empty);
        code.local_get(place).local_get(COUNT).i32_const(8).i32_mul().i32_lt_u();
        code.if_(BlockType::Empty);
        // The address, moved.
        code.local_get(place);
        code.local_get(BUFFERS).local_get(place).i32_add().i32_load(word(self.memory, SHIFT));
        shift_address(code, self.spare());
        code.i32_store(word(self.memory, LIST));
        // The length.
        code.local_get(place);
        code.local_get(BUFFERS).local_get(place).i32_add().i32_load(word(self.memory, SHIFT + 4));
        code.i32_store(word(self.memory, LIST + 4));
        code.local_get(place).i32_const(8).i32_add().local_set(place).br(1);
        code.end().end();
    }

    /// The call does not say how many strings there are, so a zero marks the end. The adapter holds
    /// them all in one page, so their addresses fit in another.
    fn clear_list(&self, code: &mut InstructionSink<'_>) {
        code.i32_const(LIST as i32).i32_const(0).i32_const((PAGE - LIST) as i32);
        code.memory_fill(self.memory);
    }

    fn copy_strings_out(&self, code: &mut InstructionSink<'_>) {
        const STRINGS: u32 = 0;
        let place = self.place();
        let address = self.spare();
        // while (address = list[place]) != 0
        code.loop_(BlockType::Empty);
        code.local_get(place).i32_load(word(self.memory, LIST)).local_tee(address);
        code.if_(BlockType::Empty);
        // strings[place] = address - SHIFT
        code.local_get(STRINGS).local_get(place).i32_add();
        code.local_get(address).i32_const(SHIFT as i32).i32_sub();
        code.i32_store(word(self.memory, SHIFT));
        code.local_get(place).i32_const(4).i32_add().local_set(place).br(1);
        code.end().end();
    }
}

/// `cabi_realloc`, which the adapter calls twice, for one page each time.
pub fn allocator(memory: u32) -> Function {
    const SIZE: u32 = 3;
    let handed_out = word(memory, HANDED_OUT);
    let mut function = Function::new([]);
    let mut code = function.instructions();
    // The result is PAGE + handed_out.
    code.i32_const(0).i32_load(handed_out).i32_const(PAGE as i32).i32_add();
    // handed_out += size
    code.i32_const(0);
    code.i32_const(0).i32_load(handed_out).local_get(SIZE).i32_add();
    code.i32_store(handed_out);
    // Any more would be the module's own memory.
    code.i32_const(0).i32_load(handed_out).i32_const((SHIFT - PAGE) as i32).i32_gt_u();
    code.if_(BlockType::Empty).unreachable().end();
    code.end();
    function
}
