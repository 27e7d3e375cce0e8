//! The certificates and keys that a configuration names, checked as far as they are at hand.

use anyhow::Result;
use futures::executor::block_on;
use usher_adapters::backend::auth::signing_key;
use usher_adapters::services::{Pem, PemError};
use usher_core::catalogue::Auth;
use usher_core::common::ids::SecretName;
use usher_core::config::{Config, Diagnostic, Sources};

use crate::project::Project;

/// A secret that is not set is no problem here: the file is often checked where its secrets are not.
pub fn problems(project: &Project, config: &Config, sources: &Sources) -> Result<Vec<Diagnostic>> {
    let remotes = || config.backends.iter().filter_map(|(name, backend)| Some((name, backend.remote()?)));
    if remotes()
        .all(|(_, remote)| remote.tls.is_none() && !matches!(remote.auth, Some(Auth::GithubApp { .. })))
    {
        return Ok(Vec::new());
    }
    let secrets = project.services()?.secrets;
    // Local secrets are in memory already, so nothing blocks.
    let value = |name: &SecretName| block_on(secrets.get(name.as_str())).ok();
    let mut problems = Vec::new();
    for (backend, remote) in remotes() {
        let mut report = |table, key, name: &SecretName, flaw: String| {
            let fix = format!(
                "set {name} in {} to the whole PEM file, in single quotes",
                project.env_path().display()
            );
            let message = format!("the secret {name} cannot be used: {flaw}");
            problems.push(Diagnostic::error_at(
                &["backends", backend.as_str(), table, key],
                message,
                fix,
                sources,
            ));
        };
        if let Some(Auth::GithubApp { key, .. }) = &remote.auth
            && let Some(Err(flaw)) = value(key).map(|secret| signing_key(&secret))
        {
            report("auth", "key", key, flaw);
        }
        let Some(tls) = &remote.tls else { continue };
        let pem = |name: &SecretName| value(name).map(|secret| Pem::of(&secret));
        let certificate =
            tls.cert.as_ref().and_then(pem).filter(|certificate| certificate.certificates().is_ok());
        for (key, name) in tls.secrets() {
            let Some(own) = pem(name) else { continue };
            let checked = match (key, &certificate) {
                ("key", Some(certificate)) => own.is_key_of(certificate),
                ("key", None) => own.key().map(drop),
                _ => own.certificates().map(drop),
            };
            match (checked, &tls.cert) {
                (Err(flaw @ PemError::OldCertificate), Some(cert)) => {
                    report("tls", "cert", cert, flaw.to_string())
                }
                (Err(flaw), _) => report("tls", key, name, flaw.to_string()),
                (Ok(()), _) => {}
            }
        }
    }
    Ok(problems)
}
