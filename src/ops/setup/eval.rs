//! Scores the configured judges against labels. It uses an empty scratch store, so that no verdict
//! comes from the cache.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::{
    clock,
    config::{Config, ConfigText, Paths},
    model::{Diagnostic, Digest, Evidence, Task, UntrustedKind, Usage, Verdict},
    ops::{Refused, ScanProgress, TaskView, report, scan},
    session::{Error, Result, Session, SessionMode},
    store::{Choice, Store, setting},
};

#[derive(Debug, Default, Serialize)]
pub struct Score {
    pub stale: usize,
    /// Stale tasks that were given a closing verdict, `unsure` or `duplicate`.
    pub stale_caught: usize,
    pub stale_closed: usize,
    pub live: usize,
    /// Live tasks that were given a closing verdict, `unsure` or `duplicate`.
    pub live_doubted: usize,
    pub live_closed: usize,
    /// Tasks of either kind that were given no verdict.
    pub unchecked: usize,
    /// Choices that are not counted, because the evidence against the task came after them.
    pub overtaken: usize,
    /// Each task whose verdict is not its label's.
    pub misses: Vec<Miss>,
    pub judge: Usage,
}

#[derive(Debug, Serialize)]
pub struct Miss {
    pub labelled_stale: bool,
    #[serde(flatten)]
    pub task: TaskView,
}

impl Score {
    pub(super) fn count(&mut self, labelled_stale: bool, task: TaskView) {
        let doubted = usize::from(task.verdict.is_adverse());
        let closed = usize::from(task.verdict.is_stale());
        if labelled_stale {
            self.stale += 1;
            self.stale_caught += doubted;
            self.stale_closed += closed;
        } else {
            self.live += 1;
            self.live_doubted += doubted;
            self.live_closed += closed;
        }
        self.unchecked += usize::from(task.verdict == Verdict::Unchecked);
        let is_right = if labelled_stale {
            task.verdict.is_stale()
        } else {
            task.verdict == Verdict::Fresh
        };
        if !is_right {
            self.misses.push(Miss {
                labelled_stale,
                task,
            });
        }
    }
}

#[derive(Deserialize)]
struct Labels {
    tasks: BTreeMap<String, Labelled>,
}

#[derive(Deserialize)]
struct Labelled {
    label: Label,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Label {
    Fresh,
    Stale,
    Superseded,
    Done,
    #[serde(alias = "premise")]
    PremiseFalse,
    Duplicate,
}

/// Scores the judges on the workspace in `folder`, by its `labels.json`. If the real workspace has
/// no judges, those of `folder` are used.
pub async fn eval_folder(
    real: &mut Session,
    folder: &Path,
    progress: &mut dyn FnMut(ScanProgress),
) -> Result<Score> {
    let paths = Paths::resolve(folder, None)?;
    let name: Arc<str> = folder.join("labels.json").to_string_lossy().into();
    let labels = read_labels(&name)?;

    let has_judges = real.config().judges().next().is_some();
    // The workspace's own file may have a change that is not trusted.
    let source = if paths.config == real.paths().config {
        real.config().source.clone()
    } else {
        ConfigText::read(&paths)?
    };
    let mut config = Config::parse(source)?;
    if has_judges {
        config.take_judges_from(Config::parse(real.config().source.clone())?);
    }
    let mut scratch = Scratch::begin(real, paths, config)?;
    if has_judges {
        // A judge's program is found from the workspace that names it.
        scratch.session.use_panel(real.panel().clone());
    }
    let scanned = scan(&mut scratch.session, progress).await?;
    let mut score = Score {
        judge: scratch.end(real, scanned.judge)?,
        ..Score::default()
    };
    let mut tasks: BTreeMap<_, _> = scanned
        .tasks
        .into_iter()
        .map(|task| (task.id.clone(), task))
        .collect();
    for (id, Labelled { label }) in labels.tasks {
        let missing = || {
            Diagnostic::about(
                &name,
                format!("no open task has the id {id}; remove its label"),
            )
        };
        score.count(
            label != Label::Fresh,
            tasks.remove(&id).ok_or_else(missing)?,
        );
    }
    Ok(score)
}

fn read_labels(name: &Arc<str>) -> Result<Labels> {
    let example = r#"{"tasks": {"ID": {"label": "fresh"}}}"#;
    let text = std::fs::read_to_string(&**name)
        .map_err(|error| Diagnostic::about(name, format!("{error}; it should read {example}")))?;
    let labels = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| Diagnostic::at(name, error.line() as u32, error.to_string()))?;
    Ok(labels)
}

