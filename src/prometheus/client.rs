//! Prometheus's HTTP API.

use std::io::{BufReader, Read};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rocectl_catalog::metrics::{Answer, AnswerError, Metrics};
use rocectl_model::units::Interval;
use serde::Deserialize;
use ureq::http::Uri;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, BodyReader};

use super::Range;

const TOKEN_VARIABLE: &str = "PROMETHEUS_TOKEN";
const LONGEST_CONNECT: Duration = Duration::from_secs(10);
const LARGEST_LIST: u64 = 16 << 20;
const LONGEST_COMPLAINT: u64 = 2048;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// A shorter range may still be answered.
    #[error("{0}; ask for less with --label, or wait longer with --query-timeout")]
    TooMuch(String),
    #[error("{0}")]
    Other(String),
}

pub struct Client {
    /// The address without any password.
    pub name: String,
    url: String,
    token: Option<String>,
    timeout: Interval,
    agent: Agent,
}

impl Client {
    pub fn new(
        url: &str,
        token_file: Option<&Path>,
        ca_file: Option<&Path>,
        timeout: Interval,
    ) -> Result<Self> {
        let url = if url.contains("://") { url.to_owned() } else { format!("http://{url}") };
        // Otherwise the start of the password would be looked up as a server, and printed as its name.
        let after_scheme = url.split_once("://").map_or("", |(_, rest)| rest);
        ensure!(
            after_scheme.split_once(['/', '?', '#']).is_none_or(|(_, rest)| !rest.contains('@')),
            "--prometheus has an @ after its server; in a password, write / as %2F, ? as %3F and # as %23"
        );
        // People paste the address of the page that they were looking at.
        let url = url.split(['?', '#']).next().unwrap_or_default().trim_end_matches('/');
        let url = ["/graph", "/query", "/api/v1"]
            .iter()
            .fold(url, |url, page| url.strip_suffix(page).unwrap_or(url));
        let expected = "--prometheus takes an address such as http://prometheus:9090";
        let uri: Uri = url.parse().ok().context(expected)?;
        let (scheme, authority) = uri.scheme_str().zip(uri.authority()).context(expected)?;
        ensure!(["http", "https"].contains(&scheme), expected);
        let server = authority.as_str().rsplit('@').next().unwrap_or_default();
        let token = match token_file {
            Some(path) => Some(
                std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?,
            ),
            None => std::env::var(TOKEN_VARIABLE).ok(),
        };
        let token = token.map(|token| token.trim().to_owned()).filter(|token| !token.is_empty());
        let is_one_word = |token: &String| token.bytes().all(|byte| byte.is_ascii_graphic());
        ensure!(token.as_ref().is_none_or(is_one_word), "the token must be one word of ASCII");
        let mut config = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .user_agent(concat!("rocectl/", env!("CARGO_PKG_VERSION")))
            .timeout_connect(Some(LONGEST_CONNECT))
            .timeout_global(Some(timeout.duration()));
        if scheme == "https" {
            #[expect(
                deprecated,
                reason = "ring lacks only post-quantum key exchange, which queries can do without"
            )]
            let provider = rustls::crypto::ring::default_provider();
            let tls = TlsConfig::builder()
                .unversioned_rustls_crypto_provider(provider.into())
                .root_certs(trusted(ca_file)?);
            config = config.tls_config(tls.build());
        }
        let name = format!("{scheme}://{server}{}", uri.path().trim_end_matches('/'));
        Ok(Self { name, url: url.to_owned(), token, timeout, agent: config.build().new_agent() })
    }

    /// The names of the metrics that match, between two Unix times.
    pub fn names(&self, selector: &str, start: i64, end: i64) -> Result<Vec<String>> {
        #[derive(Deserialize)]
        struct Names {
            data: Option<Vec<String>>,
        }
        let parameters =
            [("match[]", selector.to_owned()), ("start", start.to_string()), ("end", end.to_string())];
        let body = BufReader::new(self.get("label/__name__/values", &parameters)?.take(LARGEST_LIST));
        let names: Names =
            serde_json::from_reader(body).context("it does not answer as Prometheus's API does")?;
        Ok(names.data.unwrap_or_default())
    }

    pub fn query_range(&self, query: &str, range: Range, into: &mut Metrics) -> Result<Answer, Failure> {
        let parameters = [
            ("query", query.to_owned()),
            ("start", range.start.to_string()),
            ("end", range.end.to_string()),
            ("step", range.step.to_string()),
            // Without this the server would go on working for a client that has left.
            ("timeout", self.timeout.seconds().to_string()),
        ];
        into.read_answer(BufReader::with_capacity(1 << 16, self.get("query_range", &parameters)?)).map_err(
            |error| match error {
                AnswerError::Unreadable(error) if error.is_io() => {
                    Failure::TooMuch(format!("the answer broke off: {error}"))
                }
                error => Failure::Other(error.to_string()),
            },
        )
    }

    fn get(&self, path: &str, parameters: &[(&str, String)]) -> Result<BodyReader<'static>, Failure> {
        let mut request = self.agent.get(format!("{}/api/v1/{path}", self.url));
        request = request.query_pairs(parameters.iter().map(|(name, value)| (*name, value.as_str())));
        if let Some(token) = &self.token {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        let response = request.call().map_err(|error| self.unanswered(error))?;
        let (status, body) = (response.status(), response.into_body().into_reader());
        if status.is_success() {
            return Ok(body);
        }
        #[derive(Deserialize)]
        struct Complaint {
            error: String,
        }
        let complaint = serde_json::from_reader(body.take(LONGEST_COMPLAINT))
            .map(|it: Complaint| format!(": {}", it.error));
        let said = format!("it answered {status}{}", complaint.unwrap_or_default());
        Err(match status.as_u16() {
            401 | 403 if self.token.is_some() => {
                Failure::Other(format!("it answered {status}: the token was not accepted"))
            }
            401 | 403 => Failure::Other(format!(
                "it answered {status}; give a token in {TOKEN_VARIABLE} or --token-file, or USER:PASSWORD@ in the address"
            )),
            300..=399 => Failure::Other(format!(
                "{said}, and a redirection is not followed; give the API's own address"
            )),
            404 => Failure::Other(format!("{said}; give the address under which /api/v1 lies")),
            413 | 422 | 503 | 504 => Failure::TooMuch(said),
            400 if said.contains("exceed") => Failure::TooMuch(said),
            _ => Failure::Other(said),
        })
    }

    fn unanswered(&self, error: ureq::Error) -> Failure {
        match error {
            ureq::Error::Timeout(ureq::Timeout::Connect) => {
                Failure::Other("the connection timed out".to_owned())
            }
            ureq::Error::Timeout(_) => Failure::TooMuch(format!("it gave no answer within {}", self.timeout)),
            ureq::Error::Io(error) if error.to_string().contains("certificate") => {
                Failure::Other(format!("{error}; name the authority that signed it with --ca-file"))
            }
            ureq::Error::Io(error) => Failure::Other(error.to_string()),
            // This one would quote the address, with its password.
            ureq::Error::BadUri(_) => Failure::Other("the address is not valid".to_owned()),
            error => Failure::Other(error.to_string()),
        }
    }
}

fn trusted(ca_file: Option<&Path>) -> Result<RootCerts> {
    let found = match ca_file {
        Some(_) => rustls_native_certs::load_certs_from_paths(ca_file, None),
        None => rustls_native_certs::load_native_certs(),
    };
    let place = ca_file.map_or("SSL_CERT_FILE or the system's store".into(), Path::to_string_lossy);
    ensure!(!found.certs.is_empty(), "there is no certificate to trust in {place}");
    Ok(RootCerts::new_with_certs(&Vec::from_iter(
        found.certs.iter().map(|it| Certificate::from_der(it).to_owned()),
    )))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_part_of_a_password_is_taken_for_the_server() {
        let name = |password: &str| {
            let url = format!("http://ops:{password}@127.0.0.1:9090/graph?g0.expr=up");
            Client::new(&url, None, None, Interval::from_millis(1000)).map(|client| client.name)
        };
        assert_eq!(name("s3%23cret").unwrap(), "http://127.0.0.1:9090");
        for password in ["s3#cret", "s3?cret", "s3/cret", "x@s3#cret"] {
            let refusal = format!("{:#}", name(password).unwrap_err());
            assert!(refusal.contains("%23") && !refusal.contains("s3"), "{refusal}");
        }
    }
}
