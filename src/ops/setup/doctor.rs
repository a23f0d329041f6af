//! Checks a set-up from end to end.

use super::{
    channels,
    checkup::{CheckStatus, Checkup},
    steps,
};
use crate::{
    config::expand_home,
    execute::{self, announcement},
    inquiry,
    model::{Entry, RecordKind, text::counted},
    ops::SyncView,
    probe,
    session::{Result, Session, diagnostics, project_of, require_trusted_scripts, running_daemon},
    sync,
};

#[derive(Default)]
struct Checkups(Vec<Checkup>);

impl Checkups {
    fn add(&mut self, subject: &str, health: CheckStatus, message: impl ToString) {
        self.0.push(Checkup {
            subject: subject.to_owned(),
            health,
            message: message.to_string(),
        });
    }

    fn result(&mut self, subject: &str, result: std::result::Result<impl ToString, impl ToString>) {
        match result {
            Ok(message) => self.add(subject, CheckStatus::Ok, message),
            Err(message) => self.add(subject, CheckStatus::Problem, message),
        }
    }
}

/// With `exam`, every judge sits its exam again. Without it no judge is called.
/// With `run`, every node does one small job.
pub async fn doctor(session: &mut Session, exam: bool, run: bool) -> Result<Vec<Checkup>> {
    let mut all = Checkups::default();
    session.observe_and_write(|tx| files(tx, &mut all))?;
    git(session, &mut all).await?;
    // The rest would run them. The script has been named among the problems with the files.
    if require_trusted_scripts(session).is_err() {
        return Ok(all.0);
    }
    judges(session, exam, &mut all).await?;
    let node_list = crate::ops::nodes(session).await?;
    let (config, root) = (session.config(), &session.paths().root);
    for probe in config.probes() {
        let answer = probe::ask(probe, root)
            .await
            .map(|yes| format!("says {}", if yes { "yes" } else { "no" }));
        all.result(&format!("probe {}", probe.name), answer);
    }
    for node in node_list.nodes {
        let cap = config.node(&node.name).and_then(|node| node.daily_jobs());
        let cap = cap
            .map(|jobs| format!(", and {} a day (`daily_jobs`)", counted(jobs, "job")))
            .unwrap_or_default();
        all.result(
            &format!("node {}", node.name),
            node.trouble
                .map_or(Ok(counted(node.slots, "slot") + &cap), Err),
        );
    }
    if config.nodes().next().is_none() {
        all.add(
            "nodes",
            CheckStatus::Warning,
            "there is none, so nothing starts; add a [[node]] to the config",
        );
    }
    if let Some(verify) = config
        .verify
        .as_ref()
        .filter(|_| config.nodes().any(|node| !node.kind.is_remote()))
    {
        all.result(
            "verify",
            config
                .find_program(&verify.command, root)
                .map(|()| verify.command.get_ref().words().join(" ")),
        );
    }
    all.0.extend(steps::checkups(session));
    all.0.extend(channels::checkups(session)?);
    projects(session, &mut all);
    for leftover in execute::leftovers(session) {
        all.add("left over", CheckStatus::Warning, leftover);
    }
    for export in execute::unwritten_exports(session)? {
        all.add("decisions", CheckStatus::Warning, export);
    }
    for cooldown in session
        .snapshot()
        .health
        .cooldowns
        .iter()
        .filter(|cooldown| cooldown.until > session.now())
    {
        all.add(
            "nodes",
            if cooldown.needs_repair() {
                CheckStatus::Problem
            } else {
                CheckStatus::Warning
            },
            announcement(cooldown),
        );
    }
    for (node, result) in if run {
        super::smoke_run::smoke_runs(session).await?
    } else {
        Vec::new()
    } {
        all.result(&format!("job on {node}"), result);
    }
    let (health, message) = daemon(session)?;
    all.add("daemon", health, message);
    Ok(all.0)
}

fn projects(session: &Session, all: &mut Checkups) {
    for project in session.config().projects() {
        let (subject, path) = (format!("project {}", project.name), &project.path);
        let entries = session
            .snapshot()
            .board
            .entries()
            .iter()
            .filter(|it| !it.archived && it.task.status.is_open());
        let is_its =
            |entry: &&Entry| project_of(session, entry).is_some_and(|its| its.name == project.name);
        let tasks = format!(
            "{} of {}",
            entries.clone().filter(is_its).count(),
            counted(entries.count(), "open task")
        );
        match session.paths().root.join(expand_home(path)).is_dir() {
            true => all.add(&subject, CheckStatus::Ok, format!("{tasks}, in {path}")),
            false => all.add(
                &subject,
                CheckStatus::Warning,
                format!(
                    "{tasks}; {path} is not on this machine, so the gate does not see its commits"
                ),
            ),
        }
    }
}

fn daemon(session: &Session) -> Result<(CheckStatus, String)> {
    let Some(daemon) = running_daemon(session)? else {
        return Ok((
            CheckStatus::Warning,
            "not running; start it with `autopilot run` or `autopilot service install`".into(),
        ));
    };
    let running = format!(
        "running as process {}, version {}, with {}",
        daemon.pid, daemon.version, daemon.config
    );
    let (ours, minutes) = (
        env!("CARGO_PKG_VERSION"),
        (session.now() - daemon.last_pass).num_minutes(),
    );
    Ok(match () {
        () if daemon.is_stuck(session.now()) => (
            CheckStatus::Problem,
            format!("{running}, but silent for {minutes} minutes; restart it"),
        ),
        () if daemon.version != ours => (
            CheckStatus::Warning,
            format!("{running}; restart it to use version {ours}"),
        ),
        () => (CheckStatus::Ok, running),
    })
}

