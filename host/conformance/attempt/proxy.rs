//! Speaking to a command's proxy by hand, so that the suite needs no HTTP client.

use std::io::{self, BufRead, BufReader, Write};
use std::net::TcpStream;

/// Sends each part as a head, with `|` for a line break, and prints all that comes back. Each part
/// but the last opens a tunnel.
pub fn send(parts: &[&str]) -> io::Result<()> {
    let proxy = std::env::var("http_proxy").map_err(io::Error::other)?;
    let mut stream = BufReader::new(TcpStream::connect(proxy.trim_start_matches("http://"))?);
    let Some((last, tunnels)) = parts.split_last() else { return Ok(()) };
    for tunnel in tunnels {
        write!(stream.get_mut(), "{}\r\n\r\n", tunnel.replace('|', "\r\n"))?;
        for line in (&mut stream).lines() {
            let line = line?;
            if line.is_empty() {
                break;
            }
            writeln!(io::stdout(), "{line}")?;
        }
    }
    let request = format!("{}\r\nConnection: close\r\n\r\n", last.replace('|', "\r\n"));
    // The proxy may have refused the tunnel, and hung up.
    if stream.get_mut().write_all(request.as_bytes()).is_ok() {
        let _ = io::copy(&mut stream, &mut io::stdout());
    }
    Ok(())
}
