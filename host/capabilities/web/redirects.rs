//! The hosts that a run has been redirected to.
//!
//! A guest's own client follows a redirect, and most keep the request's headers as they do. A
//! placeholder would then have the request denied, with advice to give a stranger the secret. So it
//! is left out, and the request is judged as one that needs no secret.

use super::request::Request;
use super::response::Response;
use crate::gate::Gate;
use crate::rules::site::Site;
use crate::system::threads::lock;
use std::collections::VecDeque;
use std::sync::Mutex;
use url::Url;

/// A client follows a redirect at once, so only the latest matter.
const MOST_KEPT: usize = 256;

#[derive(Default)]
pub struct Redirects(Mutex<VecDeque<Site>>);

impl Redirects {
    pub fn note(&self, from: &Url, response: &Response) {
        let location =
            response.headers.iter().find(|(name, _)| name.eq_ignore_ascii_case("location"));
        if (300..400).contains(&response.status)
            && let Some((_, location)) = location
            && let Ok(to) = from.join(location)
            && to.origin() != from.origin()
            && let Some(site) = Site::of(&to)
        {
            let mut sites = lock(&self.0);
            sites.retain(|other| *other != site);
            sites.push_front(site);
            sites.truncate(MOST_KEPT);
        }
    }

    /// Takes out each header that names a secret which the whitelist does not give to this host.
    pub fn leave_secrets_behind(&self, gate: &Gate, request: &mut Request) {
        let Some(site) = Site::of(&request.url) else { return };
        if !lock(&self.0).contains(&site) {
            return;
        }
        for name in request.secrets() {
            let mut allowed = gate.whitelist().secrets();
            if !allowed.any(|(secret, host)| secret == name && host.covers(&site)) {
                request.remove_secret(&name);
                gate.tell_in_log(&format!(
                    "note: the secret {name} does not follow a redirect to {site}\n"
                ));
            }
        }
    }
}
