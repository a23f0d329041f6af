//! The checks that need no judge: explicit links, struck-out text and cancelled parents.

use foldhash::HashMap;

use super::Gate;
use crate::model::{
    Board, DecidedBy, Entry, Evidence, Finding, NumberedRecord, RecordKind, Snapshot, Status,
    TaskIx, Time, Verdict,
};

/// A decision with one of these in its status is not in force, so its links only cast doubt.
const NOT_IN_FORCE: &[&str] = &[
    "propos", "draft", "reject", "supersed", "deprecat", "withdraw", "제안", "초안", "기각",
    "거부", "폐기", "대체",
];

/// The `supersedes:` and `closes:` links that point at each task on the board.
#[derive(Default)]
pub(super) struct Links<'a> {
    /// Links that name the same tasks are grouped, so that each is stored once however many tasks
    /// share an id.
    groups: Vec<Group<'a>>,
    /// For each task, the groups that name it.
    by_target: HashMap<TaskIx, Vec<usize>>,
    last_edited_at: Option<Time>,
    /// The index of the group for some targets, by the first of them and their number. That is
    /// enough, because an id means either all the tasks that have it or those of one file.
    group_by_targets: HashMap<(TaskIx, usize), usize>,
}

struct Group<'a> {
    links: Vec<Link<'a>>,
    /// The id names more than one task.
    ambiguous: bool,
}

struct Link<'a> {
    from: Origin<'a>,
    verdict: Verdict,
}

#[derive(Clone, Copy)]
enum Origin<'a> {
    Record(&'a NumberedRecord),
    /// An open task replaces another from the moment it is written. It finishes one only when it is
    /// done itself.
    OpenTask(&'a Entry),
}

impl<'a> Links<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        let board = &snapshot.board;
        let mut links = Self::default();
        for numbered in snapshot.records.all() {
            let from = Origin::Record(numbered);
            links.add(
                board,
                from,
                &numbered.record.supersedes,
                Verdict::Superseded,
            );
            links.add(board, from, &numbered.record.closes, Verdict::Done);
        }
        for entry in board.entries() {
            let task = &entry.task;
            let ids = &task.attributes.supersedes;
            if !ids.is_empty()
                && task.not_work.is_none()
                && !task.struck_out
                && !snapshot.status(entry).is_closed()
            {
                links.add(board, Origin::OpenTask(entry), ids, Verdict::Superseded);
            }
        }
        links
    }

    /// Adds a link to the tasks that each of the `ids` names.
    fn add(&mut self, board: &Board, from: Origin<'a>, ids: &[String], verdict: Verdict) {
        let (file, edited_at) = match from {
            Origin::Record(numbered) => (&numbered.record.file, numbered.edited_at),
            Origin::OpenTask(entry) => (&entry.task.file, entry.edited_at),
        };
        for id in ids {
            let targets = board.resolve(id, file);
            let Some(&first) = targets.first() else {
                continue;
            };
            let next_group = self.groups.len();
            let group = *self
                .group_by_targets
                .entry((first, targets.len()))
                .or_insert(next_group);
            if group == next_group {
                self.groups.push(Group {
                    links: Vec::new(),
                    ambiguous: targets.len() > 1,
                });
                for &target in targets.iter() {
                    self.by_target.entry(target).or_default().push(group);
                }
            }
            self.groups[group].links.push(Link { from, verdict });
            self.last_edited_at = self.last_edited_at.max(edited_at);
        }
    }
}

impl Link<'_> {
    /// Returns the link as evidence. Evidence is sent in notices and to agents, so from a private
    /// text it quotes only the id that was named.
    fn evidence(&self, target: &Entry) -> Evidence {
        match self.from {
            Origin::OpenTask(entry) if entry.task.attributes.private => Evidence {
                quote: target.task.id.clone(),
                ..entry.evidence()
            },
            Origin::Record(numbered) if numbered.record.private => {
                numbered.evidence(&target.task.id)
            }
            Origin::OpenTask(entry) => entry.evidence(),
            Origin::Record(numbered) => numbered.evidence(super::keywords::line_with(
                &numbered.record.text,
                &[&target.task.id],
            )),
        }
    }

    /// Returns why this link only casts doubt on the task, or `None` if it closes the task.
    fn doubt(&self, target: &Entry) -> Option<&'static str> {
        let not_in_force = |status: &String| {
            NOT_IN_FORCE
                .iter()
                .any(|word| status.to_lowercase().contains(word))
        };
        match self.from {
            Origin::Record(NumberedRecord { record, .. }) => {
                if record.predates(target.opened) {
                    Some("it is older than the task")
                } else if record.kind == RecordKind::Cancelled {
                    Some("it was cancelled")
                } else if record.status.as_ref().is_some_and(not_in_force) {
                    Some("its status says that it is not in force")
                } else {
                    record.kind.why_it_only_holds()
                }
            }
            Origin::OpenTask(source) => {
                let mut superseded = target.task.attributes.supersedes.iter();
                let is_mutual = superseded.any(|id| id.eq_ignore_ascii_case(&source.task.id));
                is_mutual.then_some("the task says the same of it")
            }
        }
    }
}

