//! The refusals of a request that does not apply to the workspace as it is.

use crate::{
    model::{RunId, Time},
    service,
    session::{Error, refusals},
};

refusals! {
    /// The request does not apply to the workspace as it is now.
    pub enum Refused: Conflict {
        IdOfRun { id: String, task: String } => {
            code: "id_of_run",
            message: "{id} is a run of {task}",
            hint: Appended("give the task's id"),
        }
        AmbiguousId { id: String, count: usize, places: String } => {
            code: "ambiguous_id",
            message: "{count} tasks have the id {id}",
            hint: Appended("name one by its place: {places}"),
        }
        TaskEdited { id: String } => {
            code: "task_edited",
            message: "{id} has been edited since you saw it",
            hint: Appended("read it again first"),
        }
        TaskGone => {
            code: "task_gone",
            message: "that task has left the list since you looked, so nothing was done",
            hint: JsonOnly("read the list again"),
        }
        StaleToken { what: String } => {
            code: "stale_token",
            message: "{what} has changed since you looked, so nothing was done",
            hint: Appended("read it again first"),
        }
        Archived { id: String, file: String } => {
            code: "task_archived",
            message: "{id} is in the archive {file}",
            hint: Appended("move it back to a task file first"),
        }
        NoTaskFile => {
            code: "no_task_file",
            message: "there is no task file to add to",
            hint: Appended("`autopilot init` makes one"),
        }
        IdTaken { id: String } => {
            code: "id_taken",
            message: "a task has the id {id} already",
            hint: Appended("leave it out to get a new one"),
        }
        NotClosedByGate { id: String } => {
            code: "not_closed_by_gate",
            message: "the gate did not close {id}",
            hint: Appended("to have it run again, untick it and then `keep` it"),
        }
        NothingToOverrule { id: String } => {
            code: "nothing_to_overrule",
            message: "nothing speaks against {id}, whose work waits for you in `autopilot inbox`",
            hint: JsonOnly("merge its branch, or `approve` or `reject` its work"),
        }
        NoClosesToUndo => {
            code: "no_closes_to_undo",
            message: "the gate has closed no task that is still in a list",
            hint: JsonOnly("`autopilot keep ID` overrules the gate on one task"),
        }
        AlreadyClosed { id: String } => {
            code: "already_closed",
            message: "{id} is closed already",
            hint: JsonOnly("`autopilot why {id}` says how it ended"),
        }
        TaskClosed { id: String } => {
            code: "task_closed",
            message: "{id} is closed",
            hint: Appended("`autopilot keep {id}` reopens it"),
        }
        OwnedElsewhere { id: String, reason: String } => {
            code: "owned_elsewhere",
            message: "{id}: {reason}",
            hint: JsonOnly("leave it to the dispatcher that has it"),
        }
        AlreadyRunning { id: String } => {
            code: "already_running",
            message: "{id} is running already",
            hint: Appended("`autopilot cancel {id}` stops it"),
        }
        NotRunning { id: String, next_step: String } => {
            code: "not_running",
            message: "{id} is not running",
            hint: Appended("{next_step}"),
        }
        RunNotLive { id: String } => {
            code: "run_not_live",
            message: "no live run has the id `{id}`",
            hint: Appended("`autopilot status` lists them"),
        }
        NodeReachable { node: String, id: String } => {
            code: "node_reachable",
            message: "{node} is not unreachable",
            hint: Appended("`autopilot cancel {id}` stops the run"),
        }
        NothingToApprove { id: String, reason: String } => {
            code: "nothing_to_approve",
            message: "{id} is not waiting for approval: {reason}",
            hint: JsonOnly("`autopilot inbox` lists what waits for you"),
        }
        NeedsOtherCommand { id: String, reason: String, next_steps: String } => {
            code: "needs_other_command",
            message: "{id} is not waiting for approval: {reason}",
            hint: NextSentence("{next_steps}"),
        }
        NoObjection { id: String } => {
            code: "no_objection",
            message: "say what to change with --reason, or drop it with `autopilot close {id}`",
            hint: JsonOnly("reject it again, with a reason"),
        }
        NoFinishedWork { id: String, reason: String } => {
            code: "no_finished_work",
            message: "{id} has no finished work that waits for a merge ({reason})",
            hint: Appended("`autopilot inbox` lists what does"),
        }
        NothingToMerge => {
            code: "nothing_to_merge",
            message: "no finished work waits for a merge",
            hint: JsonOnly("the inbox lists what waits"),
        }
        CannotBeMerged { id: String, reason: String } => {
            code: "cannot_be_merged",
            message: "nothing was merged, because of {id}: {reason}",
            hint: NextSentence("`autopilot why {id}` says more"),
        }
        NotGated { id: String, reason: String } => {
            code: "not_gated",
            message: "nothing was merged, since the gate has no verdict on {id}: {reason}",
            hint: Appended("try again when a judge can answer, or merge its branch with git"),
        }
        MergeFailsCheck { repository: String, error: String } => {
            code: "merge_fails_check",
            message: "nothing was merged, since the result in {repository} fails the check: {error}",
            hint: NextSentence("the daemon, or `autopilot run --once`, finds the work that does \
                not fit and sends it back"),
        }
        MainFailsCheck { repository: String, main: String, error: String } => {
            code: "main_fails_check",
            message: "nothing was merged, since {main} itself fails the check in {repository}: \
                {error}",
            hint: NextSentence("mend the main branch first, with a commit of your own or with a \
                task"),
        }
        MergeNotChecked { repository: String, cause: String } => {
            code: "merge_not_checked",
            message: "nothing was merged, since the check could not be run in {repository}: {cause}",
            hint: JsonOnly("mend that, and merge again"),
        }
        MergeRefusedByGit { repository: String, cause: String } => {
            code: "merge_refused_by_git",
            message: "nothing was merged: in {repository}, {cause}",
            hint: JsonOnly("mend that, and merge again"),
        }
        MergedInPart { merged: String, repository: String, cause: String } => {
            code: "merged_in_part",
            message: "merged {merged}, but not the rest: in {repository}, {cause}",
            hint: JsonOnly("mend that, and merge again"),
        }
        KeepsChanging => {
            code: "keeps_changing",
            message: "nothing was merged, since the main branch or the work changed during each check",
            hint: Appended("merge again, and name the tasks if more work keeps finishing"),
        }
        NoPushRemote { repository: String } => {
            code: "no_push_remote",
            message: "a pull request needs a remote, and the config has no `push` for {repository}",
            hint: Appended("set `push = \"origin\"` in its [[project]], or under [git] if it has \
                none"),
        }
        RemoteNotOnGitHub { remote: String } => {
            code: "remote_not_on_github",
            message: "the remote `{remote}` is not a repository on a GitHub server",
            hint: Appended("correct `push` in the config, or merge without --pr"),
        }
        NoGh => {
            code: "no_gh",
            message: "a pull request needs GitHub's program `gh`, which was not found",
            hint: Appended("install it, and run `gh auth login`"),
        }
        GhLoggedOut { host: String } => {
            code: "gh_logged_out",
            message: "`gh` is not logged in to {host}",
            hint: Appended("run `gh auth login --hostname {host}`"),
        }
        NotPushed { cause: String } => {
            code: "not_pushed",
            message: "the branch for the pull request was not pushed: {cause}",
            hint: JsonOnly("mend that, and merge again"),
        }
        PullRequestFailed { cause: String } => {
            code: "pull_request_failed",
            message: "the pull request was not opened or updated: {cause}",
            hint: JsonOnly("mend that, and merge again"),
        }
        NoDiff { cause: String } => {
            code: "no_diff",
            message: "the diff can't be made: {cause}",
            hint: JsonOnly("mend that, and ask again"),
        }
        NoHeldCloses => {
            code: "no_held_closes",
            message: "no closes are waiting for approval",
            hint: JsonOnly("`autopilot inbox` lists what waits for you"),
        }
        StaleNotice => {
            code: "stale_notice",
            message: "That has changed or has been settled, so nothing was done. /inbox shows \
                what waits now.",
            hint: JsonOnly("`autopilot inbox` lists what waits for you"),
        }
        UnknownChange { token: String } => {
            code: "unknown_change",
            message: "no change with the token `{token}` is waiting",
            hint: Appended("it may have changed since you looked, so see `autopilot inbox` again"),
        }
        NeedsAnswer { id: String } => {
            code: "needs_answer",
            message: "{id} is waiting for your answer",
            hint: Appended("run `autopilot answer {id} TEXT`"),
        }
        NothingToRecover { id: String } => {
            code: "nothing_to_recover",
            message: "{id} has no open question or failure",
            hint: Appended("`autopilot inbox` lists those that do"),
        }
        TargetBusy { other: String } => {
            code: "target_busy",
            message: "{other} is at work on the same target",
            hint: Appended("try again when it has ended"),
        }
        JobTooOld { id: String } => {
            code: "job_too_old",
            message: "its last job is too old to go on",
            hint: Appended("`autopilot retry {id}` starts it afresh"),
        }
        FlowGone { id: String, cause: String } => {
            code: "flow_gone",
            message: "{cause} any more",
            hint: Appended("`autopilot retry {id}` starts it afresh"),
        }
        IdOfProposal { id: String } => {
            code: "id_of_proposal",
            message: "{id} is a proposal, and not a task",
            hint: Appended("`autopilot approve {id}` accepts it, and `autopilot reject {id}` \
                dismisses it"),
        }
        ConversationNotRead { name: String, cause: String } => {
            code: "conversation_not_read",
            message: "{name} was not read to its end: {cause}",
            hint: NextSentence("run this again, which goes on from where it stopped"),
        }
        DispatcherElsewhere { name: String, host: String } => {
            code: "dispatcher_elsewhere",
            message: "this list is run by the dispatcher {name}, and this clone knows nothing of \
                its runs",
            hint: NextSentence("add `--host {host}` to run the command there over ssh, or \
                `autopilot connect {host}` to do so from now on. `--local` runs it here anyway"),
        }
        NoPullNode => {
            code: "no_pull_node",
            message: "there is no pull node",
            hint: Appended("add a [[node]] with kind = \"pull\" to the config"),
        }
        PullNodeNotNamed { names: String } => {
            code: "pull_node_not_named",
            message: "name one of the pull nodes with --node: {names}",
            hint: JsonOnly("give one of these as the node: {names}"),
        }
        NotClaimed { id: String } => {
            code: "not_claimed",
            message: "{id} was not claimed",
            hint: Appended("only a run that `autopilot claim` gave out can be renewed or reported on"),
        }
        WrongNode { id: String, node: String, given: String } => {
            code: "wrong_node",
            message: "{id} was claimed on {node}, not on {given}",
            hint: JsonOnly("give {node} as the node"),
        }
        NodeGone { node: String } => {
            code: "node_gone",
            message: "the node {node} is no longer in the config",
            hint: Appended("report now"),
        }
        ClaimStopping { run: RunId, task: String, cause: String } => {
            code: "claim_stopping",
            message: "{run} no longer holds {task}: {cause}",
            hint: JsonOnly("stop working on it"),
        }
        ClaimStopped { run: RunId, task: String } => {
            code: "claim_stopped",
            message: "{run} no longer holds {task}: it was stopped",
            hint: Appended("`autopilot why` says why"),
        }
        AlreadyReported { run: RunId, task: String } => {
            code: "already_reported",
            message: "{run} no longer holds {task}: it has been reported on already",
            hint: JsonOnly("claim another task"),
        }
        ClaimReassigned { run: RunId, task: String, later: RunId } => {
            code: "claim_reassigned",
            message: "{run} no longer holds {task}: its lease ran out, and the task was given out \
                again as {later}",
            hint: JsonOnly("stop working on it, and claim another task"),
        }
        ClaimedTaskClosed { run: RunId, task: String } => {
            code: "claimed_task_closed",
            message: "{run} no longer holds {task}: its lease ran out, and the task has been \
                closed",
            hint: JsonOnly("stop working on it, and claim another task"),
        }
        NeverRan { id: String } => {
            code: "never_ran",
            message: "{id} has not run yet",
            hint: Appended("`autopilot why {id}` says why"),
        }
        FilePastLimits { name: String } => {
            code: "file_past_limits",
            message: "`{name}` is past the limits on a run's files",
            hint: Appended("it is in the run's folder on its node"),
        }
        UnknownFlow { cause: String } => {
            code: "unknown_flow",
            message: "{cause}",
            hint: JsonOnly("`autopilot flows check` lists the flows"),
        }
        NoChannel => {
            code: "no_channel",
            message: "the config has no [[notify]]",
            hint: Appended("add one"),
        }
        UnknownChannel { name: String } => {
            code: "unknown_channel",
            message: "the config has no [[notify]] named `{name}`",
            hint: Appended("add one"),
        }
        NoHistory => {
            code: "no_history",
            message: "git shows no task that was open at one commit and ticked at a later one",
            hint: Appended("commit your list as you tick it, or name other commits with --from \
                and --to"),
        }
        GitIsOff => {
            code: "git_off",
            message: "the history is not read, since `enabled` is false under [git]",
            hint: Appended("remove that setting"),
        }
        CommitsOutOfOrder => {
            code: "commits_out_of_order",
            message: "the commit of --from comes after that of --to",
            hint: Appended("swap them"),
        }
        ListNotInCommit { file: String, commit: String } => {
            code: "list_not_in_commit",
            message: "commit {commit} has no `{file}`, and git shows no task that was ticked under \
                that name since",
            hint: Appended("a list is not followed across a rename, so name a later commit with \
                --from, or put its earlier name in the config"),
        }
        UnknownCommit { name: String } => {
            code: "unknown_commit",
            message: "the repository has no commit `{name}`",
            hint: Appended("`git log` lists them"),
        }
        HistoryUnreadable { cause: String } => {
            code: "history_unreadable",
            message: "the history could not be read: {cause}",
            hint: JsonOnly("mend the repository, or raise `timeout` under [git]"),
        }
        NoChoices => {
            code: "no_choices",
            message: "you have not answered the gate with `keep` or `close` yet",
            hint: Appended("`autopilot eval DIR` takes labels"),
        }
        ConsoleTokenDamaged => {
            code: "console_token_damaged",
            message: "the console's token is damaged",
            hint: Appended("`autopilot console --new-token` replaces it"),
        }
        BadConsoleAddress { cause: String } => {
            code: "bad_console_address",
            message: "{cause}",
            hint: JsonOnly("correct the variable, or unset it"),
        }
        LoopStalled { since: Time } => {
            code: "loop_stalled",
            message: "the loop has made no pass since {since}",
            hint: JsonOnly("restart the daemon"),
        }
        LoopNotRunning => {
            code: "loop_not_running",
            message: "the loop is not running",
            hint: JsonOnly("`autopilot run` starts it"),
        }
        ServiceFailed { cause: service::Error } => {
            code: "service_failed",
            message: "{cause}",
            hint: JsonOnly("`autopilot service --print` shows the service, to install by hand"),
        }
    }
}

impl From<service::Error> for Error {
    fn from(cause: service::Error) -> Self {
        Refused::ServiceFailed { cause }.into()
    }
}
