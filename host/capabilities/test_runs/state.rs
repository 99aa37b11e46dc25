//! The workspace at one moment, as test runs need to know it.

use super::fingerprint::Fingerprint;
use super::read::Wanted;
use super::snapshot::{Listing, Snapshot};
use crate::capabilities::files::workspace::Workspace;
use std::io;
use std::path::Path;

pub struct WorkspaceState {
    pub snapshot: Snapshot,
    pub digest: String,
    pub listing: Listing,
    pub fingerprint: Fingerprint,
}

impl WorkspaceState {
    /// The folder `cache` remembers contents by stamp.
    pub fn of(
        workspace: &Workspace,
        snapshot: Snapshot,
        cache: &Path,
        wanted: Wanted<'_>,
    ) -> io::Result<Self> {
        let hashes = snapshot.hashes(workspace, cache, wanted)?;
        Ok(Self {
            digest: snapshot.digest(&hashes).to_string(),
            listing: snapshot.listing(&hashes),
            fingerprint: Fingerprint::of(workspace, &snapshot, wanted)?,
            snapshot,
        })
    }
}
