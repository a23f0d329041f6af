//! The error that a handler returns: an HTTP status, a stable code and a message.

use axum::{
    http::StatusCode,
    response::{IntoResponse, Response},
};

use crate::session::{Error, Refusal, RefusalKind};

#[derive(Clone, Debug)]
pub(super) struct Problem {
    pub status: StatusCode,
    pub code: &'static str,
    pub message: String,
    /// The code of the refusal, if this is one. It is more exact than `code`.
    pub reason: Option<&'static str>,
    /// What to do next, if this is a refusal.
    pub hint: Option<String>,
}

impl Problem {
    pub fn new(status: StatusCode, code: &'static str, message: impl Into<String>) -> Self {
        Self {
            status,
            code,
            message: message.into(),
            reason: None,
            hint: None,
        }
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let (status, code) = match &error {
            Error::Refused(refusal) => match refusal.kind() {
                RefusalKind::NotFound => (StatusCode::NOT_FOUND, "not_found"),
                RefusalKind::Invalid => (StatusCode::BAD_REQUEST, "bad_request"),
                RefusalKind::Conflict => (StatusCode::CONFLICT, "refused"),
            },
            Error::File(_) => (StatusCode::CONFLICT, "bad_file"),
            _ => (StatusCode::INTERNAL_SERVER_ERROR, "internal"),
        };
        Self {
            reason: error.refusal().map(Refusal::code),
            hint: error.refusal().map(Refusal::hint),
            ..Self::new(status, code, error.to_string())
        }
    }
}

impl IntoResponse for Problem {
    /// The response has no body yet. `error_response` adds one, in the form that the client
    /// accepts.
    fn into_response(self) -> Response {
        (self.status, axum::Extension(self)).into_response()
    }
}
