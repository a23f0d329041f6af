//! Errors as they leave the server: a status, a stable code and a message, as JSON or as a page.

use axum::{
    Json,
    extract::{Request, State},
    http::{HeaderValue, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use serde_json::json;

use super::Shared;
use crate::session::{Error, Refusal, RefusalKind};

/// Far more than any of the framework's own refusals.
const LONGEST_REFUSAL: usize = 1 << 16;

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
    /// [`present`] gives it its body.
    fn into_response(self) -> Response {
        (self.status, axum::Extension(self)).into_response()
    }
}

/// Gives every error one form, those that the framework raises too: a page for a browser, else JSON.
pub(super) async fn present(State(site): Shared, request: Request, next: Next) -> Response {
    let accepted = request
        .headers()
        .get(header::ACCEPT)
        .and_then(|accepted| accepted.to_str().ok());
    let wants_page = accepted.is_some_and(|accepted| accepted.contains("text/html"));
    let mut response = next.run(request).await;
    let status = response.status();
    let problem = match response.extensions_mut().remove::<Problem>() {
        Some(problem) => problem,
        None if status == StatusCode::METHOD_NOT_ALLOWED => Problem::new(
            status,
            "bad_request",
            "reports take GET, and commands take POST",
        ),
        None if status.is_client_error() => {
            let said = axum::body::to_bytes(response.into_body(), LONGEST_REFUSAL)
                .await
                .unwrap_or_default();
            let said = String::from_utf8_lossy(&said)
                .replace("Failed to deserialize query string", "bad parameter")
                .replace("unknown variant", "unknown value");
            Problem::new(status, "bad_request", said)
        }
        None => return response,
    };
    let mut response = match wants_page {
        true => super::page::refusal(&site, &problem),
        false => Json(json!({"error": {
            "code": problem.code,
            "message": problem.message,
            "reason": problem.reason,
            "hint": problem.hint,
        }}))
        .into_response(),
    };
    *response.status_mut() = status;
    if status == StatusCode::UNAUTHORIZED {
        response
            .headers_mut()
            .insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    response
}
