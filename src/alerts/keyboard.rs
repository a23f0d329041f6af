//! Telegram's approve and reject buttons: how they are put under a message, and read back when one
//! is pressed.

use serde_json::{Value, json};

use crate::model::{Digest, Notice, Topic};

const APPROVE: &str = "approve";
const REJECT: &str = "reject";

/// The configured user has pressed a button.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Press {
    pub approves: bool,
    /// The id of the notice that was shown.
    pub notice: Digest,
}

impl Press {
    /// Reads the data that [`keyboard`] gave a button. Any other data gives `None`.
    pub(super) fn parse(callback_data: &str) -> Option<Self> {
        let (verb, notice) = callback_data.split_once(':')?;
        let approves = match verb {
            APPROVE => true,
            REJECT => false,
            _ => return None,
        };
        let notice = notice.to_owned().try_into().ok()?;
        Some(Self { approves, notice })
    }
}

/// A row of buttons for each notice that asks for approval, or `None` if no notice does.
pub(super) fn keyboard(shown: &[Notice]) -> Option<Value> {
    let approvals = shown
        .iter()
        .filter(|notice| notice.topic == Topic::Approval);
    let rows: Vec<_> = approvals.map(row).collect();
    if rows.is_empty() {
        return None;
    }
    Some(json!({"inline_keyboard": rows}))
}

fn row(notice: &Notice) -> Value {
    let task = notice.task.as_deref().unwrap_or_default();
    let button = |label: &str, verb: &str| {
        json!({
            "text": format!("{label} {task}"),
            "callback_data": format!("{verb}:{}", notice.id),
        })
    };
    json!([button("Approve", APPROVE), button("Reject", REJECT)])
}
