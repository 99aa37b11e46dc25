//! The hosts that a `web` or `secret` entry names.

use ipnet::{Ipv4Net, Ipv6Net};
use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::str::FromStr;
use url::{Host, Url};

/// Ranges that lead to this machine, to a private network, or to no one host.
const PRIVATE_V4: [Ipv4Net; 10] = [
    range([0, 0, 0, 0], 8),      // this network
    range([10, 0, 0, 0], 8),     // private
    range([100, 64, 0, 0], 10),  // shared behind a carrier's NAT
    range([127, 0, 0, 0], 8),    // loopback
    range([169, 254, 0, 0], 16), // link-local, where clouds keep credentials
    range([172, 16, 0, 0], 12),  // private
    range([192, 0, 0, 0], 24),   // protocol assignments
    range([192, 168, 0, 0], 16), // private
    range([198, 18, 0, 0], 15),  // benchmarking
    range([224, 0, 0, 0], 3),    // multicast and reserved
];
const INSIDE_ENDINGS: [&str; 7] =
    [".internal", ".local", ".localdomain", ".home.arpa", ".lan", ".corp", ".svc"];
const GLOBAL_V6: Ipv6Net = Ipv6Net::new_assert(Ipv6Addr::new(0x2000, 0, 0, 0, 0, 0, 0, 0), 3);

const fn range(start: [u8; 4], prefix: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::from_octets(start), prefix)
}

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
        let host = without_final_dots(url.host()?.to_owned());
        Some(Self { host, subdomains: false, port: Some(url.port_or_known_default()?) })
    }

    pub(crate) fn at(address: SocketAddr) -> Self {
        let host = match address.ip() {
            IpAddr::V4(ip) => Host::Ipv4(ip),
            IpAddr::V6(ip) => Host::Ipv6(ip),
        };
        Self { host, subdomains: false, port: Some(address.port()) }
    }

    /// The same host on a port, or on any.
    pub(crate) fn with_port(&self, port: Option<u16>) -> Self {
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

    /// Whether this is a name that the public internet never has.
    pub(crate) fn is_for_inside_use(&self) -> bool {
        let Host::Domain(name) = &self.host else { return false };
        !name.contains('.') || INSIDE_ENDINGS.iter().any(|ending| name.ends_with(ending))
    }

    pub(crate) fn covers(&self, other: &Self) -> bool {
        let covers_port = self.port.is_none() || self.port == other.port;
        covers_port && self.covers_host(other)
    }

    fn covers_host(&self, other: &Self) -> bool {
        if self.host == other.host {
            return self.subdomains == other.subdomains;
        }
        if self.subdomains
            && let Host::Domain(domain) = &self.host
            && let Host::Domain(name) = &other.host
        {
            return name.strip_suffix(domain).is_some_and(|front| front.ends_with('.'));
        }
        false
    }
}

fn without_final_dots(host: Host) -> Host {
    match host {
        // What is left may be an address, or no host at all.
        Host::Domain(name) if name.ends_with('.') => {
            Host::parse(name.trim_end_matches('.')).unwrap_or(Host::Domain(name))
        }
        host => host,
    }
}

fn is_private_v4(ip: Ipv4Addr) -> bool {
    PRIVATE_V4.iter().any(|range| range.contains(&ip))
}

fn is_private_v6(ip: Ipv6Addr) -> bool {
    match ip.segments() {
        // NAT64 and 6to4 carry an IPv4 address.
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            is_private_v4(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)))
        }
        // Teredo hides one.
        [0x2001, 0, ..] => true,
        _ => !GLOBAL_V6.contains(&ip),
    }
}

fn split_port(text: &str) -> Result<(&str, Option<u16>), String> {
    let is_bare_ipv6 = text.ends_with(']');
    match text.rsplit_once(':') {
        Some((name, port)) if !is_bare_ipv6 => match port.parse() {
            Ok(port) => Ok((name, Some(port))),
            Err(_) => Err(format!("`{port}` is not a port; an IPv6 address goes in brackets")),
        },
        _ => Ok((text, None)),
    }
}

impl FromStr for Site {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.contains('/') {
            let url = Url::parse(text).ok();
            let host = url.as_ref().and_then(Url::host_str).unwrap_or("example.com");
            return Err(format!("name a host with no scheme or path, such as `{host}`"));
        }
        let (name, port) = split_port(text)?;
        let domain = name.strip_prefix("*.");
        let host = Host::parse(domain.unwrap_or(name))
            .map_err(|why| format!("`{name}` is not a host: {why}"))?;
        let site = Self { host: without_final_dots(host), subdomains: domain.is_some(), port };
        if let Host::Domain(plain) = &site.host
            && (plain.is_empty() || plain.contains(['*', ',']))
        {
            return Err(format!(
                "`{name}` is not a host; write one HOST or *.DOMAIN in each entry, or `web` for any"
            ));
        }
        let is_public_domain = matches!(site.host, Host::Domain(_)) && !site.is_private();
        if site.subdomains && !is_public_domain {
            return Err("a wildcard needs a public domain after `*.`".into());
        }
        Ok(site)
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.subdomains {
            f.write_str("*.")?;
        }
        write!(f, "{}", self.host)?;
        if let Some(port) = self.port {
            write!(f, ":{port}")?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn site(text: &str) -> Site {
        text.parse().unwrap()
    }

    #[test]
    fn each_private_range_ends_where_the_public_addresses_begin() {
        let edges = [
            ("0.255.255.255", "1.0.0.0"),
            ("10.255.255.255", "11.0.0.0"),
            ("100.64.0.0", "100.63.255.255"),
            ("100.127.255.255", "100.128.0.0"),
            ("127.255.255.255", "128.0.0.0"),
            ("169.254.255.255", "169.255.0.0"),
            ("172.31.255.255", "172.32.0.0"),
            ("192.0.0.255", "192.0.1.0"),
            ("192.168.255.255", "192.169.0.0"),
            ("198.19.255.255", "198.20.0.0"),
            ("224.0.0.0", "223.255.255.255"),
            ("255.255.255.255", "example.com"),
            ("a.localhost", "localhost.com"),
            ("[::1]", "[2000::]"),
            ("[4000::]", "[3fff::1]"),
            ("[::ffff:8.8.8.8]", "[64:ff9b::8.8.8.8]"),
            ("[2002:a00:1::]", "[2002:808:808::]"),
            ("[2001:0:1::]", "[2001:1::]"),
        ];
        for (private, public) in edges {
            assert!(site(private).is_private(), "{private}");
            assert!(!site(public).is_private(), "{public}");
        }
    }

    #[test]
    fn a_wildcard_covers_the_names_under_its_domain_and_no_other() {
        let wildcard = site("*.example.com");

        assert!(wildcard.covers(&site("a.b.example.com:443")));
        assert!(wildcard.covers(&wildcard));
        assert!(!wildcard.covers(&site("example.com")));
        assert!(!wildcard.covers(&site("badexample.com")));
        assert!(!site("example.com").covers(&wildcard));
    }

    #[test]
    fn a_port_is_covered_only_by_itself_or_by_none() {
        assert!(site("example.com").covers(&site("example.com:8080")));
        assert!(!site("example.com:443").covers(&site("example.com:8080")));
        assert!(!site("example.com:443").covers(&site("example.com")));
    }
}