fn files(session: &Session, all: &mut Checkups) -> Result<()> {
    let (source, snapshot) = (&session.config().source, session.snapshot());
    match source.text {
        Some(_) => all.add("config", CheckStatus::Ok, &source.name),
        None => all.add(
            "config",
            CheckStatus::Warning,
            "there is none, so the defaults apply; `autopilot init` writes one",
        ),
    }
    match session.store().integrity()?.as_str() {
        "ok" => all.add("state", CheckStatus::Ok, session.paths().state.display()),
        damage => all.add(
            "state",
            CheckStatus::Problem,
            format!(
                "the database in {} is damaged: {damage}",
                session.paths().state.display()
            ),
        ),
    }
    for diagnostic in diagnostics(session) {
        all.add(
            "files",
            if snapshot
                .blockers
                .iter()
                .any(|blocker| blocker.diagnostic == diagnostic)
            {
                CheckStatus::Problem
            } else {
                CheckStatus::Warning
            },
            diagnostic,
        );
    }
    let open = session.planned().rows.len();
    all.add(
        "tasks",
        CheckStatus::Ok,
        format!("{open} open of {}", snapshot.board.entries().len()),
    );
    let records = snapshot.records.all();
    let most_commits = usize::from(session.config().git.commits);
    if (1..=records
        .iter()
        .filter(|numbered| numbered.record.kind == RecordKind::Commit)
        .count())
        .contains(&most_commits)
    {
        let limit = format!(
            "only the newest {most_commits} of each repository are read; `commits` under [git] sets that"
        );
        all.add("commits", CheckStatus::Ok, limit);
    }
    match records
        .iter()
        .filter(|numbered| numbered.record.kind == RecordKind::Decision)
        .count()
    {
        0 => all.add(
            "records",
            CheckStatus::Warning,
            format!(
                "{}, but no decision in {}",
                records.len(),
                session.layout().decisions.join(", ")
            ),
        ),
        decisions => all.add(
            "records",
            CheckStatus::Ok,
            format!("{}, with {}", records.len(), counted(decisions, "decision")),
        ),
    }
    Ok(())
}

async fn git(session: &Session, all: &mut Checkups) -> Result<()> {
    match SyncView::of(session)? {
        Some(view) if view.unpushed_edits > 0 || view.trouble.is_some() => {
            all.add("git", CheckStatus::Warning, view)
        }
        Some(view) => all.add("git", CheckStatus::Ok, view),
        None if session.config().git.sync => {
            let advice = "commit the list, and push it with `git push -u`";
            all.add(
                "git",
                CheckStatus::Warning,
                format!("`sync` is on, but the list has no upstream; {advice}"),
            );
        }
        None => {}
    }
    if let Some(sync_round) = sync::sync_round(session, None)? {
        all.result(
            "git fetch",
            sync_round
                .try_out()
                .await
                .map(|()| "works without a prompt"),
        );
    }
    Ok(())
}

async fn judges(session: &mut Session, exam: bool, all: &mut Checkups) -> Result<()> {
    let unexamined = if exam {
        inquiry::examine_judges(session).await?
    } else {
        Vec::new()
    };
    session.write(|tx| inquiry::merge_exam_results(tx))?;
    for (index, (judge, result)) in session.panel().judges().enumerate() {
        let subject = format!("judge {}", judge.name());
        match (
            judge.preflight(),
            result,
            unexamined.get(index).cloned().flatten(),
        ) {
            (Err(problem), ..) => all.add(
                &subject,
                CheckStatus::Problem,
                session.config().judge_problem(index, problem),
            ),
            (_, Some(Err(mistake)), _) => {
                let advice = "use a stronger model, or have it sit the exam again with `autopilot doctor --exam`";
                all.add(
                    &subject,
                    CheckStatus::Problem,
                    format!("it failed its exam, so its word does not count: {mistake}; {advice}"),
                );
            }
            (_, _, Some(cause)) => all.add(&subject, CheckStatus::Problem, cause),
            (_, Some(Ok(())), _) => all.add(&subject, CheckStatus::Ok, "its word counts"),
            (_, None, _) => all.add(
                &subject,
                CheckStatus::Warning,
                "it has yet to pass its exam; `autopilot doctor --exam` sets it now",
            ),
        }
    }
    match &session.snapshot().judge_backoffs.all {
        Some(backoff)
            if !exam
                && all
                    .0
                    .iter()
                    .all(|checkup| checkup.health != CheckStatus::Problem) =>
        {
            all.add(
                "judges",
                CheckStatus::Problem,
                format!("when last asked, {}", backoff.cause),
            );
        }
        _ if session.policy().gate.panel.is_some() => {}
        _ if session.policy().dispatch_without_judge => all.add(
            "judges",
            CheckStatus::Warning,
            "there is none, so tasks start after the keyword scan alone",
        ),
        _ => all.add(
            "judges",
            CheckStatus::Warning,
            "there is none, so every task is held; add a [[judge]] to the config",
        ),
    }
    Ok(())
}
