//! What all refusals have in common: a kind, a stable code, a message and a hint.
//!
//! Each layer declares its own refusals with [`refusals!`], in its `error.rs`. They travel as
//! [`Error::Refused`](super::Error::Refused), so this layer need not know those above it.

use std::fmt;

/// A reason for which something was not done, and which the user can act on.
///
/// It is displayed as its message followed by its hint.
pub trait Refusal: fmt::Debug + Send + Sync {
    fn kind(&self) -> RefusalKind;

    /// The name by which scripts know this refusal. It is unique, and never changes.
    fn code(&self) -> &'static str;

    /// What is wrong.
    fn message(&self) -> String;

    /// What to do next.
    fn hint(&self) -> String;

    fn hint_placement(&self) -> HintPlacement;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RefusalKind {
    /// The request is wrong in itself, whatever the state of the workspace.
    Invalid,
    /// The request names a task, run or file that does not exist.
    NotFound,
    /// The request does not apply to the workspace as it is now.
    Conflict,
}

/// Where a hint goes in the text that a person reads.
#[derive(Clone, Copy, Debug)]
pub enum HintPlacement {
    /// After the message and a semicolon. This is the usual place.
    Appended,
    /// In a sentence of its own, for a hint that has semicolons itself.
    NextSentence,
    /// Nowhere, because the message is enough for a person. Only the API's `hint` has it.
    JsonOnly,
}

impl fmt::Display for dyn Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let message = self.message();
        match self.hint_placement() {
            HintPlacement::Appended => write!(f, "{message}; {}", self.hint()),
            HintPlacement::NextSentence => {
                let stop = if message.ends_with(['.', '?', '!']) {
                    ""
                } else {
                    "."
                };
                write!(f, "{message}{stop} Next: {}", self.hint())
            }
            HintPlacement::JsonOnly => f.write_str(&message),
        }
    }
}

/// Declares an enum of refusals of one [`RefusalKind`], and implements [`Refusal`] for it.
///
/// It keeps each variant's data, code, message and hint together. The message and the hint are
/// format strings, which can name the variant's fields. `error.rs` has examples.
macro_rules! refusals {
    (
        $(#[$attribute:meta])*
        $visibility:vis enum $name:ident: $kind:ident {
            $($variant:ident $({ $($field:ident: $type:ty),* })? => {
                code: $code:literal,
                message: $message:literal,
                hint: $placement:ident($hint:literal),
            })*
        }
    ) => {
        $(#[$attribute])*
        #[derive(Debug)]
        $visibility enum $name {
            $($variant $({ $($field: $type),* })?,)*
        }

        #[allow(unused_variables, reason = "a field may be in only the message or only the hint")]
        impl $crate::session::Refusal for $name {
            fn kind(&self) -> $crate::session::RefusalKind {
                $crate::session::RefusalKind::$kind
            }

            fn code(&self) -> &'static str {
                match self {
                    $(Self::$variant { .. } => $code,)*
                }
            }

            fn message(&self) -> String {
                match self {
                    $(Self::$variant $({ $($field),* })? => format!($message),)*
                }
            }

            fn hint(&self) -> String {
                match self {
                    $(Self::$variant $({ $($field),* })? => format!($hint),)*
                }
            }

            fn hint_placement(&self) -> $crate::session::HintPlacement {
                match self {
                    $(Self::$variant { .. } => $crate::session::HintPlacement::$placement,)*
                }
            }
        }
    };
}

pub(crate) use refusals;
