//! AWS Signature Version 4, with keys from the environment or a profile.

use std::{collections::BTreeMap, env, fs, path::PathBuf};

use aws_lc_rs::{digest, hmac};
use chrono::{DateTime, Utc};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{Request, header::HeaderValue};

use crate::error::{Error, Result};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

pub(super) struct Signer {
    key_id: String,
    secret_key: String,
    session_token: Option<String>,
    region: String,
    service: &'static str,
}

impl Signer {
    pub(super) fn from_environment(
        host: &str,
        region: Option<&str>,
        profile: Option<&str>,
    ) -> Result<Self> {
        let name =
            profile.map(str::to_owned).or(variable("AWS_PROFILE")).unwrap_or("default".into());
        let mut settings = section("AWS_CONFIG_FILE", "config", &name);
        settings.extend(section("AWS_SHARED_CREDENTIALS_FILE", "credentials", &name));
        let use_variables = profile.is_none() && variable("AWS_ACCESS_KEY_ID").is_some();
        let key = |name: &str| {
            if use_variables { variable(&name.to_uppercase()) } else { settings.get(name).cloned() }
        };

        let (key_id, secret_key) = key("aws_access_key_id").zip(key("aws_secret_access_key")).ok_or_else(|| {
            Error::usage(format!("--sigv4 found no keys in the environment or in the AWS profile `{name}`")).help(
                "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY; for a role or single sign-on, \
                 `aws configure export-credentials --format env` prints them",
            )
        })?;
        let in_host = host.strip_prefix("aps-workspaces.").and_then(|rest| rest.split('.').next());
        let region = (region.or(in_host).map(str::to_owned))
            .or(variable("AWS_REGION"))
            .or(variable("AWS_DEFAULT_REGION"))
            .or(settings.get("region").cloned())
            .ok_or_else(|| Error::usage("--sigv4 found no region").help("give --aws-region"))?;
        Ok(Self {
            key_id,
            secret_key,
            session_token: key("aws_session_token"),
            region,
            service: "aps",
        })
    }

    pub(super) fn sign(&self, request: &mut Request, now: DateTime<Utc>) -> Result<()> {
        let time = now.format("%Y%m%dT%H%M%SZ").to_string();
        let mut signed = BTreeMap::from([
            ("host", request.url().authority().to_owned()),
            ("x-amz-date", time.clone()),
        ]);
        signed.extend(self.session_token.clone().map(|token| ("x-amz-security-token", token)));
        let content_type =
            request.headers().get("content-type").and_then(|value| value.to_str().ok());
        signed.extend(content_type.map(|value| ("content-type", value.to_owned())));
        let names = Vec::from_iter(signed.keys().copied()).join(";");

        let scope =
            format!("{}/{}/{}/aws4_request", now.format("%Y%m%d"), self.region, self.service);
        let request_hash = sha256(canonical_request(request, &signed, &names).as_bytes());
        let to_sign = format!("AWS4-HMAC-SHA256\n{time}\n{scope}\n{request_hash}");
        let chain = |key: Vec<u8>, part: &str| {
            hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), part.as_bytes()).as_ref().to_vec()
        };
        let first_key = format!("AWS4{}", self.secret_key).into_bytes();
        let signature =
            hex::encode(scope.split('/').chain([to_sign.as_str()]).fold(first_key, chain));

        let authorization = format!(
            "AWS4-HMAC-SHA256 Credential={}/{scope}, SignedHeaders={names}, Signature={signature}",
            self.key_id
        );
        signed.insert("authorization", authorization);
        for (name, text) in signed {
            let mut value = HeaderValue::try_from(text)
                .map_err(|_| Error::usage("the AWS keys or region hold a line break"))?;
            value.set_sensitive(matches!(name, "authorization" | "x-amz-security-token"));
            request.headers_mut().insert(name, value);
        }
        Ok(())
    }
}

