//! Pushing programs to OCI registries, and pulling them.

use super::host::Host;
use crate::rules::card::Provenance;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::program::Program;
use crate::store::origins::Origin;
use crate::store::programs::{Programs, Version};
use crate::store::registry::{Pulled, Registry};
use crate::store::statement::{Key, PublicKey};

fn repository(pinned: &str) -> &str {
    pinned.split('@').next().unwrap_or(pinned)
}

impl Host {
    /// Publishes a program, signed with this home's key if `sign`. Gives the reference with its
    /// digest. Credentials come from Docker's config file and helpers.
    pub async fn push(&self, program: &Program, reference: &str, sign: bool) -> Result<String> {
        self.check(program)?;
        let key = sign.then(|| Key::of(&self.settings().home)).transpose()?;
        let signed = key.map(|key| key.sign_program(program.digest()));
        Registry::at(reference, self.settings()).await?.push(program, signed.as_ref()).await
    }

    /// Fetches a program, checks its digests, sizes and any signature, and notes where it came from.
    /// It is neither saved nor approved.
    pub async fn pull(&self, reference: &str) -> Result<Program> {
        let registry = Registry::at(reference, self.settings()).await?;
        let Pulled { bytes, pinned, signed } = registry.pull().await?;
        // The ending keeps it from being taken for a script's source.
        let name = format!("{}.wasm", registry.repository().rsplit('/').next().unwrap_or_default());
        let program = Program::from_bytes(&name, bytes)?;
        if signed.as_ref().is_some_and(|signed| signed.signer_of(program.digest()).is_none()) {
            return Err(Error::invalid(format!(
                "{reference} carries a signature that is not of these bytes"
            ))
            .with_help("nothing was saved; tell its publisher"));
        }
        let home = &self.settings().home;
        // A repository does not become the source of a saved program by holding a copy of it.
        let is_source = |earlier: Origin| repository(&earlier.reference) == repository(&pinned);
        if Programs::of(home).owner_of(&program)?.is_none()
            || Origin::of(home, program.digest())?.is_some_and(is_source)
        {
            Origin { reference: pinned, signed }.keep(home, program.digest())?;
        }
        Ok(program)
    }

    /// Saves a program that was pulled, as [`Host::propose`] does. A name that is the user's own, or
    /// another repository's, is refused: a new version would get that program's notes and callers.
    pub fn save_pulled(&self, program: &Program) -> Result<(Version, bool)> {
        let (home, name) = (&self.settings().home, program.name());
        let origin = Origin::of(home, program.digest())?;
        let origin = origin.ok_or_else(|| {
            Error::new(
                ErrorKind::Conflict,
                format!("this {name} is your own, and did not come from a registry"),
            )
            .with_help("nothing was changed")
        })?;
        let is_taken =
            match Programs::of(home).find(name)?.and_then(|mut saved| saved.versions.pop()) {
                Some(latest) => Origin::of(home, latest.digest)?.is_none_or(|earlier| {
                    repository(&earlier.reference) != repository(&origin.reference)
                }),
                None => Program::built_in(name).is_some(),
            };
        if is_taken {
            let message = format!(
                "you have a program called `{name}` that did not come from {}",
                repository(&origin.reference)
            );
            return Err(Error::new(ErrorKind::Conflict, message).with_help(
                "pull it to a file with -o, and save that if it is meant as a new version",
            ));
        }
        self.propose(program, &format!("pulled from {}", origin.reference))
    }

    /// Where a program came from, if it was pulled. Trust follows the settings as they are now.
    pub fn provenance(&self, program: &Program) -> Result<Option<Provenance>> {
        let Some(Origin { reference, signed }) =
            Origin::of(&self.settings().home, program.digest())?
        else {
            return Ok(None);
        };
        let signer =
            signed.and_then(|signed| signed.signer_of(program.digest())).map(|key| key.id());
        let mut trusted_as = None;
        for (name, file) in self.settings().publishers.iter().filter(|_| signer.is_some()) {
            if Some(PublicKey::read(file)?.id()) == signer {
                trusted_as = Some(name.clone());
            }
        }
        Ok(Some(Provenance { reference, signer, trusted_as }))
    }
}
