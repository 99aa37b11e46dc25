//! `flow` and `mcp`.

use super::Context;
use super::jobs::read_stdin;
use crate::cli::arguments;
use crate::cli::console::Exit;
use crate::cli::progress::executor;
use crate::mcp;
use std::cell::RefCell;
use std::path::Path;
use subharness::{Consent, Error, ErrorKind, Flow, Input, Result};

impl Context {
    pub(super) async fn flow(&self, given: &arguments::Flow) -> Result<Exit> {
        let arguments::Flow { file, last, destination, folder, leave, proof } = given;
        let text = match file == Path::new("-") {
            true => Input::parse("stdin", read_stdin(Input::LARGEST)?)?,
            false => Input::read(file)?,
        };
        let flow = Flow::new(text, self.host.settings().flow_steps)?.only_last(*last);
        let (job, loaded) = (
            destination.apply(leave.job(folder, proof.statement.as_deref())?)?,
            RefCell::new(Vec::new()),
        );
        let load = |subject: &str| {
            let program = leave.bound(self.host.load(subject, folder.path())?)?;
            loaded.borrow_mut().push(program.clone());
            Ok(program)
        };
        match (self.host.flow(&flow, load, &job, &executor()).await, loaded.take().last()) {
            (Ok(outcome), _) => self.conclude(&outcome, proof),
            (Err(refusal), Some(program)) => {
                Err(self.with_way_on(refusal, program, &job, leave).await)
            }
            (Err(refusal), None) => Err(refusal),
        }
    }

    pub(super) async fn serve(
        &self,
        arguments::Mcp { folder, leave }: &arguments::Mcp,
    ) -> Result<Exit> {
        if leave.yes {
            return Err(Error::new(ErrorKind::Invalid, "a server approves no card").with_help("approve each program with `subharness approve`, and bound an agent's scripts with --allow"));
        }
        folder.dir.iter().try_for_each(|dir| {
            dir.read_dir().map(drop).map_err(Error::io("open the workspace", dir))
        })?;
        let terms = mcp::Terms {
            job: leave.job(folder, None)?.consent(Consent::Ask),
            mode: leave.approve,
            scripts: subharness::Ceiling::new(leave.allow.clone().into(), leave.caps.limits()),
        };
        mcp::serve(self.host.clone(), terms).await.map(|()| Exit::Done)
    }
}
