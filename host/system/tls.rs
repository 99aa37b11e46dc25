//! What every connection shares: its cryptography, and the name that it gives.

use rustls::crypto::CryptoProvider;

/// Some servers, such as GitHub's, refuse a request that has none.
pub const USER_AGENT: &str = concat!("subharness/", env!("CARGO_PKG_VERSION"));

#[allow(deprecated, reason = "the other provider needs a long C build on every install")]
pub fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// For libraries that take the process's TLS provider. An embedder may have chosen one already.
pub fn choose_tls_provider() {
    let _ = provider().install_default();
}
