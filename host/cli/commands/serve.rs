//! `mcp`.

use super::context::Context;
use crate::cli::arguments::Mcp;
use crate::cli::exit::Exit;
use crate::mcp::{ServerOptions, serve};
use subharness::{Ceiling, Consent, Error, ErrorKind, Result};

pub async fn mcp(context: &Context, flags: &Mcp) -> Result<Exit> {
    let Mcp { workspace, permissions, with } = flags;
    if permissions.yes {
        return Err(Error::new(ErrorKind::Invalid, "a server approves no card").with_help(
            "approve each program with `subharness approve`, \
             and bound an agent's scripts with --allow",
        ));
    }
    if let Some(dir) = &workspace.dir {
        dir.read_dir().map_err(Error::io("open the workspace", dir))?;
    }
    let options = ServerOptions {
        // Here `--allow` bounds an agent's scripts, and approves no saved program.
        job: permissions.job(workspace, None)?.consent(Consent::Ask).downloads(with),
        mode: permissions.approve,
        script_ceiling: Ceiling::new(permissions.whitelist(), permissions.limits.to_limits()),
    };
    serve(context.host.clone(), options).await?;
    Ok(Exit::Done)
}
