//! Certificates and private keys, as secrets hold them.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rustls::RootCertStore;
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use secrecy::{ExposeSecret, SecretString};

/// Why a secret cannot be used. None quotes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PemError {
    #[error("it holds no certificate in PEM form, from -----BEGIN CERTIFICATE----- to its END line")]
    NoCertificate,
    #[error("it holds a damaged certificate")]
    DamagedCertificate,
    #[error("it holds no private key in PEM form, or one that needs a passphrase")]
    NoKey,
    #[error("it holds a damaged private key, or one of a kind that TLS cannot use")]
    DamagedKey,
    #[error("it is not the key of the client certificate")]
    OtherKey,
    #[error("it is an X.509 version 1 certificate, or a damaged one, and version 3 is needed")]
    OldCertificate,
}

/// The text of a PEM file.
pub struct Pem(SecretString);

impl Pem {
    /// A variable often holds PEM on one line: with `\n` for each break, or in base64 as a kubeconfig has it.
    pub fn of(secret: &SecretString) -> Self {
        let given = secret.expose_secret().trim_start_matches('\u{feff}');
        let text = match STANDARD.decode(given.split_whitespace().collect::<String>()) {
            Ok(decoded) => String::from_utf8_lossy(&decoded).into_owned(),
            Err(_) => given.replace("\\n", "\n").replace("\\r", ""),
        };
        Self(text.lines().map(str::trim).collect::<Vec<_>>().join("\n").into())
    }

    pub(super) fn text(&self) -> &str {
        self.0.expose_secret()
    }

    pub fn certificates(&self) -> Result<Vec<CertificateDer<'static>>, PemError> {
        let certificates: Vec<_> = CertificateDer::pem_slice_iter(self.text().as_bytes())
            .collect::<Result<_, _>>()
            .map_err(|_| PemError::DamagedCertificate)?;
        match RootCertStore::empty().add_parsable_certificates(certificates.iter().cloned()) {
            (0, 0) => Err(PemError::NoCertificate),
            (_, 0) => Ok(certificates),
            _ => Err(PemError::DamagedCertificate),
        }
    }

    pub fn key(&self) -> Result<PrivateKeyDer<'static>, PemError> {
        let key = PrivateKeyDer::from_pem_slice(self.text().as_bytes()).map_err(|_| PemError::NoKey)?;
        default_provider()
            .key_provider
            .load_private_key(key.clone_key())
            .map_err(|_| PemError::DamagedKey)?;
        Ok(key)
    }

    /// Whether this is the private key of that certificate.
    pub fn is_key_of(&self, certificate: &Self) -> Result<(), PemError> {
        match CertifiedKey::from_der(certificate.certificates()?, self.key()?, &default_provider()) {
            Ok(_) => Ok(()),
            Err(rustls::Error::InconsistentKeys(_)) => Err(PemError::OtherKey),
            Err(_) => Err(PemError::OldCertificate),
        }
    }
}
