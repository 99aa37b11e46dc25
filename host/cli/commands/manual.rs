//! `completions` and `man`.

use crate::cli::arguments::Arguments;
use crate::cli::console::print;
use crate::cli::exit::Exit;
use clap::CommandFactory;
use std::path::Path;
use subharness::{Error, Result};

pub fn completions(shell: clap_complete::Shell) -> Exit {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "subharness", &mut script);
    print(&String::from_utf8_lossy(&script));
    Exit::Done
}

pub fn man(folder: Option<&Path>) -> Result<Exit> {
    let command = Arguments::command();
    if let Some(folder) = folder {
        std::fs::create_dir_all(folder).map_err(Error::io("write", folder))?;
        clap_mangen::generate_to(command, folder).map_err(Error::io("write", folder))?;
    } else {
        let mut page = Vec::new();
        let rendered = clap_mangen::Man::new(command).render(&mut page);
        rendered.map_err(Error::io("write", Path::new("the page")))?;
        print(&String::from_utf8_lossy(&page));
    }
    Ok(Exit::Done)
}
