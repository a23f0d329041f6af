//! The checks that cost nothing: explicit links, struck-out text and cancelled parents.

use foldhash::HashMap;

use super::Gate;
use crate::model::{
    DecidedBy, Entry, Evidence, Finding, NumberedRecord, RecordKind, Snapshot, Status, TaskIx,
    Time, Verdict,
};

/// A decision with one of these in its status is not in force, so its links only cast doubt.
const NOT_IN_FORCE: &[&str] = &[
    "propos", "draft", "reject", "supersed", "deprecat", "withdraw", "제안", "초안", "기각",
    "거부", "폐기", "대체",
];

/// The `supersedes:` and `closes:` links that point at each task on the board.
pub(super) struct Links<'a> {
    /// The links that name the same tasks are kept once for all of them, however many tasks share an id.
    groups: Vec<Group<'a>>,
    /// For each task, the groups that name it.
    by_target: HashMap<TaskIx, Vec<usize>>,
    last_typed: Option<Time>,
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
    /// An open task replaces another from the moment it is written. It finishes one only when it is done itself.
    OpenTask(&'a Entry),
}

impl<'a> Links<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        let mut groups = Vec::<Group>::new();
        let mut by_target = HashMap::<TaskIx, Vec<usize>>::default();
        // An id means either all the tasks that have it or those of one file, so the first and their number name them.
        let mut group_of = HashMap::default();
        let mut add = |from: Origin<'a>, file: &str, ids: &[String], verdict| {
            for id in ids {
                let targets = snapshot.board.resolve(id, file);
                let Some(&first) = targets.first() else {
                    continue;
                };
                let group = *group_of
                    .entry((first, targets.len()))
                    .or_insert(groups.len());
                if group == groups.len() {
                    groups.push(Group {
                        links: Vec::new(),
                        ambiguous: targets.len() > 1,
                    });
                    targets
                        .iter()
                        .for_each(|&target| by_target.entry(target).or_default().push(group));
                }
                groups[group].links.push(Link { from, verdict });
            }
        };
        for numbered in snapshot.records.all() {
            add(
                Origin::Record(numbered),
                &numbered.record.file,
                &numbered.record.supersedes,
                Verdict::Superseded,
            );
            add(
                Origin::Record(numbered),
                &numbered.record.file,
                &numbered.record.closes,
                Verdict::Done,
            );
        }
        for entry in snapshot
            .board
            .entries()
            .iter()
            .filter(|entry| !entry.task.attributes.supersedes.is_empty())
        {
            if entry.task.not_work.is_none()
                && !entry.task.struck_out
                && !snapshot.status(entry).is_closed()
            {
                add(
                    Origin::OpenTask(entry),
                    &entry.task.file,
                    &entry.task.attributes.supersedes,
                    Verdict::Superseded,
                );
            }
        }
        let edited_at = groups
            .iter()
            .flat_map(|group| &group.links)
            .map(|link| match link.from {
                Origin::Record(numbered) => numbered.edited_at,
                Origin::OpenTask(entry) => entry.edited_at,
            });
        Self {
            last_typed: edited_at.max().flatten(),
            groups,
            by_target,
        }
    }
}

impl Link<'_> {
    /// Evidence travels in notices and to agents, so of a private text it quotes only the id that was named.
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

    /// Why this link is no proof, if it is not.
    fn doubt(&self, target: &Entry) -> Option<&'static str> {
        let not_in_force = |status: &String| {
            NOT_IN_FORCE
                .iter()
                .any(|word| status.to_lowercase().contains(word))
        };
        match self.from {
            Origin::Record(NumberedRecord { record, .. }) if record.predates(target.opened) => {
                Some("it is older than the task")
            }
            Origin::Record(NumberedRecord { record, .. })
                if record.kind == RecordKind::Cancelled =>
            {
                Some("it was cancelled")
            }
            Origin::Record(NumberedRecord { record, .. })
                if record.status.as_ref().is_some_and(not_in_force) =>
            {
                Some("its status says that it is not in force")
            }
            Origin::Record(NumberedRecord { record, .. }) => record.kind.why_it_only_holds(),
            Origin::OpenTask(entry)
                if target
                    .task
                    .attributes
                    .supersedes
                    .iter()
                    .any(|id| id.eq_ignore_ascii_case(&entry.task.id)) =>
            {
                Some("the task says the same of it")
            }
            _ => None,
        }
    }
}

impl Gate<'_> {
    /// When the newest link was typed. Until it settles, `supersedes:T-1` may be on its way to `T-12`.
    pub fn last_link_edited_at(&self) -> Option<Time> {
        self.links.last_typed
    }

    pub(super) fn by_rule(&self, index: TaskIx) -> Option<Finding> {
        let entry = &self.snapshot.board[index];
        let is_overruled = |revision| self.snapshot.is_overruled(entry, revision);
        if entry.task.struck_out && !is_overruled(entry.task.revision) {
            return Some(
                Finding::new(
                    Verdict::Superseded,
                    DecidedBy::Rule,
                    "its text is struck out",
                )
                .citing(entry.evidence()),
            );
        }
        let cancelled_parent = entry
            .parent()
            .filter(|&at| self.snapshot.status(&self.snapshot.board[at]) == Status::Cancelled);
        if let Some(finding) = cancelled_parent.and_then(|parent| self.orphaned_by(entry, parent)) {
            return Some(finding);
        }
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

    /// The link of a group that counts most against a task, and why it is no proof if it is not.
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

    /// False for a task's link to itself, and for a link that a person has overruled.
    fn counts_against(&self, link: &Link, entry: &Entry) -> bool {
        let (snapshot, board) = (self.snapshot, &self.snapshot.board);
        let is_overruled = |source: &Entry| snapshot.is_overruled(entry, source.task.revision);
        match link.from {
            Origin::OpenTask(source) => source.key != entry.key && !is_overruled(source),
            Origin::Record(_) if snapshot.keep(entry).is_none() => true,
            // A link that was overruled while its task was open is no news once that task is done.
            Origin::Record(numbered) => {
                !snapshot.is_record_overruled(entry, numbered)
                    && !board
                        .named(&numbered.record.id)
                        .iter()
                        .any(|&at| is_overruled(&board[at]))
            }
        }
    }

    /// The finding for a task whose parent is cancelled or about to be, unless a person has kept it all the same.
    pub fn orphaned_by(&self, entry: &Entry, parent: TaskIx) -> Option<Finding> {
        let parent = &self.snapshot.board[parent];
        let reason = format!("its parent {} is cancelled", parent.task.id);
        (!self.snapshot.is_overruled(entry, parent.task.revision)).then(|| {
            Finding::new(Verdict::Superseded, DecidedBy::Parent, reason).citing(parent.evidence())
        })
    }
}
