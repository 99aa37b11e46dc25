//! A component of ordinary WIT functions, which knows nothing of this host.

wit_bindgen::generate!({
    inline: "
        package example:tool;
        interface values {
            enum colour { red, green }
            flags marks { bold, faint }
            variant shape { dot, square(u32) }
            record all {
                small: s8, large: u64, ratio: f32, letter: char, pair: tuple<bool, list<string>>,
                maybe: option<u8>, colour: colour, marks: marks, shapes: list<shape>, tried: list<result<u16>>,
            }
            mirror: func(given: all) -> all;
        }
        world tool {
            export values;
            export greet: func(name: string) -> string;
            export read-file: func(path: string) -> result<string, string>;
        }
    ",
});

use exports::example::tool::values;

struct Tool;

impl values::Guest for Tool {
    fn mirror(given: values::All) -> values::All {
        given
    }
}

impl Guest for Tool {
    fn greet(name: String) -> String {
        format!("Hello, {name}!")
    }

    fn read_file(path: String) -> Result<String, String> {
        std::fs::read_to_string(path).map_err(|why| why.to_string())
    }
}

export!(Tool);
