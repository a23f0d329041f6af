//! The body of a command.

use axum::{
    Json,
    extract::{FromRequest, Request},
    http::StatusCode,
};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Problem;

/// A JSON object. `Json` alone would also fill a struct from an array, by position.
pub(super) struct Object<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Object<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Result<Self, Problem> {
        let bad = |status, message: String| Problem::new(status, "bad_request", message);
        match Json::<Value>::from_request(request, state).await {
            Ok(Json(body)) if body.is_object() => {
                serde_json::from_value(body).map(Self).map_err(|error| {
                    bad(
                        StatusCode::UNPROCESSABLE_ENTITY,
                        format!("the body does not fit: {error}"),
                    )
                })
            }
            Ok(_) => Err(bad(
                StatusCode::BAD_REQUEST,
                "the body must be a JSON object".into(),
            )),
            Err(refusal) => Err(bad(refusal.status(), refusal.body_text())),
        }
    }
}
