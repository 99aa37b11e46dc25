//! URLs, as the standard parses and changes them.

use crate::values::Text;
use rquickjs::prelude::Func;
use rquickjs::{Object, Result};
use url::{Url, quirks};

pub fn define(engine: &Object<'_>) -> Result<()> {
    engine.set("parseUrl", Func::from(parse))?;
    engine.set("changeUrl", Func::from(change))?;
    engine.set("domainToUnicode", Func::from(|domain: Text| quirks::domain_to_unicode(&domain.0)))
}

fn parts(url: &Url) -> Vec<String> {
    vec![
        quirks::href(url).into(),
        quirks::origin(url),
        quirks::protocol(url).into(),
        quirks::username(url).into(),
        quirks::password(url).into(),
        quirks::host(url).into(),
        quirks::hostname(url).into(),
        quirks::port(url).into(),
        quirks::pathname(url).into(),
        quirks::search(url).into(),
        quirks::hash(url).into(),
    ]
}

fn parse(text: Text, base: Option<Text>) -> Option<Vec<String>> {
    let url = match base {
        Some(base) => Url::parse(&base.0).ok()?.join(&text.0),
        None => Url::parse(&text.0),
    };
    Some(parts(&url.ok()?))
}

/// The standard has a setter ignore a value that does not fit.
fn change(href: String, part: String, value: Text) -> Option<Vec<String>> {
    let mut url = Url::parse(&href).ok()?;
    let value = &value.0;
    match part.as_str() {
        "protocol" => _ = quirks::set_protocol(&mut url, value),
        "username" => _ = quirks::set_username(&mut url, value),
        "password" => _ = quirks::set_password(&mut url, value),
        "host" => _ = quirks::set_host(&mut url, value),
        "hostname" => _ = quirks::set_hostname(&mut url, value),
        "port" => _ = quirks::set_port(&mut url, value),
        "pathname" => quirks::set_pathname(&mut url, value),
        "search" => quirks::set_search(&mut url, value),
        "hash" => quirks::set_hash(&mut url, value),
        _ => return None,
    }
    Some(parts(&url))
}
