//! Extracts the JSON body of a command from its request.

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
        let bad_request = |status, message: String| Problem::new(status, "bad_request", message);
        let Json(body) = Json::<Value>::from_request(request, state)
            .await
            .map_err(|rejection| bad_request(rejection.status(), rejection.body_text()))?;
        if !body.is_object() {
            let message = "the body must be a JSON object".into();
            return Err(bad_request(StatusCode::BAD_REQUEST, message));
        }
        serde_json::from_value(body).map(Self).map_err(|error| {
            let message = format!("the body does not fit: {error}");
            bad_request(StatusCode::UNPROCESSABLE_ENTITY, message)
        })
    }
}
