//! One function for each thing that a user can do. It runs in the caller's process, commits, and wakes the daemon.
//!
//! It returns data, and knows nothing of terminals. It never starts or stops work itself.

mod command;
mod find;
mod notify;
mod query;
mod setup;

pub use self::setup::console_token::{
    SignIn, announce_console, console_token, heartbeat, is_console_token, sign_in,
};
pub use command::add::add;
pub use command::approve::{approve, approve_batch, reject};
pub use command::cancel::{abandon, cancel};
pub use command::claim::{Claim, Claimed, claim, sync_without_daemon};
pub use command::decide::preview;
pub use command::decide::{Decided, decide};
pub use command::recover::{answer, recover};
pub use command::report::{renew, report_run};
pub use command::trust::trust;
pub use command::{Done, close, dispatch, keep, keep_batch, pause, resume};
pub use notify::{press, summary, test_channels};
pub use query::daily_stats::{Day, Days, days, days_in};
pub use query::flows::{FlowList, FlowView, flows};
pub use query::inbox::{Inbox, InboxItem, InboxKind, inbox, inbox_in};
pub use query::json::{ApprovalView, FailureView, RunView, ScanReport, TaskView};
pub use query::logs::{OutputReader, events, output, output_of_run, runs};
pub use query::nodes::{NodeList, NodePresence, node_list, nodes, roster_in};
pub use query::queue::describe_queue;
pub use query::run::{Detail, FileExcerpt, JobView, RunDetail, detail, detail_in, output_file};
pub use query::scan::{ScanProgress, check, report, scan};
pub use query::status::{NodeView, Overview, status, status_in};
pub use query::sync::SyncView;
pub use query::timeline::{
    ActivityError, ActivityView, Timeline, TimelineItem, TimelineKind, TimelineQuery, change_mark,
    timeline,
};
pub use query::verdicts::{Case, CaseQuery, Cases, Cited, cases, cases_in};
pub use query::why::{Explanation, explain, explain_with_forecast, why};
pub use setup::doctor::{CheckStatus, Checkup, doctor};
pub use setup::eval::{Score, eval_choices, eval_folder};
pub use setup::init::{Initialised, init};
