//! Fetches from one named host.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use subharness::{Result, closer_look, incomplete, web};

#[derive(Deserialize, JsonSchema)]
struct Input {
    /// As owner/name.
    repository: String,
    /// The API's address, for GitHub Enterprise. The whitelist must name its host.
    api: Option<String>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Release {
    #[serde(alias = "tag_name")]
    tag: String,
    published_at: String,
    html_url: String,
}

subharness::program!(run);

fn run(Input { repository, api }: Input) -> Result<Release> {
    let api = api.as_deref().unwrap_or("https://api.github.com");
    let response = web::Request::new("GET", &format!("{api}/repos/{repository}/releases/latest"))
        .header("accept", "application/vnd.github+json")
        .header("user-agent", "subharness-latest-release")
        .send()
        .or_else(|why| incomplete(why.to_string()))?;
    match response.status {
        200 => Ok(response.json()?),
        404 => incomplete(format!("{repository} has no release, or is not public")),
        403 | 429 => incomplete("GitHub's rate limit is spent; try again later"),
        status => closer_look(format!("GitHub answered {status}")),
    }
}
