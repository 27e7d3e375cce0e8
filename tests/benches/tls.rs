//! A router over TLS on the loopback address, so that a cold start pays for its handshakes.

use std::path::Path;
use std::sync::Arc;

use axum::Router;
use tokio::net::TcpListener;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs::default_provider;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use usher_tests::fake::tls::Secure;

pub const CERTIFICATE: &str = "certificate.pem";
/// The system's roots with that certificate among them, since loading them all is part of a start.
pub const ROOTS: &str = "roots.pem";
const SYSTEM_ROOTS: [&str; 2] = ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt"];
const MAKE_CERTIFICATE: &str = "req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=bench -keyout key.pem \
    -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE -out";

/// Leaves [`CERTIFICATE`] and [`ROOTS`] in the folder, and returns the address.
pub async fn serve(router: Router, folder: &Path) -> String {
    let mut openssl = std::process::Command::new("openssl");
    let made =
        openssl.args(MAKE_CERTIFICATE.split_whitespace()).arg(CERTIFICATE).current_dir(folder).output();
    assert!(made.expect("openssl is needed").status.success());
    let certificate = std::fs::read(folder.join(CERTIFICATE)).unwrap();
    let system =
        SYSTEM_ROOTS.iter().find_map(|path| std::fs::read(path).ok()).expect("the system has no roots");
    std::fs::write(folder.join(ROOTS), [&system[..], &certificate].concat()).unwrap();

    let chain = vec![CertificateDer::from_pem_slice(&certificate).unwrap()];
    let key = PrivateKeyDer::from_pem_file(folder.join("key.pem")).unwrap();
    let config =
        ServerConfig::builder_with_provider(default_provider().into()).with_safe_default_protocol_versions();
    let config = config.unwrap().with_no_client_auth().with_single_cert(chain, key).unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(Secure(listener, Arc::new(config).into()), router).into_future());
    url
}
