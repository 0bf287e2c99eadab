//! Credentials and TLS. No type here has `Debug`, so that a secret cannot reach a log by accident.

use std::path::{Path, PathBuf};

use reqwest::{
    Certificate, ClientBuilder, Identity, Request, RequestBuilder,
    header::{AUTHORIZATION, HeaderMap},
};

use super::{address::Address, sigv4::Signer};
use crate::{
    error::{Error, Result},
    http, text_file,
};

const MAX_FILE_MEBIBYTES: u64 = 16;

/// Flags that apply to every `--url`.
#[derive(Default, clap::Args)]
#[command(next_help_heading = "Access")]
pub(crate) struct Access {
    /// A bearer token; prefer the variable, since other users can read a command line
    #[arg(long, env = "PLIMSOLL_TOKEN", hide_env_values = true)]
    token: Option<String>,

    /// A file with a bearer token, read again for every request
    #[arg(long, env = "PLIMSOLL_TOKEN_FILE", value_name = "FILE")]
    token_file: Option<PathBuf>,

    /// The user for basic authentication
    #[arg(long, env = "PLIMSOLL_USER", visible_alias = "username")]
    user: Option<String>,

    /// That user's password; prefer the variable or --password-file
    #[arg(long, env = "PLIMSOLL_PASSWORD", hide_env_values = true)]
    password: Option<String>,

    /// A file with that user's password
    #[arg(long, env = "PLIMSOLL_PASSWORD_FILE", value_name = "FILE")]
    password_file: Option<PathBuf>,

    /// An extra header, as 'Name: value' (repeatable; one a line in the variable)
    #[arg(long, env = "PLIMSOLL_HEADER", hide_env_values = true, value_delimiter = '\n')]
    header: Vec<String>,

    /// The tenant of Mimir, Cortex or Thanos
    #[arg(long, env = "PLIMSOLL_TENANT")]
    tenant: Option<String>,

    /// The header that carries --tenant [default: X-Scope-OrgID and THANOS-TENANT]
    #[arg(long, env = "PLIMSOLL_TENANT_HEADER", value_name = "NAME")]
    tenant_header: Option<String>,

    /// Trust the certificate authorities in this PEM file, and no others
    #[arg(long, env = "PLIMSOLL_CA_FILE", value_name = "FILE")]
    ca_file: Option<PathBuf>,

    /// A client certificate, in PEM
    #[arg(long, env = "PLIMSOLL_CERT_FILE", value_name = "FILE")]
    cert_file: Option<PathBuf>,

    /// The client certificate's key, unless it is in the same file
    #[arg(long, env = "PLIMSOLL_KEY_FILE", value_name = "FILE", requires = "cert_file")]
    key_file: Option<PathBuf>,

    /// Sign requests for Amazon Managed Service for Prometheus
    #[arg(long, env = "PLIMSOLL_SIGV4", value_parser = clap::builder::BoolishValueParser::new())]
    sigv4: bool,

    /// The region to sign for [default: the URL's, AWS_REGION or the profile's]
    #[arg(long, env = "PLIMSOLL_AWS_REGION", value_name = "REGION")]
    aws_region: Option<String>,

    /// The AWS profile to take keys from [default: the AWS_* variables]
    #[arg(long, env = "PLIMSOLL_AWS_PROFILE", value_name = "NAME")]
    aws_profile: Option<String>,
}

/// What one store's requests carry.
pub(super) struct Credentials {
    headers: HeaderMap,
    scheme: Option<Scheme>,
}

enum Scheme {
    Token(String),
    TokenFile(PathBuf),
    Basic { user: String, password: String },
    SigV4(Signer),
}

impl Access {
    pub(super) fn credentials(&self, address: &Address) -> Result<Credentials> {
        let mut schemes = Vec::new();
        if let Some(token) = &self.token {
            schemes.push(Scheme::Token(one_line(token, "--token")?));
        }
        if let Some(path) = &self.token_file {
            read_secret(path)?;
            schemes.push(Scheme::TokenFile(path.clone()));
        }
        schemes.extend(self.basic(address)?);
        if self.sigv4 {
            let (region, profile) = (self.aws_region.as_deref(), self.aws_profile.as_deref());
            schemes.push(Scheme::SigV4(Signer::from_environment(address.host(), region, profile)?));
        }
        let headers = self.headers()?;
        if schemes.len() + usize::from(headers.contains_key(AUTHORIZATION)) > 1 {
            return Err(Error::usage("more than one kind of credentials was given").help(
                "keep one of --token, --token-file, --user, --sigv4, an Authorization header \
                 and a login in the URL; check the PLIMSOLL_* variables too",
            ));
        }
        Ok(Credentials { headers, scheme: schemes.pop() })
    }

