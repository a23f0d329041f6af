//! The tools: their descriptions, their arguments and the function that each calls.

use rmcp::{
    handler::server::common::schema_for_type,
    model::{Tool, ToolAnnotations},
    schemars::{self, JsonSchema},
};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::limits;
use crate::{
    config::Paths,
    markdown::separate_tasks,
    model::Action,
    ops,
    session::{Result, Session, SessionMode, is_daemon_running, require_tasks},
};

const USUAL_PAGE: usize = 50;
const LARGEST_PAGE: usize = 500;

#[derive(Deserialize)]
#[serde(tag = "name", content = "arguments", rename_all = "snake_case")]
pub enum Call {
    CheckTask(Subject),
    ListTasks(Page),
    ExplainTask(Named),
    AddTask(Text),
    RecordDecision(Text),
    ClaimTask(Claimant),
    RenewClaim(Claim),
    ReportResult(ReportRequest),
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Subject {
    /// A task's id, or the words of a piece of work that is in no list.
    task: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Named {
    /// A task's id, or its FILE:LINE.
    id: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Text {
    /// The first line is the title, and any others are notes.
    text: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Page {
    /// How many tasks to pass over.
    #[serde(default)]
    offset: usize,
    /// How many to give: 50 unless told, and 500 at most.
    limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Claimant {
    /// The pull node, where the config has several.
    node: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Claim {
    /// The run's id, as claim_task gave it.
    run: String,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Report")]
pub struct ReportRequest {
    /// The run's id, as claim_task gave it.
    run: String,
    #[schemars(extend("enum" = ["done", "already_done", "premise_false", "needs_input", "failed"]))]
    outcome: String,
    /// What was done, or what is needed.
    summary: String,
    #[serde(flatten)]
    other_fields: Map<String, Value>,
}

pub fn all() -> Vec<Tool> {
    let reads = || ToolAnnotations::new().read_only(true);
    let writes = || ToolAnnotations::new().read_only(false).destructive(false);
    vec![
        tool::<Subject>(
            "check_task",
            "Find out whether a task is still wanted, before starting it. It is compared by \
             meaning with every decision, finished task and commit. Start only if `may_start` is \
             true; else `reason` and `evidence` say why.",
            reads(),
        ),
        tool::<Page>(
            "list_tasks",
            "List the open tasks in file order, each with its last known verdict, what is \
             happening to it and why.",
            reads(),
        ),
        tool::<Named>(
            "explain_task",
            "Give one task's notes, the full reasoning for its verdict, and its recent runs and \
             events.",
            reads(),
        ),
        tool::<Text>(
            "add_task",
            "Append a task to the list, and give its id. A worker may start it unattended once it \
             has passed the gate.",
            writes(),
        ),
        tool::<Text>(
            "record_decision",
            "Record a decision that the user has made, and list the open tasks that it kills or \
             casts doubt on. Those that it kills will be closed, so never record a guess of your \
             own.",
            writes().destructive(true),
        ),
        tool::<Claimant>(
            "claim_task",
            "Take the first task in line that has passed the gate. Gives a `claim` with its \
             prompt, or the `reason` why there is none. End it with report_result, not a result \
             file, before `lease_until`.",
            writes(),
        ),
        tool::<Claim>(
            "renew_claim",
            "Extend a claim's lease, when the work takes longer.",
            writes(),
        ),
        tool::<ReportRequest>(
            "report_result",
            "End a claim. Any other field that its prompt asks for in the result file, such as \
             `outputs` or `counts`, goes beside `outcome` and `summary`. A task is ticked only \
             after its checks have passed.",
            writes(),
        ),
    ]
}

fn tool<Arguments: JsonSchema + 'static>(
    name: &'static str,
    what: &'static str,
    hints: ToolAnnotations,
) -> Tool {
    Tool::new(name, what, schema_for_type::<Arguments>()).annotate(hints)
}

impl Call {
    pub async fn run(self, paths: Paths) -> Result<Value> {
        let session = &mut match self {
            Self::CheckTask(_) | Self::RecordDecision(_) => {
                Session::open(paths, SessionMode::Immediate)?
            }
            _ => Session::beside_daemon(paths)?,
        };
        match self {
            Self::CheckTask(Subject { task }) => check_task(session, &task).await,
            Self::ListTasks(page) => list_tasks(session, &page),
            Self::ExplainTask(Named { id }) => explain_task(session, &id),
            Self::AddTask(Text { text }) => add_task(session, &text).await,
            Self::RecordDecision(Text { text }) => record_decision(session, &text).await,
            Self::ClaimTask(Claimant { node }) => {
                Ok(json!(ops::claim(session, node.as_deref()).await?))
            }
            Self::RenewClaim(Claim { run }) => Ok(json!(ops::renew(session, &run, None)?)),
            Self::ReportResult(request) => report_result(session, request).await,
        }
    }
}

async fn check_task(session: &mut Session, id_or_text: &str) -> Result<Value> {
    limits::require_short(id_or_text)?;
    let task = ops::check(session, id_or_text, &mut |_| ()).await?;
    limits::require_public(session, &task)?;
    // A task may be alive and yet wait for approval, for another task or for its owner.
    Ok(json!({"may_start": task.action == Action::Dispatch, "task": task}))
}

fn list_tasks(session: &mut Session, page: &Page) -> Result<Value> {
    let report = session.observe_and_write(|tx| {
        require_tasks(tx)?;
        Ok(ops::report(tx))
    })?;
    let tasks = limits::public(session, report.tasks);
    let size = page.limit.unwrap_or(USUAL_PAGE).min(LARGEST_PAGE);
    let shown: Vec<_> = tasks.iter().skip(page.offset).take(size).collect();
    Ok(json!({"tasks": shown, "of": tasks.len()}))
}

fn explain_task(session: &mut Session, id: &str) -> Result<Value> {
    let explanation = ops::why(session, id)?;
    limits::require_public(session, &explanation.task)?;
    Ok(json!(limits::without_private_work(explanation)))
}

async fn add_task(session: &mut Session, text: &str) -> Result<Value> {
    for task in separate_tasks(text.trim()) {
        limits::require_plain_words(session, &task)?;
    }
    limits::require_short(text)?;
    Ok(json!({"id": ops::add(session, text).await?.message}))
}

async fn record_decision(session: &mut Session, text: &str) -> Result<Value> {
    limits::require_attended().await?;
    limits::require_plain_words(session, text)?;
    let mut decided = ops::decide(session, text, &mut |_| ()).await?;
    decided.tasks = limits::public(session, decided.tasks);
    Ok(json!(decided))
}

async fn report_result(session: &mut Session, request: ReportRequest) -> Result<Value> {
    let mut result = request.other_fields;
    result.insert("outcome".into(), request.outcome.into());
    result.insert("summary".into(), request.summary.into());
    let result = Value::from(result).to_string();
    let done = ops::report_run(session, &request.run, None, &result)?;
    ops::sync_without_daemon(session).await?;
    let jobs = &session.snapshot().jobs;
    let is_unfinished = done.keys.iter().any(|task| jobs.contains_key(task));
    let next = if is_unfinished && !is_daemon_running(session.paths()) {
        Some("its job has more steps, which wait for `autopilot run` or another claim")
    } else {
        None
    };
    Ok(json!({"message": done.message, "next": next}))
}
