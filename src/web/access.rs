//! Who is let in, and what a browser may do with what it is sent.

use axum::{
    extract::{Request, State},
    http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Redirect, Response},
};
use url::{Host, Url};

use super::{Problem, Shared, Site};
use crate::{model::Digest, ops};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    form-action 'self'; base-uri 'none'; frame-ancestors 'none'";
const SIGNED_IN_FOR_SECONDS: u32 = 90 * 24 * 60 * 60;

/// Lets through only what is addressed to us, comes from no other site's page, and carries the token.
pub(super) async fn guard(State(site): Shared, request: Request, next: Next) -> Result<Response, Problem> {
    if request.uri().path() == "/healthz" {
        return Ok(next.run(request).await);
    }
    let headers = request.headers();
    check_addresses(headers, site.url.as_ref())?;
    // It is read each time, so that a new token locks the old one out at once.
    let token = ops::console_token(&site.paths, false)?;
    // These hashes compare in constant time.
    let is_token = |offered: &str| blake3::hash(offered.trim().as_bytes()) == blake3::hash(token.as_bytes());

    let mut query = url::form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes());
    let in_address = query.find(|(name, _)| name == "token").filter(|_| request.method() == Method::GET);
    let bearer = text(headers, header::AUTHORIZATION).and_then(|value| value.strip_prefix("Bearer "));
    let (name, cookies) = (cookie_name(&site), text(headers, header::COOKIE).unwrap_or_default().split(';'));
    let cookies = cookies.filter_map(|cookie| cookie.trim().strip_prefix(&name)?.strip_prefix('='));
    match in_address {
        Some((_, offered)) if is_token(&offered) => Ok(sign_in(&site, headers, &token, request.uri().path())),
        None if cookies.chain(bearer).any(is_token) => Ok(next.run(request).await),
        _ => {
            let message = "this needs the workspace's token; `autopilot console` prints the address that signs in";
            Err(Problem::new(StatusCode::UNAUTHORIZED, "unauthorized", message))
        }
    }
}

fn text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

/// A name that someone else's DNS could point here is refused, and so is a request made by another site's page.
fn check_addresses(headers: &HeaderMap, public: Option<&Url>) -> Result<(), Problem> {
    let host = text(headers, header::HOST).unwrap_or_default();
    let is_ours = Url::parse(&format!("http://{host}")).is_ok_and(|url| match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || Some(name) == public.and_then(Url::host_str),
        address => address.is_some(),
    });
    if !is_ours {
        let message = "the console is not known by this host name; set `url` under [console]";
        return Err(Problem::new(StatusCode::FORBIDDEN, "wrong_host", message));
    }
    let is_our_page = |origin: &HeaderValue| {
        *origin == format!("http://{host}") || public.is_some_and(|url| *origin == url.origin().ascii_serialization())
    };
    if !headers.get_all(header::ORIGIN).iter().all(is_our_page) {
        let message = "this request came from another site's page; behind a proxy, set `url` under [console]";
        return Err(Problem::new(StatusCode::FORBIDDEN, "wrong_origin", message));
    }
    Ok(())
}

/// Cookies know nothing of ports, so each workspace has its own.
fn cookie_name(site: &Site) -> String {
    format!("autopilot-{:?}", Digest::of([site.paths.state.as_os_str().as_encoded_bytes()]))
}

/// Moves the token from the address into a cookie that no script can read, and goes on to the page that was asked for.
fn sign_in(site: &Site, headers: &HeaderMap, token: &str, path: &str) -> Response {
    let by_https = |url: &Url| url.scheme() == "https" && text(headers, header::HOST) == Some(url.authority());
    let secure = if site.url.as_ref().is_some_and(by_https) { "; Secure" } else { "" };
    let attributes = format!("Path=/; Max-Age={SIGNED_IN_FOR_SECONDS}; HttpOnly; SameSite=Lax{secure}");
    // A browser would read a second slash as the start of another host's name.
    let page = Redirect::to(&format!("/{}", path.trim_start_matches(['/', '\\'])));
    ([(header::SET_COOKIE, format!("{}={token}; {attributes}", cookie_name(site)))], page).into_response()
}

pub(super) async fn confine(mut response: Response) -> Response {
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
        (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
    ] {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}
