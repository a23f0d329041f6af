//! The kinds of record, and the one table of what each kind may do.
//!
//! The gate and the planner ask this table instead of naming kinds, so a new kind needs no change
//! to either. A new kind starts from [`KindRules::DEFAULT`], with which it can close nothing.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RecordKind {
    /// An entry in the decision log.
    #[default]
    Decision,
    /// Text in a task file that belongs to no task, or a README, index or template beside the
    /// decisions.
    Note,
    /// A task that a person ticked, or an entry in an archive.
    Done,
    /// A task that a person cancelled.
    Cancelled,
    /// A task that one of our jobs finished.
    Job,
    /// What a worker said. It can hold other tasks but not close them.
    Report,
    /// A git commit.
    Commit,
    /// A probe's latest answer.
    Probe,
    /// A decision that a person seems to have made in a conversation, and has yet to accept.
    Proposal,
}

/// What the records of one kind may do, and how they are treated. In the comments of the fields,
/// "it" is a record of that kind.
#[derive(Clone, Copy, Debug)]
pub struct KindRules {
    /// What prompts and pages call the kind. It is part of each record's digest, so changing it
    /// makes the judges read all such records again.
    pub label: &'static str,
    /// A judge's quote from it, or a link in it, can close a task. Otherwise it only holds the task
    /// for a person.
    pub can_close: bool,
    /// The reason that is given when it holds a task because it can't close it.
    pub why_it_only_holds: &'static str,
    /// A person wrote it. It must settle, and is then compared with every open task at once.
    pub is_human_written: bool,
    /// It is a person's prose, which can decide anything and reverse any other record. No task
    /// starts until it has been checked against the newest such record.
    pub is_statement: bool,
    /// It stays in force for tasks that are written later, so workers are shown those that are
    /// near their task.
    pub is_policy: bool,
    /// It tells of work that was done, which says nothing of a task that was opened later.
    pub is_history: bool,
    /// It says what is true at present. It is never older than a task, the judges read it last,
    /// and no task starts until it has been checked against the newest such record.
    pub is_current_state: bool,
    /// It arrives with the fetch that precedes a launch, so the launch waits until it is read.
    pub is_fetched: bool,
    /// A task's own job can cause it, and then it is no evidence against that task.
    pub may_be_own_work: bool,
    /// The keyword scan reads it.
    pub is_keyword_scanned: bool,
    /// The keyword scan takes it to end something, even if it has no word such as "dropped".
    pub is_final: bool,
    /// Two records with the same text and different ids are two events.
    pub is_identified_by_id: bool,
    /// It may yet be dismissed, so it speaks for no task and no worker is shown it.
    pub is_provisional: bool,
}

impl KindRules {
    /// The judges read such a record, and it can hold a task. It can do nothing else.
    const DEFAULT: Self = Self {
        label: "record",
        can_close: false,
        why_it_only_holds: "that kind of record can't close a task",
        is_human_written: false,
        is_statement: false,
        is_policy: false,
        is_history: false,
        is_current_state: false,
        is_fetched: false,
        may_be_own_work: false,
        is_keyword_scanned: false,
        is_final: false,
        is_identified_by_id: false,
        is_provisional: false,
    };

    /// The rules shared by every kind that a person writes in the workspace's own files.
    const HUMAN_WRITTEN: Self = Self {
        can_close: true,
        is_human_written: true,
        is_keyword_scanned: true,
        ..Self::DEFAULT
    };
}

impl RecordKind {
    pub const fn rules(self) -> &'static KindRules {
        match self {
            Self::Decision => &KindRules {
                label: "decision",
                is_statement: true,
                is_policy: true,
                is_final: true,
                ..KindRules::HUMAN_WRITTEN
            },
            Self::Note => &KindRules {
                label: "note",
                is_statement: true,
                ..KindRules::HUMAN_WRITTEN
            },
            Self::Done => &KindRules {
                label: "done",
                ..KindRules::HUMAN_WRITTEN
            },
            Self::Cancelled => &KindRules {
                label: "cancelled",
                is_final: true,
                ..KindRules::HUMAN_WRITTEN
            },
            Self::Job => &KindRules {
                label: "job",
                can_close: true,
                is_history: true,
                ..KindRules::DEFAULT
            },
            Self::Report => &KindRules {
                label: "report",
                why_it_only_holds: "that is only a worker's word",
                is_history: true,
                ..KindRules::DEFAULT
            },
            Self::Commit => &KindRules {
                label: "commit",
                can_close: true,
                is_history: true,
                is_fetched: true,
                may_be_own_work: true,
                is_keyword_scanned: true,
                is_identified_by_id: true,
                ..KindRules::DEFAULT
            },
            Self::Probe => &KindRules {
                label: "probe",
                can_close: true,
                is_current_state: true,
                may_be_own_work: true,
                ..KindRules::DEFAULT
            },
            // The judges are told to disregard mere proposals, so the label must not say that.
            Self::Proposal => &KindRules {
                label: "decision in a conversation",
                can_close: false,
                why_it_only_holds: "you have yet to accept that decision, in `autopilot review`",
                is_final: true,
                is_provisional: true,
                ..KindRules::HUMAN_WRITTEN
            },
        }
    }

    pub fn label(self) -> &'static str {
        self.rules().label
    }

    /// See [`KindRules::is_human_written`].
    pub fn is_human_written(self) -> bool {
        self.rules().is_human_written
    }

    /// Why a record of this kind only holds a task. Absent if it can close one.
    pub fn why_it_only_holds(self) -> Option<&'static str> {
        let rules = self.rules();
        (!rules.can_close).then_some(rules.why_it_only_holds)
    }
}
