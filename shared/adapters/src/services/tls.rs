//! Whom a backend's connections trust, and whom they claim to be.

use reqwest::{Certificate, ClientBuilder, Identity};
use usher_core::catalogue::Tls;
use usher_core::common::digest::digest;
use usher_core::common::ids::SecretName;

use super::{Pem, PemError, SecretError, Secrets};

#[derive(Debug, thiserror::Error)]
pub enum TlsError {
    #[error(transparent)]
    Secret(#[from] SecretError),
    #[error("the secret {secret} cannot be used: {flaw}")]
    Unusable { secret: SecretName, flaw: PemError },
    #[error("TLS could not be set up: {0}")]
    Refused(String),
}

/// Whether the system's authorities count beside a private one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Roots {
    PrivateOnly,
    SystemToo,
}

/// A `tls` table with its secrets read.
pub struct Trust {
    ca: Option<Named>,
    client: Option<(Named, Named)>,
}

struct Named {
    secret: SecretName,
    pem: Pem,
}

impl Named {
    async fn read(secrets: &Secrets, name: Option<&SecretName>) -> Result<Option<Self>, SecretError> {
        let Some(name) = name else { return Ok(None) };
        Ok(Some(Self { secret: name.clone(), pem: Pem::of(&secrets.get(name.as_str()).await?) }))
    }

    fn unusable(&self, flaw: PemError) -> TlsError {
        TlsError::Unusable { secret: self.secret.clone(), flaw }
    }
}

impl Trust {
    pub async fn read(secrets: &Secrets, tls: &Tls) -> Result<Self, SecretError> {
        let (ca, cert, key) = tokio::try_join!(
            Named::read(secrets, tls.ca.as_ref()),
            Named::read(secrets, tls.cert.as_ref()),
            Named::read(secrets, tls.key.as_ref()),
        )?;
        Ok(Self { ca, client: cert.zip(key) })
    }

    /// Changes when a secret is rotated.
    pub(super) fn digest(&self) -> [u8; 32] {
        let (cert, key) = self.client.as_ref().map(|(cert, key)| (cert, key)).unzip();
        digest(&[self.ca.as_ref(), cert, key].map(|named| named.map_or("", |named| named.pem.text())))
    }

    pub(super) fn apply(&self, mut builder: ClientBuilder, roots: Roots) -> Result<ClientBuilder, TlsError> {
        if let Some(ca) = &self.ca {
            let authorities = ca.pem.certificates().map_err(|flaw| ca.unusable(flaw))?;
            let authorities = authorities.iter().filter_map(|der| Certificate::from_der(der).ok());
            builder = match roots {
                Roots::PrivateOnly => builder.tls_certs_only(authorities),
                Roots::SystemToo => builder.tls_certs_merge(authorities),
            };
        }
        if let Some((cert, key)) = &self.client {
            key.pem.is_key_of(&cert.pem).map_err(|flaw| match flaw {
                PemError::NoKey | PemError::DamagedKey | PemError::OtherKey => key.unusable(flaw),
                PemError::NoCertificate | PemError::DamagedCertificate | PemError::OldCertificate => {
                    cert.unusable(flaw)
                }
            })?;
            let both = format!("{}\n{}\n", cert.pem.text(), key.pem.text());
            let identity = Identity::from_pem(both.as_bytes());
            builder = builder.identity(identity.map_err(|_| cert.unusable(PemError::DamagedCertificate))?);
        }
        Ok(builder)
    }
}
