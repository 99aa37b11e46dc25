//! What the gate decides about a web request beyond its host: that it is a plain one, and that it
//! reaches only the addresses that were judged.

use super::fault::{Fault, Refusal};
use super::out_of_reach::deny_at_proxy;
use super::pass::{Gate, Permit};
use crate::rules::call::Call;
use crate::rules::ceiling::Whitelist;
use crate::rules::entry::Entry;
use crate::rules::outcome::Denial;
use crate::rules::site::Site;
use http::{HeaderMap, Method};
use std::net::SocketAddr;
use url::Url;

/// Denies a request that would do more than its method and URL say.
pub fn check_plain(
    gate: &Gate,
    call: &Call,
    method: &Method,
    url: &Url,
    headers: &HeaderMap,
) -> Result<(), Fault> {
    // Some servers take the method from a header, which would turn a fetch into a change.
    let overrides_method = headers
        .keys()
        .any(|name| name.as_str().contains("method-override") || name == "x-http-method");
    let is_tunnel_or_trace = method == Method::CONNECT || method == Method::TRACE;
    let is_http = matches!(url.scheme(), "http" | "https");
    if overrides_method || is_tunnel_or_trace || !is_http {
        let reason =
            "only plain http and https requests are sent: no tunnel, trace or method override";
        return Err(gate.deny(call, reason));
    }
    Ok(())
}

/// A tunnel carries no bytes to its host. It is judged as it opens only so that a command is told
/// at once, and each request in it is then judged by itself.
pub fn check_tunnel(gate: &Gate, url: &Url) -> Result<(), Fault> {
    gate.check_scope(&Call::Web {
        method: Method::CONNECT.to_string(),
        url: url.clone(),
        secrets: Vec::new(),
        body: String::new(),
        digest: String::new(),
    })
}

/// Denies a command's request that names two hosts, as one does to hide behind a shared front.
/// `named` is what its `Host` header or its first line gives.
pub fn check_one_host(gate: &Gate, url: &Url, named: &str) -> Result<(), Fault> {
    let other = Url::parse(&format!("{}://{named}", url.scheme())).ok();
    if other.as_ref().and_then(Site::of) == Site::of(url) {
        return Ok(());
    }
    let target = format!("{named} by way of {}", url.authority());
    Err(deny_at_proxy(gate, &target, "a request must name the host that it is sent to"))
}

/// Where an allowed request may connect. Only [`Destination::judge`] makes one.
#[derive(PartialEq, Eq, Hash)]
pub struct Destination {
    origin: url::Origin,
    /// `None` where the URL has an address, which was judged with it.
    name: Option<String>,
    addresses: Vec<SocketAddr>,
    is_left_to_the_proxy: bool,
}

impl Destination {
    /// Judges the addresses that were `found` for the URL's host name. Looking a name up can itself
    /// carry data out, so this comes inside the call, and `pass` records a denial as its result.
    pub fn judge(
        gate: &Gate,
        _: &Permit,
        method: &Method,
        url: &Url,
        found: &[SocketAddr],
    ) -> Result<Self, Fault> {
        let Some(name) = url.domain() else {
            return Ok(Self::unpinned(url));
        };
        let mut addresses = found.to_vec();
        addresses.retain(|address| may_lead_to(url, *address, gate.whitelist()));
        if addresses.is_empty() {
            return Err(Fault::Denied(Refusal(Denial {
                call: format!("{method} {name}"),
                entry: found.first().map(|address| Entry::Web(Some(Site::at(*address)))),
                reason: "the name leads to a private address, which must be named literally".into(),
            })));
        }
        Ok(Self { name: Some(name.to_owned()), addresses, ..Self::unpinned(url) })
    }

