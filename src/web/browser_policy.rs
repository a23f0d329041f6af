//! Adds the response headers that limit what a browser may do with what it is sent.

use axum::{
    extract::Request,
    http::{HeaderName, HeaderValue, header},
    middleware::Next,
    response::Response,
};

use super::access::header_text;
use crate::ops;

const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; \
    frame-ancestors 'none'";

/// Tells a browser to delete the cookie in which release 0.1.0 kept the token. Until then, the
/// browser sends that cookie to every other port of the host too.
pub(super) async fn expire_token_cookies(request: Request, next: Next) -> Response {
    let cookies = header_text(request.headers(), header::COOKIE)
        .unwrap_or_default()
        .split(';');
    let mut expiries = Vec::new();
    for (name, value) in cookies.filter_map(|cookie| cookie.trim().split_once('=')) {
        if name.starts_with("autopilot-") && ops::is_console_token(value) {
            expiries.extend(HeaderValue::try_from(format!("{name}=; Path=/; Max-Age=0")));
        }
    }
    let mut response = next.run(request).await;
    for expiry in expiries {
        response.headers_mut().append(header::SET_COOKIE, expiry);
    }
    response
}

/// Adds each security header that the handler has not set itself.
pub(super) async fn add_security_headers(mut response: Response) -> Response {
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
        (
            HeaderName::from_static("cross-origin-resource-policy"),
            "same-origin",
        ),
    ] {
        response
            .headers_mut()
            .entry(name)
            .or_insert(HeaderValue::from_static(value));
    }
    response
}