/// Scores the judges on the tasks that the user has kept or closed after the gate spoke against
/// them.
pub async fn eval_choices(
    real: &mut Session,
    progress: &mut dyn FnMut(ScanProgress),
) -> Result<Score> {
    let choices = real.store().choices()?;
    if choices.is_empty() {
        return Err(Refused::NoChoices.into());
    }
    let config = Config::parse(real.config().source.clone())?;
    let mut scratch = Scratch::begin(real, real.paths().clone(), config)?;
    let keys: Vec<_> = choices
        .iter()
        .map(|choice| scratch.session.add_hypothetical(task_of(choice)))
        .collect();
    let used = crate::ops::query::scan::gate(&mut scratch.session, &keys, progress).await?;
    let mut score = Score {
        judge: scratch.end(real, used)?,
        ..Score::default()
    };

    let records = &scratch.session.snapshot().records;
    let hypothetical = report(&scratch.session)
        .tasks
        .into_iter()
        .filter(|task| task.file.is_empty());
    for (choice, mut task) in choices.iter().zip(hypothetical) {
        // The task may still be in the list, as its own duplicate or, once done, as its own record.
        let is_itself = |evidence: &Evidence| evidence.record == choice.id;
        let is_later = |evidence: &Evidence| {
            records
                .get(evidence.revision)
                .is_some_and(|numbered| numbered.record.date > Some(choice.day))
        };
        if task.verdict == Verdict::Duplicate && task.evidence.iter().all(is_itself) {
            task.verdict = Verdict::Fresh;
        }
        if task.verdict.is_adverse()
            && task
                .evidence
                .first()
                .is_some_and(|evidence| is_itself(evidence) || is_later(evidence))
        {
            score.overtaken += 1;
        } else {
            score.count(choice.stale, task);
        }
    }
    Ok(score)
}

fn task_of(choice: &Choice) -> Task {
    let Choice {
        id,
        title,
        notes,
        section,
        opened,
        ..
    } = choice.clone();
    let revision = Digest::of(["choice", &id, &title, &notes, &section.concat()]);
    Task {
        id,
        title,
        notes,
        section: section.into(),
        opened,
        revision,
        ..Task::default()
    }
}

/// Observes the workspace, and fails if a text has lost its `#private` through git. A session with
/// empty state would not know of that.
pub(super) fn require_privacy_is_known(real: &mut Session) -> Result<()> {
    real.observe_and_write(|_| Ok(()))?;
    let mut changes = real.snapshot().untrusted.changes.iter();
    match changes.find(|change| change.kind == UntrustedKind::Release) {
        Some(change) => Err(change.diagnostic().into()),
        None => Ok(()),
    }
}

/// A session with empty state, which shares the real one's exam results and budget.
pub(super) struct Scratch {
    pub session: Session,
    _state: tempfile::TempDir,
}

impl Scratch {
    pub fn begin(real: &mut Session, paths: Paths, config: Config) -> Result<Self> {
        if paths.root == real.paths().root {
            require_privacy_is_known(real)?;
        }
        let state =
            tempfile::tempdir_in(&real.paths().state).map_err(Error::io(&real.paths().state))?;
        let today = clock::day(real.now());
        let mut store = Store::open(state.path())?;
        store.write(|tx| {
            tx.set(setting::EXAMS, &real.store().get(setting::EXAMS)?)?;
            tx.add_usage(today, real.store().usage_on(today)?)
        })?;
        let paths = Paths {
            state: state.path().into(),
            ..paths
        };
        Ok(Self {
            session: Session::new(paths, config, store.into(), SessionMode::Immediate),
            _state: state,
        })
    }

    /// Copies the exam results and the judges' usage back to the real session.
    pub fn end(&self, real: &mut Session, used: Usage) -> Result<Usage> {
        real.write(|tx| {
            let mut exams = tx.store().get(setting::EXAMS)?;
            exams.extend(self.session.store().get(setting::EXAMS)?);
            tx.store().set(setting::EXAMS, &exams)?;
            tx.store().add_usage(clock::day(tx.now()), used)?;
            Ok(used)
        })
    }
}
