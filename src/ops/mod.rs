//! One function for each thing that a user can do. It runs in the caller's process, commits, and wakes the daemon.
//!
//! It returns data, and knows nothing of terminals. It never starts or stops work itself.

mod add;
mod cases;
mod claim;
mod console;
mod days;
mod decide;
mod detail;
mod doctor;
mod eval;
mod find;
mod flows;
mod history;
mod inbox;
mod init;
mod lease;
mod nodes;
mod notify;
mod preview;
mod proposals;
mod recover;
mod rehearse;
mod scan;
mod status;
mod steer;
mod timeline;
mod trial;
mod views;
mod why;
mod words;

pub use self::console::{SignIn, announce_console, console_token, has_stalled, heartbeat, sign_in};
pub use add::add;
pub use cases::{Case, CaseQuery, Cases, Cited, cases};
pub use claim::{Claim, Claimed, claim, keep_in_step};
pub use days::{Day, Days, days};
pub use decide::{Decided, decide};
pub use detail::{Detail, JobView, RunDetail, Stretch, detail, output_file};
pub use doctor::{Checkup, Health, doctor};
pub use eval::{Score, eval_choices, eval_folder};
pub use flows::{FlowList, FlowView, flows};
pub use history::{Output, events, output, runs};
pub use inbox::{Inbox, InboxItem, InboxKind, inbox};
pub use init::{Initialised, init};
pub use lease::{renew, report_run};
pub use nodes::{Presence, Roster, abandon, nodes, roster};
pub use notify::{press, summary, test_channels};
pub use preview::preview;
pub use recover::{answer, recover};
pub use rehearse::rehearse;
pub use scan::{Progress, check, report, scan};
pub use status::{NodeView, Overview, status};
pub use steer::{
    Done, approve, approve_batch, cancel, close, keep, keep_batch, pause, reject, reject_as_seen, request, resume,
};
pub use timeline::{Activity, ActivityKind, ChoreError, ChoreView, Timeline, TimelineQuery, change_mark, timeline};
pub use views::{ApprovalView, FailureView, Report, RunView, TaskView};
pub use why::{Explanation, explain, outlook, why};
