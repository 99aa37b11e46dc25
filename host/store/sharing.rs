//! Pushing programs to OCI registries, pulling them, and knowing where each came from.

use super::catalogue::Catalogue;
use super::home::Home;
use super::keys::{Key, PublicKey};
use super::origins::Origin;
use super::programs::{Programs, Version};
use super::registry::{Pulled, Registry};
use super::settings::Settings;
use crate::rules::admission::{self, Role};
use crate::rules::card::Provenance;
use crate::rules::digest::Digest;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::program::Program;

/// A pinned reference, less its digest.
fn repository(pinned: &str) -> &str {
    pinned.split('@').next().unwrap_or(pinned)
}

fn came_from(home: &Home, program: Digest, pinned: &str) -> Result<bool> {
    let origin = Origin::of(home, program)?;
    Ok(origin.is_some_and(|origin| repository(&origin.reference) == repository(pinned)))
}

pub async fn push(
    settings: &Settings,
    program: &Program,
    reference: &str,
    sign: bool,
) -> Result<String> {
    admission::check(program, Role::Program)?;
    program.check_locked()?;
    let mut signed = None;
    if sign {
        signed = Some(Key::of(&settings.home)?.sign_program(program.digest()));
    }
    Registry::to_push(reference, settings).await?.push(program, signed.as_ref()).await
}

pub async fn pull(settings: &Settings, reference: &str) -> Result<Program> {
    let registry = Registry::to_pull(reference, settings).await?;
    let Pulled { bytes, pinned, signed } = registry.pull().await?;
    // The ending keeps it from being taken for a script's source.
    let name = format!("{}.wasm", registry.repository().rsplit('/').next().unwrap_or_default());
    let program = Program::from_bytes(&name, bytes)?;
    if signed.as_ref().is_some_and(|signed| signed.signer_of(program.digest()).is_none()) {
        let message = format!("{reference} carries a signature that is not of these bytes");
        return Err(Error::invalid(message).with_help("nothing was saved; tell its publisher"));
    }
    // A repository does not become the source of a saved program by holding a copy of it.
    let home = &settings.home;
    let is_saved = Programs::of(home).owner_of(&program)?.is_some();
    if !is_saved || came_from(home, program.digest(), &pinned)? {
        Origin { reference: pinned, signed }.keep(home, program.digest())?;
    }
    Ok(program)
}

pub fn save_pulled(home: &Home, program: &Program) -> Result<(Version, bool)> {
    let name = program.name();
    let Some(Origin { reference, .. }) = Origin::of(home, program.digest())? else {
        let message = format!("this {name} is your own, and did not come from a registry");
        return Err(Error::new(ErrorKind::Conflict, message).with_help("nothing was changed"));
    };
    let latest = Programs::of(home).find(name)?.and_then(|mut saved| saved.versions.pop());
    let is_taken = match latest {
        Some(latest) => !came_from(home, latest.digest, &reference)?,
        None => Program::built_in(name).is_some(),
    };
    if is_taken {
        let source = repository(&reference);
        let message = format!("you have a program called `{name}` that did not come from {source}");
        let help = "pull it to a file with -o, and save that if it is meant as a new version";
        return Err(Error::new(ErrorKind::Conflict, message).with_help(help));
    }
    Catalogue::of(home).propose(program, &format!("pulled from {reference}"))
}

pub fn provenance(settings: &Settings, program: &Program) -> Result<Option<Provenance>> {
    let Some(origin) = Origin::of(&settings.home, program.digest())? else { return Ok(None) };
    let mut provenance = Provenance { reference: origin.reference, signer: None, trusted_as: None };
    if let Some(signer) = origin.signed.and_then(|signed| signed.signer_of(program.digest())) {
        provenance.signer = Some(signer.id());
        for (name, file) in &settings.publishers {
            if PublicKey::read(file)?.id() == signer.id() {
                provenance.trusted_as = Some(name.clone());
            }
        }
    }
    Ok(Some(provenance))
}
