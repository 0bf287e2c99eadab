//! One address to send to. A webhook's URL is its password, so errors name the flag instead, and
//! never repeat what the server said, which may quote the URL.

use std::{convert::Infallible, fmt, str::FromStr, time::Duration};

use backon::{ExponentialBuilder, Retryable};
use reqwest::{
    Client, Method, StatusCode, Url,
    header::{CONTENT_TYPE, HeaderMap},
};

use crate::{
    error::{Error, Result},
    http,
};

const TIMEOUT: Duration = Duration::from_secs(30);
const RETRIES: usize = 2;

/// A flag's value that is never shown. Parsing cannot fail, since clap would quote the value.
#[derive(Clone)]
pub(super) struct Secret(String);

pub(super) struct Endpoint {
    flag: &'static str,
    method: Method,
    url: Url,
    client: Client,
}

enum Failure {
    Status(StatusCode),
    Network(reqwest::Error),
}

impl Endpoint {
    pub(super) fn new(
        flag: &'static str,
        url: &Secret,
        method: Method,
        headers: HeaderMap,
    ) -> Result<Self> {
        let url =
            Url::parse(url.0.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| {
            Error::usage(format!("{flag} is not a URL that begins with http:// or https://"))
                .help("check its PLIMSOLL_* variable too; to send nothing, leave both unset")
        })?;
        let mut builder = http::client().default_headers(headers).timeout(TIMEOUT);
        if url.scheme() == "http" {
            builder = http::without_authorities(builder);
        }
        let client = builder.build().map_err(|error| {
            Error::usage(format!(
                "cannot set up TLS for {flag}: {}",
                Failure::Network(error.without_url())
            ))
            .help("where the system has no CA certificates, name a PEM file in SSL_CERT_FILE")
        })?;
        Ok(Self { flag, method, url, client })
    }

    /// Adds `path` to the URL, unless it was given with it.
    pub(super) fn below(mut self, path: &str) -> Self {
        let base = self.url.path().trim_end_matches('/');
        let whole = format!("{}{path}", base.strip_suffix(path).unwrap_or(base));
        self.url.set_path(&whole);
        self
    }

    pub(super) fn with(mut self, parameter: &str, value: &str) -> Self {
        self.url.query_pairs_mut().append_pair(parameter, value);
        self
    }

    pub(super) async fn send(&self, content_type: &str, body: String) -> Result<()> {
        let attempt = async || {
            let request = self.client.request(self.method.clone(), self.url.clone());
            let reply = request.header(CONTENT_TYPE, content_type).body(body.clone()).send().await;
            let status = reply.map_err(|error| Failure::Network(error.without_url()))?.status();
            if status.is_success() { Ok(()) } else { Err(Failure::Status(status)) }
        };
        let backoff = ExponentialBuilder::new().with_max_times(RETRIES);
        let outcome = attempt.retry(backoff).when(Failure::may_pass).await;
        outcome.map_err(|failure| {
            Error::failed(format!("cannot deliver to {}: {failure}", self.flag))
                .help("check that address and its credentials; redirects are not followed")
        })
    }
}

pub(super) fn headers(flag: &str, lines: &[Secret]) -> Result<HeaderMap> {
    let header = |Secret(line): &Secret| {
        let (name, value) = line.split_once(':')?;
        http::header(name, value)
    };
    let given = lines.iter().filter(|line| !line.0.trim().is_empty());
    given.map(header).collect::<Option<_>>().ok_or_else(|| {
        Error::usage(format!("a {flag} is not valid")).help("write 'Name: value', on one line")
    })
}

impl Failure {
    fn may_pass(&self) -> bool {
        match self {
            Self::Status(status) => {
                status.is_server_error() || *status == StatusCode::TOO_MANY_REQUESTS
            }
            Self::Network(_) => true,
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Status(status) => write!(f, "it answered {status}"),
            Self::Network(error) => f.write_str(&http::cause(error)),
        }
    }
}

impl FromStr for Secret {
    type Err = Infallible;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        Ok(Self(text.to_owned()))
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[secret]")
    }
}
