//! A registry's user and password, as `docker login` left them.

use crate::rules::error::{Error, Result};
use docker_credential::{CredentialRetrievalError, DockerCredential};
use std::path::PathBuf;

const DOCKER_HUB: [&str; 3] = ["index.docker.io", "docker.io", "registry-1.docker.io"];
/// What Docker calls its own registry in a credential store.
const DOCKER_HUB_KEY: &str = "https://index.docker.io/v1/";

pub struct Login {
    pub user: String,
    pub password: String,
}

/// Reads it from Docker's config file, or from the helper program that the file names.
pub fn find(registry: &str) -> Result<Option<Login>> {
    use CredentialRetrievalError::{HelperFailure, NoCredentialConfigured};
    let Some(config) = read_docker_config() else { return Ok(None) };
    for key in keys_for(registry) {
        match docker_credential::get_credential_from_reader(&config[..], &key) {
            Ok(DockerCredential::UsernamePassword(user, password)) => {
                // Some helpers answer so for a key that they do not have.
                if !user.is_empty() || !password.is_empty() {
                    return Ok(Some(Login { user, password }));
                }
            }
            Ok(DockerCredential::IdentityToken(_)) => {
                return Err(unusable(registry, "they are an identity token"));
            }
            // A helper fails in the same way when it has nothing for this key.
            Err(NoCredentialConfigured | HelperFailure { .. }) => {}
            Err(why) => return Err(unusable(registry, &why.to_string()).with_source(why)),
        }
    }
    Ok(None)
}

/// A helper finds a login only under the very words that it was stored with.
fn keys_for(registry: &str) -> Vec<String> {
    if !DOCKER_HUB.contains(&registry) {
        return vec![registry.to_owned(), format!("https://{registry}")];
    }
    let mut keys = vec![DOCKER_HUB_KEY.to_owned()];
    keys.extend(DOCKER_HUB.map(str::to_owned));
    keys
}

fn read_docker_config() -> Option<Vec<u8>> {
    let folder = match std::env::var_os("DOCKER_CONFIG") {
        Some(folder) => PathBuf::from(folder),
        None => std::env::home_dir()?.join(".docker"),
    };
    std::fs::read(folder.join("config.json")).ok()
}

fn unusable(registry: &str, why: &str) -> Error {
    Error::invalid(format!("Docker's credentials for {registry} cannot be used: {why}"))
        .with_help(format!("sign in with a password or an access token: docker login {registry}"))
}
