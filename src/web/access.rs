//! Decides which requests are let in.
//!
//! No cookie lets anyone in, because a browser sends its cookies to every port of a host. The
//! page's script keeps the token in the storage of its own origin, which includes the port, and
//! adds it to each request.

use axum::{
    extract::{Path, Request, State},
    http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, Uri, header},
    middleware::Next,
    response::Response,
};
use url::{Host, Url, form_urlencoded};

use super::{Problem, Shared};
use crate::{config::Paths, ops, session};

const TOKEN_PARAMETER: &str = "token";
pub(super) const SIGNATURE_PARAMETER: &str = "signature";

/// The workspace's token.
pub(super) struct Token(String);

impl Token {
    /// Reads the token. This is done for each request, so that a new token locks the old one out at
    /// once.
    pub fn read(paths: &Paths) -> session::Result<Self> {
        ops::console_token(paths, false).map(Self)
    }

    /// A signature that opens one file of one run and nothing else. Pictures and download links
    /// need it, because they can't send a header.
    pub fn sign_file(&self, run: &str, name: &str) -> String {
        let key = blake3::derive_key("autopilot console file link", self.0.as_bytes());
        blake3::keyed_hash(&key, format!("{run}/{name}").as_bytes()).to_string()
    }
}

/// Compares two secrets through their hashes, which `blake3` compares in constant time.
fn is_same_secret(offered: &str, expected: &str) -> bool {
    blake3::hash(offered.trim().as_bytes()) == blake3::hash(expected.as_bytes())
}

/// Lets through only a request that carries the token: in its `Authorization` header, or in the
/// address of a GET.
pub(super) async fn require_token(
    State(site): Shared,
    mut request: Request,
    next: Next,
) -> Result<Response, Problem> {
    check_host_and_origin(request.headers(), site.url.as_ref())?;
    let token = Token::read(&site.paths)?;
    let in_address = match *request.method() {
        Method::GET => parameter(request.uri(), TOKEN_PARAMETER),
        _ => None,
    };
    let bearer = header_text(request.headers(), header::AUTHORIZATION)
        .and_then(|value| value.strip_prefix("Bearer "));
    let offered = in_address.as_deref().or(bearer);
    if !offered.is_some_and(|offered| is_same_secret(offered, &token.0)) {
        let message = if in_address.is_some() {
            "that token is wrong, or has been replaced; \
             `autopilot console` prints the address that signs in"
        } else {
            "this needs the workspace's token; `autopilot console` prints the address that signs in"
        };
        return Err(Problem::new(
            StatusCode::UNAUTHORIZED,
            "unauthorized",
            message,
        ));
    }
    if in_address.is_some() {
        // The handlers refuse parameters that they do not know.
        *request.uri_mut() = without_parameter(request.uri(), TOKEN_PARAMETER);
    }
    Ok(next.run(request).await)
}

/// As [`require_token`], but a link that was signed for this very file will do too.
pub(super) async fn require_token_or_signature(
    site: Shared,
    Path((run, name)): Path<(String, String)>,
    request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let expected = Token::read(&site.paths)?.sign_file(&run, &name);
    let offered = parameter(request.uri(), SIGNATURE_PARAMETER).unwrap_or_default();
    if !is_same_secret(&offered, &expected) {
        return require_token(site, request, next).await;
    }
    check_host_and_origin(request.headers(), site.url.as_ref())?;
    Ok(next.run(request).await)
}

fn parameters(uri: &Uri) -> form_urlencoded::Parse<'_> {
    form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes())
}

fn parameter(uri: &Uri, wanted: &str) -> Option<String> {
    parameters(uri)
        .find(|(name, _)| name == wanted)
        .map(|(_, value)| value.into_owned())
}

fn without_parameter(uri: &Uri, unwanted: &str) -> Uri {
    let others = parameters(uri).filter(|(name, _)| name != unwanted);
    let query = form_urlencoded::Serializer::new(String::new())
        .extend_pairs(others)
        .finish();
    format!("{}?{query}", uri.path())
        .parse()
        .unwrap_or_else(|_| uri.clone())
}

pub(super) fn header_text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

/// Refuses a host name that someone else's DNS could have pointed here, and a request that another
/// site's page has made.
fn check_host_and_origin(headers: &HeaderMap, public: Option<&Url>) -> Result<(), Problem> {
    let host = header_text(headers, header::HOST).unwrap_or_default();
    let is_ours = Url::parse(&format!("http://{host}")).is_ok_and(|url| match url.host() {
        Some(Host::Domain(name)) => {
            name == "localhost" || Some(name) == public.and_then(Url::host_str)
        }
        // No DNS record can make a numeric address point elsewhere.
        Some(Host::Ipv4(_) | Host::Ipv6(_)) => true,
        None => false,
    });
    if !is_ours {
        let message = "the console is not known by this host name; set `url` under [console]";
        return Err(Problem::new(StatusCode::FORBIDDEN, "wrong_host", message));
    }
    let is_our_page = |origin: &HeaderValue| {
        *origin == format!("http://{host}")
            || public.is_some_and(|url| *origin == url.origin().ascii_serialization())
    };
    if !headers.get_all(header::ORIGIN).iter().all(is_our_page) {
        let message =
            "this request came from another site's page; behind a proxy, set `url` under [console]";
        return Err(Problem::new(StatusCode::FORBIDDEN, "wrong_origin", message));
    }
    Ok(())
}
