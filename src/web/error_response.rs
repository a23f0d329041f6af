//! Gives every error response its body: a page for a browser, and JSON for any other client.

use axum::{
    Json,
    extract::{Request, State},
    http::{HeaderValue, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use serde_json::json;

use super::{Problem, Shared, access::header_text, page};

/// The most bytes that are read of an error from axum, which is far more than any of them has.
const LONGEST_REJECTION: usize = 1 << 16;

/// Renders a handler's [`Problem`], and gives the errors that axum raises itself the same form.
pub(super) async fn render(State(site): Shared, request: Request, next: Next) -> Response {
    let accepted = header_text(request.headers(), header::ACCEPT).unwrap_or_default();
    let wants_page = accepted.contains("text/html");
    let mut response = next.run(request).await;
    let status = response.status();
    let problem = match response.extensions_mut().remove::<Problem>() {
        Some(problem) => problem,
        None if status.is_client_error() => from_rejection(response).await,
        None => return response,
    };
    let mut response = if wants_page {
        page::error(&site, &problem)
    } else {
        as_json(&problem)
    };
    *response.status_mut() = status;
    if status == StatusCode::UNAUTHORIZED {
        response
            .headers_mut()
            .insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    response
}

/// Rewords an error that axum raised before any handler ran.
async fn from_rejection(response: Response) -> Problem {
    let status = response.status();
    if status == StatusCode::METHOD_NOT_ALLOWED {
        let message = "reports take GET, and commands take POST";
        return Problem::new(status, "bad_request", message);
    }
    let body = axum::body::to_bytes(response.into_body(), LONGEST_REJECTION).await;
    let message = String::from_utf8_lossy(&body.unwrap_or_default())
        .replace("Failed to deserialize query string", "bad parameter")
        .replace("unknown variant", "unknown value");
    Problem::new(status, "bad_request", message)
}

fn as_json(problem: &Problem) -> Response {
    let body = json!({"error": {
        "code": problem.code,
        "message": problem.message,
        "reason": problem.reason,
        "hint": problem.hint,
    }});
    Json(body).into_response()
}
