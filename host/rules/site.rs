//! The hosts that a `web` or `secret` entry names.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::str::FromStr;
use url::{Host, Url};

/// One host, or every name under a domain, on one port or on any.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Site {
    host: Host,
    subdomains: bool,
    port: Option<u16>,
}

impl Site {
    /// The host and port that a URL connects to.
    pub(crate) fn of(url: &Url) -> Option<Self> {
        let host = undotted(url.host()?.to_owned());
        Some(Self { host, subdomains: false, port: Some(url.port_or_known_default()?) })
    }

    pub(crate) fn at(address: std::net::SocketAddr) -> Self {
        let host = match address.ip() {
            IpAddr::V4(ip) => Host::Ipv4(ip),
            IpAddr::V6(ip) => Host::Ipv6(ip),
        };
        Self { host, subdomains: false, port: Some(address.port()) }
    }

    /// The same host on a port, or on any.
    pub(crate) fn on(&self, port: Option<u16>) -> Self {
        Self { port, ..self.clone() }
    }

    pub(crate) fn port(&self) -> Option<u16> {
        self.port
    }

    pub(crate) fn is_one_host(&self) -> bool {
        !self.subdomains
    }

    /// Whether this names this machine or a private network, which only a literal entry reaches.
    pub(crate) fn is_private(&self) -> bool {
        match &self.host {
            Host::Domain(name) => name == "localhost" || name.ends_with(".localhost"),
            Host::Ipv4(ip) => is_private_v4(*ip),
            Host::Ipv6(ip) => is_private_v6(*ip),
        }
    }

    pub(crate) fn covers(&self, other: &Self) -> bool {
        let same = self.host == other.host && self.subdomains == other.subdomains;
        let under = match (&self.host, &other.host) {
            (Host::Domain(domain), Host::Domain(name)) if self.subdomains => {
                name.strip_suffix(domain).is_some_and(|front| front.ends_with('.'))
            }
            _ => false,
        };
        (same || under) && (self.port.is_none() || self.port == other.port)
    }
}

fn undotted(host: Host) -> Host {
    match host {
        // What is left may be an address, or no host at all.
        Host::Domain(name) if name.ends_with('.') => {
            Host::parse(name.trim_end_matches('.')).unwrap_or(Host::Domain(name))
        }
        host => host,
    }
}

fn is_private_v4(ip: Ipv4Addr) -> bool {
    let reserved = matches!(
        ip.octets(),
        [0 | 224.., ..] | [100, 64..=127, ..] | [192, 0, 0, _] | [198, 18 | 19, ..]
    );
    reserved || ip.is_private() || ip.is_loopback() || ip.is_link_local()
}

fn is_private_v6(ip: Ipv6Addr) -> bool {
    let v4 = |high: u16, low: u16| is_private_v4((u32::from(high) << 16 | u32::from(low)).into());
    match ip.segments() {
        // NAT64 and 6to4 carry an IPv4 address.
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => v4(high, low),
        // Teredo hides one.
        [0x2001, 0, ..] => true,
        [first, ..] => !(0x2000..0x4000).contains(&first),
    }
}

impl FromStr for Site {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.contains('/') {
            let host = Url::parse(text).ok().and_then(|url| url.host_str().map(str::to_owned));
            return Err(format!(
                "name a host with no scheme or path, such as `{}`",
                host.as_deref().unwrap_or("example.com")
            ));
        }
        let (name, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
            Some((name, port)) => {
                let port = port.parse().map_err(|_| {
                    format!("`{port}` is not a port; an IPv6 address goes in brackets")
                })?;
                (name, Some(port))
            }
            None => (text, None),
        };
        let domain = name.strip_prefix("*.");
        let host = Host::parse(domain.unwrap_or(name))
            .map_err(|why| format!("`{name}` is not a host: {why}"))?;
        let site = Self { host: undotted(host), subdomains: domain.is_some(), port };
        match &site.host {
            Host::Domain(plain) if plain.is_empty() || plain.contains(['*', ',']) => Err(format!(
                "`{name}` is not a host; write one HOST or *.DOMAIN in each entry, or `web` for any"
            )),
            Host::Domain(_) if !(site.subdomains && site.is_private()) => Ok(site),
            _ if site.subdomains => Err("a wildcard needs a public domain after `*.`".into()),
            _ => Ok(site),
        }
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.subdomains { "*." } else { "" }, self.host)?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}