fn canonical_request(request: &Request, headers: &BTreeMap<&str, String>, names: &str) -> String {
    let encode = |text: &str| utf8_percent_encode(text, RESERVED).to_string();
    let path = Vec::from_iter(request.url().path().split('/').map(encode)).join("/");
    let mut pairs: Vec<_> =
        request.url().query_pairs().map(|(k, v)| (encode(&k), encode(&v))).collect();
    pairs.sort();
    let query = Vec::from_iter(pairs.iter().map(|(key, value)| format!("{key}={value}"))).join("&");
    let headers: String =
        headers.iter().flat_map(|(name, value)| [name, ":", value.as_str(), "\n"]).collect();
    let body = sha256(request.body().and_then(|body| body.as_bytes()).unwrap_or_default());
    format!("{}\n{path}\n{query}\n{headers}\n{names}\n{body}", request.method())
}

fn sha256(bytes: &[u8]) -> String {
    hex::encode(digest::digest(&digest::SHA256, bytes))
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// One profile's settings in one of the two AWS files. A missing file has none.
fn section(path_variable: &str, file_name: &str, profile: &str) -> BTreeMap<String, String> {
    let in_home = || Some(env::home_dir()?.join(".aws").join(file_name));
    let path = variable(path_variable).map(PathBuf::from).or_else(in_home);
    let text = path.and_then(|path| fs::read_to_string(path).ok()).unwrap_or_default();
    let opens_it = |line: &&str| {
        let title = line.strip_prefix('[').and_then(|rest| rest.split_once(']'));
        title.is_some_and(|(title, _)| {
            title.strip_prefix("profile ").unwrap_or(title).trim() == profile
        })
    };
    (text.trim_start_matches('\u{feff}').lines().map(str::trim))
        .skip_while(|line| !opens_it(line))
        .skip(1)
        .take_while(|line| !line.starts_with('['))
        .filter_map(|line| line.split_once('='))
        .map(|(key, value)| (key.trim().to_lowercase(), value.trim().to_owned()))
        .collect()
}

#[cfg(test)]
mod tests {
    use reqwest::Method;

    use super::*;

    /// The keys, time and signatures are those of AWS's Signature Version 4 test suite.
    #[test]
    fn matches_the_published_test_vectors() {
        let signer = Signer {
            key_id: "AKIDEXAMPLE".into(),
            secret_key: "wJalrXUtnFEMI/K7MDENG+bPxRfiCYEXAMPLEKEY".into(),
            session_token: None,
            region: "us-east-1".into(),
            service: "service",
        };
        let signature = |method, target: &str, form: Option<&'static str>| {
            let url = format!("https://example.amazonaws.com{target}").parse().unwrap();
            let mut request = Request::new(method, url);
            if let Some(form) = form {
                let form_type = HeaderValue::from_static("application/x-www-form-urlencoded");
                request.headers_mut().insert("content-type", form_type);
                *request.body_mut() = Some(form.into());
            }
            signer.sign(&mut request, "2015-08-30T12:36:00Z".parse().unwrap()).unwrap();
            let header = request.headers()["authorization"].to_str().unwrap();
            header.rsplit_once("Signature=").unwrap().1.to_owned()
        };
        assert_eq!(
            signature(Method::GET, "/", None),
            "5fa00fa31553b73ebf1942676e86291e8372ff2a2260956d9b8aae1d763fbf31"
        );
        assert_eq!(
            signature(Method::GET, "/?Param2=value2&Param1=value1", None),
            "b97d918cfa904a5beff61c982a1b6f458b799221646efd99d3219ec94cdf2500"
        );
        assert_eq!(
            signature(Method::POST, "/", None),
            "5da7c1a2acd57cee7505fc6676e4e544621c30862966e37dddb68e92efbe5d6b"
        );
        assert_eq!(
            signature(Method::POST, "/", Some("Param1=value1")),
            "ff11897932ad3f4e8b18135d722051e5ac45fc38421b1da7b9d196a0fe09473a"
        );
    }
}
