//! Telegram's buttons: how they are put under a message, and read back when one is pressed.

use serde_json::{Value, json};

use crate::model::{Digest, InboxCommand, Notice};

/// The configured user has pressed a button.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Press {
    pub command: InboxCommand,
    /// Identifies what the notice showed.
    pub item: Digest,
}

impl Press {
    /// Reads the data that [`keyboard`] gave a button. Any other data gives `None`.
    pub(super) fn parse(callback_data: &str) -> Option<Self> {
        let (command, item) = callback_data.split_once(':')?;
        Some(Self {
            command: serde_json::from_value(command.into()).ok()?,
            item: item.to_owned().try_into().ok()?,
        })
    }
}

/// A row of buttons for each notice that has choices, or `None` if no notice does.
pub(super) fn keyboard(shown: &[Notice]) -> Option<Value> {
    let rows: Vec<_> = shown.iter().filter_map(row).collect();
    if rows.is_empty() {
        return None;
    }
    Some(json!({"inline_keyboard": rows}))
}

fn row(notice: &Notice) -> Option<Value> {
    let task = notice.task.as_deref().unwrap_or_default();
    let buttons = notice.buttons.as_ref()?;
    let button = |(command, label): &(InboxCommand, String)| {
        json!({
            "text": format!("{label} {task}"),
            "callback_data": format!("{}:{}", command.name(), buttons.item),
        })
    };
    Some(buttons.choices.iter().map(button).collect())
}

/// The buttons under one of our messages, each with the id of its task.
pub(super) fn buttons(message: &Value) -> Vec<(&str, Press)> {
    let rows = message["reply_markup"]["inline_keyboard"].as_array();
    let buttons = rows.into_iter().flatten().filter_map(Value::as_array);
    let buttons = buttons.flatten().filter_map(|button| {
        let (_, task) = button["text"].as_str()?.rsplit_once(' ')?;
        Some((task, Press::parse(button["callback_data"].as_str()?)?))
    });
    buttons.collect()
}
