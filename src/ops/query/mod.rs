//! The operations that report on a workspace, and the shapes in which they report.

mod daily_stats;
mod diff;
pub(super) mod finished_work;
mod flows;
pub(super) mod inbox;
mod json;
mod logs;
mod merge_command;
mod nodes;
mod paging;
mod queue;
mod run;
mod run_files;
pub(super) mod scan;
mod status;
mod summary;
mod sync;
mod timeline;
pub(super) mod tonight;
mod verdicts;
mod why;

pub use self::{
    daily_stats::{Day, Days, days, days_in},
    diff::{Diff, DiffOptions, RepositoryDiff, diff, own_change},
    finished_work::{NextBranch, WorkStanding, next_branches},
    flows::{FlowList, FlowView, flows},
    inbox::{CheckView, Inbox, InboxItem, InboxKind, RedMainItem, inbox, inbox_in},
    json::{
        ApprovalKind, ApprovalView, FailureView, RunView, ScanReport, TaskView, describe_counts,
    },
    logs::{OutputReader, events, output, output_of_run, runs},
    nodes::{NodeList, NodePresence, node_list, node_list_in, nodes},
    queue::describe_queue,
    run::{Detail, JobView, RunDetail, detail, detail_in},
    run_files::{FileExcerpt, output_file},
    scan::{ScanProgress, check, report, scan},
    status::{JudgesView, NodeView, Overview, UpNext, status, status_in, up_next},
    summary::summary,
    sync::SyncView,
    timeline::{
        ActivityError, ActivityView, Timeline, TimelineItem, TimelineKind, TimelineQuery,
        change_mark, timeline,
    },
    tonight::{PlannedTask, Tonight},
    verdicts::{Case, CaseQuery, Cases, Cited, cases, cases_in},
    why::{Explanation, Forecast, explain, forecast, why},
};
