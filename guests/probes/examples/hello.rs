//! A stock WASI command, which knows nothing of subharness. It says what it can see.

use std::io::{Read, Write};

fn main() {
    let (arguments, mut input) = (std::env::args().skip(1).collect::<Vec<_>>(), String::new());
    let _ = std::io::stdin().read_to_string(&mut input);
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["echo"] => print!("{input}"),
        ["flood"] => while std::io::stdout().write_all(&[b'\n'; 4096]).is_ok() {},
        ["compute", limit] => println!("{} primes", primes(limit.parse().unwrap_or(0))),
        ["read-all", folder] => {
            let files = std::fs::read_dir(folder).into_iter().flatten().flatten();
            println!("{} files", files.filter_map(|file| std::fs::read(file.path()).ok()).count());
        }
        ["fail"] => std::process::exit(3),
        ["look", address] => {
            let files = std::fs::read_dir(".").map_or(0, Iterator::count);
            let (variables, socket) =
                (std::env::vars().count(), std::net::TcpStream::connect(address).is_ok());
            println!("files {files}, variables {variables}, socket {socket}");
        }
        _ => println!("Hello, world!"),
    }
}

fn primes(limit: u32) -> usize {
    (2..limit).filter(|number| (2..=number.isqrt()).all(|by| number % by != 0)).count()
}
