//! What goes over the pipes: runs of bytes, each after its length.

use std::io::{self, Read, Write};

pub fn write(to: &mut impl Write, frames: &[&[u8]]) -> io::Result<()> {
    for frame in frames {
        to.write_all(&(frame.len() as u64).to_le_bytes())?;
        to.write_all(frame)?;
    }
    to.flush()
}

pub fn read(from: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut length = [0; 8];
    from.read_exact(&mut length)?;
    let length = u64::from_le_bytes(length);
    // The buffer grows with what arrives, so a program that is not ours cannot make it huge.
    let mut frame = Vec::new();
    from.take(length).read_to_end(&mut frame)?;
    if frame.len() as u64 != length {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(frame)
}
