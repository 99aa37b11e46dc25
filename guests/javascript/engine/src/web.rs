//! Requests, which overlap.

use crate::calls::{answer, throw_call_error};
use crate::host::web::{self, Progress};
use crate::values::{Bytes, Json, Text};
use rquickjs::prelude::Func;
use rquickjs::{Ctx, Object, Result};

pub fn define(engine: &Object<'_>) -> Result<()> {
    engine.set("startRequest", Func::from(start))?;
    engine.set("followRequests", Func::from(follow))?;
    engine.set("cancelRequest", Func::from(web::cancel))
}

type Headers = Json<Vec<(String, String)>>;

fn start(ctx: Ctx<'_>, method: Text, url: Text, headers: Headers, body: Bytes) -> Result<u32> {
    answer(&ctx, web::start(&method.0, &url.0, &headers.0, &body.0, None))
}

fn follow(ctx: Ctx<'_>, timeout: Option<u32>) -> Result<Option<Object<'_>>> {
    let Some((number, progress)) = web::follow(timeout) else { return Ok(None) };
    let arrival = Object::new(ctx.clone())?;
    arrival.set("number", number)?;
    arrival.set("isLast", matches!(progress, Progress::End(_)))?;
    match progress {
        Progress::Part(response) | Progress::End(Ok(response)) => {
            arrival.set("status", response.status)?;
            arrival.set("headers", Json(response.headers))?;
            arrival.set("body", Bytes(response.body))?;
        }
        Progress::End(Err(error)) => {
            throw_call_error(&ctx, error);
            arrival.set("error", ctx.catch())?;
        }
    }
    Ok(Some(arrival))
}
