//! The cryptography behind every TLS connection.

use rustls::crypto::CryptoProvider;

#[allow(deprecated, reason = "the other provider needs a long C build on every install")]
pub fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// For libraries that take the process's TLS provider. An embedder may have chosen one already.
pub fn choose_tls_provider() {
    let _ = provider().install_default();
}