    fn basic(&self, address: &Address) -> Result<Option<Scheme>> {
        let from_file = self.password_file.as_deref().map(read_secret).transpose()?;
        let (url_user, url_password) = address.login.clone().unzip();
        match (self.user.clone().or(url_user), self.password.clone().or(from_file).or(url_password))
        {
            (Some(user), password) => {
                Ok(Some(Scheme::Basic { user, password: password.unwrap_or_default() }))
            }
            (None, Some(_)) => {
                Err(Error::usage("a password was given with no user").help("add --user"))
            }
            (None, None) => Ok(None),
        }
    }

    fn headers(&self) -> Result<HeaderMap> {
        let malformed = || {
            Error::usage("a --header or --tenant is not valid")
                .help("write --header 'Name: value', on one line")
        };
        let tenant_headers = self
            .tenant_header
            .as_deref()
            .map_or(vec!["X-Scope-OrgID", "THANOS-TENANT"], |name| vec![name]);
        let tenant = self
            .tenant
            .as_deref()
            .into_iter()
            .flat_map(|tenant| tenant_headers.iter().map(move |name| Some((*name, tenant))));
        let given = self.header.iter().filter(|line| !line.trim().is_empty());
        let mut headers = HeaderMap::new();
        for pair in given.map(|line| line.split_once(':')).chain(tenant) {
            let header = pair.and_then(|(name, value)| http::header(name, value));
            let (name, mut value) = header.ok_or_else(malformed)?;
            value
                .set_sensitive(Some(value.as_bytes()) != self.tenant.as_deref().map(str::as_bytes));
            headers.append(name, value);
        }
        Ok(headers)
    }

    pub(super) fn configure_tls(
        &self,
        mut builder: ClientBuilder,
        address: &Address,
    ) -> Result<ClientBuilder> {
        let not_pem = |path: &Path, what| {
            Error::usage(format!("{} does not hold {what} in PEM", path.display()))
        };
        if let Some(path) = &self.ca_file {
            let authorities = Certificate::from_pem_bundle(&read(path)?).unwrap_or_default();
            if authorities.is_empty() {
                return Err(not_pem(path, "a certificate"));
            }
            builder = builder.tls_certs_only(authorities);
        } else if !address.is_https() {
            builder = http::without_authorities(builder);
        }
        if let Some(path) = &self.cert_file {
            let key = self.key_file.as_deref().map(read).transpose()?.unwrap_or_default();
            let identity = Identity::from_pem(&[read(path)?, key].join(&b'\n')).map_err(|_| {
                not_pem(path, "a certificate and its key")
                    .help("give an unencrypted key with --key-file")
            })?;
            builder = builder.identity(identity);
        }
        Ok(builder)
    }
}

impl Credentials {
    /// The finished request, and the secrets in it, which a server might echo in an error.
    pub(super) fn authorize(&self, builder: RequestBuilder) -> Result<(Request, Vec<String>)> {
        let builder = builder.headers(self.headers.clone());
        let mut secrets = Vec::new();
        let builder = match &self.scheme {
            Some(Scheme::Token(token)) => builder.bearer_auth(token),
            Some(Scheme::TokenFile(path)) => builder.bearer_auth(read_secret(path)?),
            Some(Scheme::Basic { user, password }) => {
                secrets.push(password.clone());
                builder.basic_auth(user, Some(password))
            }
            Some(Scheme::SigV4(_)) | None => builder,
        };
        let mut request = builder.build().map_err(|error| Error::usage(error.without_url()))?;
        if let Some(Scheme::SigV4(signer)) = &self.scheme {
            signer.sign(&mut request, chrono::Utc::now())?;
        }
        for value in request.headers().values().filter(|value| value.is_sensitive()) {
            let value = String::from_utf8_lossy(value.as_bytes());
            secrets.push(value.to_string());
            secrets.extend(value.split_once(' ').map(|(_scheme, rest)| rest.to_owned()));
        }
        Ok((request, secrets))
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    text_file::read_bytes(path, MAX_FILE_MEBIBYTES)
        .map_err(|error| Error::usage(format!("cannot read {}: {error}", path.display())))
}

fn read_secret(path: &Path) -> Result<String> {
    one_line(&String::from_utf8_lossy(&read(path)?), &path.display().to_string())
}

fn one_line(text: &str, origin: &str) -> Result<String> {
    let secret = text.trim_start_matches('\u{feff}').trim();
    if secret.is_empty() || secret.contains(char::is_control) {
        return Err(Error::usage(format!("{origin} must hold one line, the secret alone")));
    }
    Ok(secret.to_owned())
}
