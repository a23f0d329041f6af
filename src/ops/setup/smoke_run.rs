//! One small real job on each node, started and judged as the daemon would. It belongs to no task.

use std::time::Duration;

use futures_util::future::join_all;

use super::checkup::Checkups;
use crate::{
    agent, config,
    execute::{self, EndedRun, RunCommand, RunRequest, Workplace, worker_command},
    flow::Flow,
    model::{Output, RunEnd, RunId, RunKind, RunOutcome},
    service,
    session::{Result, Session, node_trouble},
};

const TIMEOUT: Duration = Duration::from_mins(3);
const TASK_ID: &str = "doctor";
const PROMPT: &str = r#"# A test of this set-up

Change nothing. Write this JSON to the file that the environment variable AUTOPILOT_RESULT names, and stop:

    {"outcome": "done", "summary": "The set-up works."}
"#;

/// The kind of process that makes the trials.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Surroundings {
    Daemon,
    Terminal,
}

/// Whose variables and limits a job gets.
#[derive(Clone, Copy, PartialEq)]
enum Environment {
    OfThisProcess,
    OfAService,
}

/// Gives a job to each node that has a worker.
pub(super) async fn check(
    session: &mut Session,
    surroundings: Surroundings,
    all: &mut Checkups,
) -> Result<()> {
    let count = session.config().nodes().count();
    let ids = session.write(|tx| {
        (0..count)
            .map(|_| Ok([tx.store().spare_run_id()?, tx.store().spare_run_id()?]))
            .collect::<Result<Vec<_>>>()
    })?;
    let session = &*session;
    // A remote node in trouble has been reported already, and would only keep us waiting.
    let troubles = node_trouble(session);
    let can_try = |node: &config::Node| {
        node.command.is_some() && !(node.kind.is_remote() && troubles.contains_key(&node.name))
    };
    let nodes = session
        .config()
        .nodes()
        .zip(ids)
        .filter(|(node, _)| can_try(node));
    let jobs = nodes.map(|(node, runs)| check_node(session, node, surroundings, runs));
    for checkups in join_all(jobs).await {
        all.extend(checkups.into_vec());
    }
    Ok(())
}

/// A terminal may have a key or a setting that a service will lack. So a local agent is tried
/// without those first, and with them only if that fails.
async fn check_node(
    session: &Session,
    node: &config::Node,
    surroundings: Surroundings,
    [first, second]: [RunId; 2],
) -> Checkups {
    let mut all = Checkups::default();
    let subject = format!("job on {}", node.name);
    let as_it_is = |run| smoke_run(session, node, run, Environment::OfThisProcess);
    if surroundings == Surroundings::Daemon || node.agent.is_none() || node.kind.is_remote() {
        all.result(&subject, as_it_is(first).await);
        return all;
    }
    match smoke_run(session, node, first, Environment::OfAService).await {
        Ok(success) => all.ok(&subject, success),
        Err(in_a_service) => match as_it_is(second).await {
            Ok(success) => {
                let message = format!(
                    "{success}, but only with this terminal's variables. A service lacks them, \
                     so give it any key by `key_files`. Without them: {in_a_service}"
                );
                all.warning(&subject, message);
            }
            Err(failure) => all.problem(&subject, failure),
        },
    }
    all
}

/// Runs one job on a node, and describes its success or its failure.
async fn smoke_run(
    session: &Session,
    node: &config::Node,
    run: RunId,
    environment: Environment,
) -> std::result::Result<String, String> {
    let projects = || session.config().projects();
    let place = Workplace {
        project: projects()
            .find(|project| node.paths.contains_key(&project.name))
            .or_else(|| projects().next()),
        branch: execute::branch_for(session, TASK_ID, &run.to_string()),
        commit_message: "Keep what a test of the set-up left\n".into(),
        ..Workplace::default()
    };
    let command = worker_command(session, node, &Flow::default(), &place, None);
    let request = RunRequest {
        run,
        task_id: TASK_ID.into(),
        command: RunCommand::Worker(command),
        environment: agent::FEW_RETRIES
            .map(|(name, value)| (name.into(), value.into()))
            .into(),
        files: Vec::new(),
        prompt: PROMPT.into(),
        timeout: TIMEOUT.min(node.timeout),
    };
    let mut spec = execute::build_run_spec(session, node, request, &place);
    if environment == Environment::OfAService {
        let is_the_runs_own = |name: &str| {
            name.starts_with("AUTOPILOT_") || spec.environment.iter().any(|(own, _)| own == name)
        };
        spec.command = service::as_in_a_service(spec.command, is_the_runs_own);
    }
    let began = std::time::Instant::now();
    let ended = execute::run_without_task(session, node, spec).await?;
    let took = began.elapsed().as_secs_f64();
    let end = execute::conclude(
        session,
        &EndedRun {
            run,
            node: &node.name,
            kind: RunKind::Work,
            allowance: None,
            earlier: &[],
        },
        &ended.artifacts,
    );
    let mut left = String::new();
    for branch in end.report.outputs.iter().filter_map(Output::branch) {
        execute::remove_unused_branch(session, node, place.project, branch).await;
        if !branch.commits.is_empty() {
            left = format!(
                "; it changed files, so its branch {} stays for you to remove",
                branch.name
            );
        }
    }
    let cost = end
        .report
        .cost_usd
        .map(|cost| format!(", for ${cost:.2}"))
        .unwrap_or_default();
    match failure_message(end) {
        Some(message) => Err(message),
        None => Ok(format!("it did a small job in {took:.1} s{cost}{left}")),
    }
}

fn failure_message(end: RunEnd) -> Option<String> {
    match end.outcome {
        RunOutcome::Done | RunOutcome::AlreadyDone => None,
        RunOutcome::Failed(failure) => Some(failure.message),
        RunOutcome::Interrupted(trouble) => Some(trouble.message),
        RunOutcome::Cancelled | RunOutcome::NeverStarted => Some("its job did not run".into()),
        RunOutcome::NeedsInput | RunOutcome::PremiseFalse => Some(end.report.summary),
    }
}