impl Gate<'_> {
    /// Returns when the newest link was typed. Until it has settled, `supersedes:T-1` may be an
    /// unfinished `supersedes:T-12`.
    pub fn last_link_edited_at(&self) -> Option<Time> {
        self.links.last_edited_at
    }

    /// Returns what the rules find against the task at `index`.
    pub(super) fn by_rule(&self, index: TaskIx) -> Option<Finding> {
        let entry = &self.snapshot.board[index];
        // Some people strike out what they have ticked.
        let is_struck_out = entry.task.struck_out && self.snapshot.approved_work(entry).is_none();
        if is_struck_out && !self.snapshot.is_overruled(entry, entry.task.revision) {
            let finding = Finding::new(
                Verdict::Superseded,
                DecidedBy::Rule,
                "its text is struck out",
            );
            return Some(finding.citing(entry.evidence()));
        }
        if let Some(parent) = entry.parent()
            && self.snapshot.status(&self.snapshot.board[parent]) == Status::Cancelled
            && let Some(finding) = self.orphaned_by(entry, parent)
        {
            return Some(finding);
        }
        self.by_links(index)
    }

    fn by_links(&self, index: TaskIx) -> Option<Finding> {
        let entry = &self.snapshot.board[index];
        let groups = self
            .links
            .by_target
            .get(&index)?
            .iter()
            .map(|&group| &self.links.groups[group]);
        let strongest = groups.filter_map(|group| self.strongest_link(group, entry));
        let (link, doubt) = strongest.min_by_key(|(_, doubt)| doubt.is_some())?;
        let evidence = link.evidence(entry);
        let verb = if link.verdict == Verdict::Done {
            "closes"
        } else {
            "supersedes"
        };
        let (verdict, reason) = match doubt {
            None => (link.verdict, format!("{} {verb} it", evidence.record)),
            Some(doubt) => (
                Verdict::Unsure,
                format!("{} {verb} it, but {doubt}", evidence.record),
            ),
        };
        Some(Finding::new(verdict, DecidedBy::Rule, reason).citing(evidence))
    }

    /// Returns the link of a group that counts most against a task, with its [`Link::doubt`].
    fn strongest_link<'g>(
        &self,
        group: &'g Group<'g>,
        entry: &Entry,
    ) -> Option<(&'g Link<'g>, Option<&'static str>)> {
        let mut links = group
            .links
            .iter()
            .filter(|link| self.counts_against(link, entry));
        if group.ambiguous {
            return Some((links.next()?, Some("more than one task has that id")));
        }
        links
            .map(|link| (link, link.doubt(entry)))
            .min_by_key(|(_, doubt)| doubt.is_some())
    }

    /// Whether a link counts against a task. A task's link to itself does not, and nor does one
    /// that a person has overruled.
    fn counts_against(&self, link: &Link, entry: &Entry) -> bool {
        let snapshot = self.snapshot;
        let board = &snapshot.board;
        let is_overruled = |source: &Entry| snapshot.is_overruled(entry, source.task.revision);
        match link.from {
            Origin::OpenTask(source) => source.key != entry.key && !is_overruled(source),
            Origin::Record(_) if snapshot.keep(entry).is_none() => true,
            // A link that was overruled while its own task was open stays overruled once that task
            // is done and has become a record.
            Origin::Record(numbered) => {
                !snapshot.is_record_overruled(entry, numbered)
                    && !board
                        .named(&numbered.record.id)
                        .iter()
                        .any(|&at| is_overruled(&board[at]))
            }
        }
    }

    /// The finding for a task whose parent is cancelled or about to be, unless a person has kept it
    /// all the same.
    pub fn orphaned_by(&self, entry: &Entry, parent: TaskIx) -> Option<Finding> {
        let parent = &self.snapshot.board[parent];
        let reason = format!("its parent {} is cancelled", parent.task.id);
        (!self.snapshot.is_overruled(entry, parent.task.revision)).then(|| {
            Finding::new(Verdict::Superseded, DecidedBy::Parent, reason).citing(parent.evidence())
        })
    }
}
