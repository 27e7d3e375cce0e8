//! Whether a server can be reached and lets the door in, and if not, which thing to change.

use reqwest::StatusCode;
use usher_adapters::backend::probe::{self, Obstacle, SignedIn};
use usher_adapters::services::Roots;
use usher_core::catalogue::{Auth, Header, Remote};
use usher_core::common::ids::SecretName;
use usher_core::common::text::join;

use super::{Finding, PATIENCE, Subject};

/// The configured path may be a hook that any request sets off, so only the server's root is asked.
pub async fn knock(subject: &Subject, check: &str, remote: &Remote) -> Result<StatusCode, Finding> {
    let client = subject.services.backend_client(&remote.url, remote.tls.as_ref(), Roots::PrivateOnly).await;
    let client =
        client.map_err(|error| Finding::failed(check, error, "correct the secrets that its `tls` names"))?;
    let obstacle = match probe::knock(&client, &remote.url, PATIENCE).await {
        Ok(status) => return Ok(status),
        Err(obstacle) => obstacle,
    };
    let (ca, cert) = remote.tls.as_ref().map(|tls| (tls.ca.as_ref(), tls.cert.as_ref())).unwrap_or_default();
    let (detail, fix): (String, String) = match (obstacle, ca, cert) {
        (Obstacle::ClosedPort, ..) => (
            "could not be reached: the connection was refused, so nothing listens on that port".into(),
            "start it, or correct its `url`".into(),
        ),
        (Obstacle::UnknownAuthority, Some(ca), _) => (
            format!("has a certificate that the CA in {ca} did not sign"),
            format!("{} to the certificate of the CA that did", subject.how_to_set(ca.as_str())),
        ),
        (Obstacle::UnknownAuthority, None, _) => (
            "has a certificate from a CA that this system does not trust".into(),
            "put that CA's certificate in a secret, and name it in the backend's `tls = { ca = \"…\" }`"
                .into(),
        ),
        (Obstacle::BadCertificate(flaw), ..) => (
            format!("has a certificate that cannot be accepted: {flaw}"),
            "use a name in `url` that the certificate lists, or give the server a new certificate".into(),
        ),
        (Obstacle::ClientRefused, _, Some(cert)) => (
            format!("refuses the client certificate in {cert}"),
            format!(
                "{} to a certificate that the server trusts, with its key",
                subject.how_to_set(cert.as_str())
            ),
        ),
        (Obstacle::ClientRefused, _, None) => (
            "wants a client certificate".into(),
            "name the secrets that hold one in `tls.cert` and `tls.key`".into(),
        ),
        (Obstacle::NotTls, ..) => {
            ("does not speak TLS".into(), "correct the port in its `url`, or start that with http://".into())
        }
        (Obstacle::Other(cause), ..) => {
            (format!("could not be reached: {cause}"), "start it, or correct its `url`".into())
        }
    };
    Err(Finding::failed(check, format!("{} {detail}", remote.url.origin().ascii_serialization()), fix))
}

pub async fn server(subject: &Subject, check: &str, remote: &Remote, root: Root) -> Finding {
    let origin = remote.url.origin().ascii_serialization();
    let status = match knock(subject, check, remote).await {
        Ok(status) => status,
        Err(finding) => return finding,
    };
    if matches!(status.as_u16(), 502..=504) {
        return Finding::warning(
            check,
            format!("{origin} answers {status}"),
            "check the service behind that address",
        );
    }
    let untried = Finding::ok(check, format!("{origin} answers; no secret was tried on it"));
    let secrets = secrets_of(remote);
    for secret in &secrets {
        // A missing secret has a finding of its own.
        if !subject.has(secret.as_str()).await {
            return untried;
        }
    }
    let is_by_role = matches!(remote.auth, Some(Auth::Aws { .. } | Auth::Eks { .. }));
    if (secrets.is_empty() && remote.auth.is_none()) || (is_by_role && subject.stack.is_some()) {
        return untried;
    }
    let fix = match &remote.auth {
        _ if is_by_role => "sign in to AWS as a role that it knows, and check the names in `auth`".to_owned(),
        Some(Auth::TokenFile { path }) => format!("put a current token in {}", path.display()),
        Some(_) => format!("check the names in `auth`, and {}", how_to_set(subject, &secrets)),
        None => how_to_set(subject, &secrets),
    };
    let signed_in = match SignedIn::to(&subject.services, remote).await {
        Ok(signed_in) => signed_in,
        Err(failure) => return Finding::failed(check, failure.text(), fix),
    };
    if root == Root::MayBeAHook && !matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
        return untried;
    }
    // Behind a shared address, the root may belong to another service than the credential does.
    let is_shared = remote.url.path() != "/";
    match signed_in.try_them(PATIENCE).await {
        Ok(()) if remote.aws_service().is_some() => {
            Finding::ok(check, format!("{origin} answers, and STS does not refuse your credentials"))
        }
        Ok(()) => Finding::ok(check, format!("{origin} answers, and does not refuse the credential")),
        Err(failure) if failure.is_passing() => {
            Finding::warning(check, format!("{origin}: {}", failure.text()), "try again")
        }
        Err(failure) => {
            let finding = if is_shared { Finding::warning } else { Finding::failed };
            finding(check, format!("{origin} is reached, but the credential fails: {}", failure.text()), fix)
        }
    }
}

/// What a GET of a server's root could do.
#[derive(Clone, Copy, PartialEq)]
pub enum Root {
    /// It is the backend's address, and commands call paths below it.
    OfAnApi,
    MayBeAHook,
}

/// Those that say who the door is.
fn secrets_of(remote: &Remote) -> Vec<&SecretName> {
    let in_headers = remote.headers.values().filter_map(|header| match header {
        Header::Secret { secret, .. } => Some(secret),
        Header::Template(_) => None,
    });
    let of_auth = remote.auth.iter().filter_map(Auth::secret).map(|(_, secret)| secret);
    in_headers.chain(of_auth).chain(remote.tls.iter().flat_map(|tls| &tls.cert)).collect()
}

fn how_to_set(subject: &Subject, secrets: &[&SecretName]) -> String {
    let each = secrets.iter().map(|secret| subject.how_to_set(secret.as_str()));
    format!("{} to the credential that it expects", join(each, ", or "))
}
