//! `wasi:sockets`: present, since language runtimes import it, and closed. No socket is ever made.

use crate::gate::fault::Fault;
use crate::gate::out_of_reach::deny_socket;
use crate::rules::admission::WASI_VERSION;
use crate::wasm::guest::Guest;
use wasmtime::component::{Linker, Resource};
use wasmtime::{Result, StoreContextMut};
use wasmtime_wasi::p2::bindings::sockets::network::{ErrorCode, IpAddressFamily, LinkOptions};
use wasmtime_wasi::p2::bindings::sockets::{instance_network, ip_name_lookup, network, tcp, udp};
use wasmtime_wasi::p2::{TcpSocket, UdpSocket};
use wasmtime_wasi::sockets::{WasiSockets, WasiSocketsView};

pub fn link(linker: &mut Linker<Guest>) -> Result<()> {
    network::add_to_linker::<Guest, WasiSockets>(linker, &LinkOptions::default(), Guest::sockets)?;
    instance_network::add_to_linker::<Guest, WasiSockets>(linker, Guest::sockets)?;
    ip_name_lookup::add_to_linker::<Guest, WasiSockets>(linker, Guest::sockets)?;
    tcp::add_to_linker::<Guest, WasiSockets>(linker, Guest::sockets)?;
    udp::add_to_linker::<Guest, WasiSockets>(linker, Guest::sockets)?;
    linker
        .instance(&format!("wasi:sockets/tcp-create-socket@{WASI_VERSION}"))?
        .func_wrap("create-tcp-socket", deny::<TcpSocket>)?;
    linker
        .instance(&format!("wasi:sockets/udp-create-socket@{WASI_VERSION}"))?
        .func_wrap("create-udp-socket", deny::<UdpSocket>)
}

fn deny<Socket: 'static>(
    store: StoreContextMut<'_, Guest>,
    _: (IpAddressFamily,),
) -> Result<(Result<Resource<Socket>, ErrorCode>,)> {
    let guest = store.data();
    match deny_socket(&guest.gate) {
        Fault::Halt(halt) => Err(guest.trap(halt)),
        _ => Ok((Err(ErrorCode::AccessDenied),)),
    }
}
