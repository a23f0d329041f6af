//! What only the terminal refuses.

use crate::session::refusals;

refusals! {
    /// Why `worker` cannot serve.
    pub(super) enum Refused: Conflict {
        BadServer { cause: String } => {
            code: "bad_server",
            message: "{cause}",
            hint: JsonOnly("correct the server's address or the TLS options"),
        }
        BadMachineName => {
            code: "bad_machine_name",
            message: "this machine's name can't be used",
            hint: Appended("give a --name"),
        }
        WorkerFailed { cause: String } => {
            code: "worker_failed",
            message: "{cause}",
            hint: JsonOnly("mend the cause, and start the worker again"),
        }
    }
}
