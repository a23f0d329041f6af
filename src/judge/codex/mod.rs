//! The `codex` program as a judge, for people who have a subscription and no API key.
//!
//! Codex has no switch that makes it a plain model. Its tools come from its settings and from its
//! catalog of models, and the user's instructions from its home folder and from `$name` in a prompt.

mod catalog;
mod home;
mod mentions;

use std::{io, path::Path};

use serde_json::Value;
use tokio::process::Command;

use self::home::PrivateHome;
use super::{
    agent_failure::FailedTurn,
    attempt::{Attempt, TokenCounts},
    failure::{AttemptFailure, CallFailureKind},
    launcher::{Launcher, no_scratch, scratch_folder},
};
use crate::{
    agent::{self, Agent, codex},
    config,
    model::Prompt,
};

/// Unlike `--disable`, a setting that a version does not know is no error.
const SETTINGS: &[&str] = &[
    // Tools and hooks
    "features.shell_tool=false",
    "features.unified_exec=false",
    "features.view_image=false",
    "features.apps=false",
    "features.plugins=false",
    "features.browser_use=false",
    "features.computer_use=false",
    "features.multi_agent=false",
    "features.image_generation=false",
    "features.memories=false",
    "features.hooks=false",
    "features.sleep_tool=false",
    "features.goals=false",
    "agents.enabled=false",
    "tools.experimental_request_user_input.enabled=false",
    "tools.update_plan.enabled=false",
    r#"web_search="disabled""#,
    r#"approval_policy="never""#,
    // Text that it would add to the prompt
    "skills.include_instructions=false",
    "skills.bundled.enabled=false",
    "include_permissions_instructions=false",
    "include_environment_context=false",
    "include_collaboration_mode_instructions=false",
    "project_doc_max_bytes=0",
    // It would wait for a dead network until the judge's timeout.
    "features.unbounded_connection_retries=false",
    // It would run the user's login shell.
    "features.shell_snapshot=false",
    // The user may have turned these off, in the config that is not read.
    "analytics.enabled=false",
];

/// This replaces Codex's own instructions, which are for writing code.
const ROLE: &str = "Do as the message asks, and reply with JSON alone.";

/// Any other kind of item shows that a tool was on all the same.
const ITEMS_WITHOUT_TOOLS: [&str; 3] = ["agent_message", "reasoning", "error"];

pub(super) async fn attempt(
    launcher: Launcher<'_>,
    prompt: &Prompt,
) -> Result<Attempt, AttemptFailure> {
    // In an empty folder an agent finds no project instructions, hooks or files.
    let folder = scratch_folder()?;
    let home = PrivateHome::new(scratch_folder()?, home::of_user()).map_err(no_scratch)?;
    let new_command = || -> Result<Command, AttemptFailure> {
        let mut command = launcher.command()?;
        command
            .current_dir(&folder)
            .env(home::VARIABLE, home.path());
        Ok(command)
    };

    let mut listing = new_command()?;
    listing.args(catalog::LIST);
    let catalog = catalog::without_tools(&launcher.run(listing, "").await?.stdout);

    let mut command = new_command()?;
    configure(
        &mut command,
        launcher.config,
        prompt,
        &home,
        catalog.as_ref(),
    )
    .map_err(no_scratch)?;
    let input = mentions::escape(&prompt.text());
    let output = launcher.run(command, &input).await?;
    let stdout = String::from_utf8_lossy(&output.stdout);
    let events = agent::events(&stdout);
    let end = match codex::result(&events).ok_or_else(|| launcher.no_reply(&output))? {
        Ok(end) => end,
        Err(message) => return Err(failure(message, &stdout, launcher.config)),
    };
    let text = check_for_tools(&events, home.tool_calls(), catalog.is_some())
        .map(|()| mentions::unescape(codex::answer(&events)));
    let usage = &end["usage"];
    let counts = TokenCounts::of(&usage["input_tokens"], &usage["output_tokens"]);
    Ok(Attempt::read(text, counts))
}

fn configure(
    command: &mut Command,
    config: &config::Judge,
    prompt: &Prompt,
    home: &PrivateHome,
    catalog: Option<&Value>,
) -> io::Result<()> {
    let mut settings: Vec<_> = SETTINGS.iter().map(ToString::to_string).collect();
    let role = home.write("role.md", ROLE)?;
    settings.push(path_setting("model_instructions_file", &role));
    if let Some(catalog) = catalog {
        let catalog = home.write("catalog.json", &catalog.to_string())?;
        settings.push(path_setting("model_catalog_json", &catalog));
    }
    if let Some(effort) = &config.effort {
        settings.push(format!("model_reasoning_effort={effort}"));
    }
    let schema = home.write("schema.json", &prompt.schema.to_string())?;

    // The user's config could bring MCP servers, if their `command` chooses another home folder.
    command
        .args(codex::STREAMING)
        .args(["--sandbox", "read-only", "--ignore-user-config"]);
    command.args(settings.iter().flat_map(|setting| ["-c", setting]));
    command.args(config.model.iter().flat_map(|model| ["--model", model]));
    command.arg("--output-schema").arg(schema).arg("-");
    Ok(())
}

fn path_setting(name: &str, path: &Path) -> String {
    let quoted = toml::Value::from(path.to_string_lossy().as_ref());
    format!("{name}={quoted}")
}

/// Fails if the model used a tool, or if it had tools and nothing shows that it left them alone.
/// The events leave out some tools, such as `exec`, which the session's record has.
fn check_for_tools(
    events: &[Value],
    recorded_calls: Option<Vec<String>>,
    has_catalog: bool,
) -> Result<(), AttemptFailure> {
    let mut kinds = codex::items(events).filter_map(|item| item["type"].as_str());
    let shown = kinds.find(|kind| !ITEMS_WITHOUT_TOOLS.contains(kind));
    let recorded = recorded_calls.iter().flatten().next();
    let cause = match shown.or(recorded.map(String::as_str)) {
        Some(tool) => format!("`codex` used a tool that should be off ({tool})"),
        None if recorded_calls.is_some() || has_catalog => return Ok(()),
        None => "`codex` neither lists its models nor records whether it used a tool".to_owned(),
    };
    Err(AttemptFailure::new(CallFailureKind::Setup, cause)
        .next_step("update `codex`, or use another judge"))
}

fn failure(message: &str, output: &str, config: &config::Judge) -> AttemptFailure {
    if codex::is_out_of_credit(message) {
        let cause = format!("`codex` failed: {message}");
        return AttemptFailure::new(CallFailureKind::OutOfCredit, cause);
    }
    let turn = FailedTurn {
        agent: Agent::Codex,
        output,
        message,
        http_status: codex::status(message),
    };
    turn.failure(config)
}