    /// As [`Destination::judge`], where the operator has a proxy for the URL. The proxy looks the
    /// name up for itself, so it gets only what is not known here to be private. `found` is empty
    /// if this machine cannot look the name up.
    pub fn judge_behind_a_proxy(
        gate: &Gate,
        permit: &Permit,
        method: &Method,
        url: &Url,
        found: &[SocketAddr],
    ) -> Result<Self, Fault> {
        if is_known_as_private(url, found) {
            return Self::judge(gate, permit, method, url, found);
        }
        if let Some(site) = Site::of(url)
            && site.is_for_inside_use()
            && !is_named(&site, gate.whitelist())
        {
            return Err(Fault::Denied(Refusal(Denial {
                call: format!("{method} {site}"),
                entry: Some(Entry::Web(Some(site))),
                reason: "the name is one for a private network, which must be named".into(),
            })));
        }
        Ok(Self { is_left_to_the_proxy: true, ..Self::unpinned(url) })
    }

    fn unpinned(url: &Url) -> Self {
        Self {
            origin: url.origin(),
            name: None,
            addresses: Vec::new(),
            is_left_to_the_proxy: false,
        }
    }

    pub fn is_left_to_the_proxy(&self) -> bool {
        self.is_left_to_the_proxy
    }

    /// Holds a client to this destination. It looks no name up again and finds no proxy for itself. It
    /// follows no redirect either: each hop is a request of the guest's own, and is judged.
    pub fn pin(&self, client: reqwest::ClientBuilder) -> reqwest::ClientBuilder {
        let client = client.no_proxy().redirect(reqwest::redirect::Policy::none());
        match &self.name {
            Some(name) => client.resolve_to_addrs(name, &self.addresses),
            None => client,
        }
    }
}

fn is_known_as_private(url: &Url, found: &[SocketAddr]) -> bool {
    let is_private_itself = Site::of(url).is_none_or(|site| site.is_private());
    is_private_itself || found.iter().any(|address| Site::at(*address).is_private())
}

/// By more than a bare `web`.
fn is_named(site: &Site, whitelist: &Whitelist) -> bool {
    whitelist.has(|entry| matches!(entry, Entry::Web(Some(named)) if named.covers(site)))
}

/// A public name may lead to a private address only if the whitelist has that address too.
fn may_lead_to(url: &Url, address: SocketAddr, whitelist: &Whitelist) -> bool {
    let is_localhost = Site::of(url).is_some_and(|site| site.is_private());
    if is_localhost {
        return address.ip().is_loopback();
    }
    let site = Site::at(address);
    !site.is_private() || whitelist.covers(&Entry::Web(Some(site)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::ceiling::tests::whitelist;

    fn leads(url: &str, address: &str, entries: &[&str]) -> bool {
        may_lead_to(&url.parse().unwrap(), address.parse().unwrap(), &whitelist(entries))
    }

    #[test]
    fn a_public_name_leads_to_a_private_address_only_if_that_is_named() {
        assert!(leads("http://example.com", "203.0.113.7:80", &["web"]));
        assert!(!leads("http://example.com", "10.0.0.1:80", &["web"]));
        assert!(leads("http://example.com", "10.0.0.1:80", &["web", "web:10.0.0.1"]));
    }

    #[test]
    fn a_proxy_gets_nothing_that_is_known_to_be_private() {
        let is_kept_from_it = |url: &str, found: &[&str]| {
            let found: Vec<_> = found.iter().map(|address| address.parse().unwrap()).collect();
            is_known_as_private(&url.parse().unwrap(), &found)
        };

        assert!(!is_kept_from_it("http://example.com", &[]));
        assert!(!is_kept_from_it("http://example.com", &["203.0.113.7:80"]));
        assert!(is_kept_from_it("http://example.com", &["203.0.113.7:80", "10.0.0.1:80"]));
        assert!(is_kept_from_it("http://10.0.0.1", &[]));
        assert!(is_kept_from_it("http://localhost", &[]));
    }

    #[test]
    fn localhost_leads_only_to_loopback() {
        assert!(leads("http://localhost", "127.0.0.1:80", &["web:localhost"]));
        assert!(!leads("http://localhost", "203.0.113.7:80", &["web:localhost"]));
    }
}
