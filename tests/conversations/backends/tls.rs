//! Backends under a private certificate authority.

use base64::Engine;
use usher_core::log::Outcome;
use usher_core::request::Entrance;
use usher_tests::fake::backend::FakeBackend;
use usher_tests::fake::tls::{Authority, Clients};
use usher_tests::*;

const WITH_CLIENT: &str = "tls = { ca = 'CA', cert = 'CERT', key = 'KEY' }";

fn door(url: &str, tls: &str) -> Setup {
    Setup::default().changing("{backend}", url).changing("bearer = \"OPS_TOKEN\"", tls)
}

#[tokio::test]
async fn a_private_authority_is_trusted_however_its_pem_was_saved() {
    let (authority, backend) = (Authority::named("ours"), FakeBackend::default());
    let (url, pem) = (authority.serve(backend.router(), Clients::Any).await, authority.pem());
    let mut team = Team::new().await;
    let base64 = base64::engine::general_purpose::STANDARD.encode(&pem);
    let bundle = Authority::named("other").pem() + &pem;
    for saved in [pem.replace('\n', "\r\n"), pem.replace('\n', "\\n"), base64, bundle, pem] {
        team.redeploy(door(&url, "tls.ca = 'CA'").secret("CA", &saved)).await;
        assert_eq!(team.typed(Entrance::Line, "flag list").await.text, "ok");
    }
}

#[tokio::test]
async fn nothing_is_sent_to_a_server_of_another_authority() {
    let backend = FakeBackend::default();
    let url = Authority::named("theirs").serve(backend.router(), Clients::Any).await;
    let mut team = door(&url, "tls.ca = 'CA'").secret("CA", &Authority::named("ours").pem()).start().await;
    let answer = team.typed(Entrance::Line, "cache purge home").await;
    assert_eq!(answer.outcome, Outcome::Failed);
    assert!(answer.text.contains("certificate"), "{}", answer.text);
    assert!(!backend.has_been_called());
}

#[tokio::test]
async fn a_client_certificate_is_presented_and_a_refused_one_is_a_plain_failure() {
    let (authority, backend) = (Authority::named("ours"), FakeBackend::default());
    let url = authority.serve(backend.router(), Clients::Certified).await;
    let with = |(cert, key): (String, String)| {
        door(&url, WITH_CLIENT).secret("CA", &authority.pem()).secret("CERT", &cert).secret("KEY", &key)
    };
    let mut team = with(authority.client()).start().await;
    assert_eq!(team.typed(Entrance::Line, "cache purge home").await.outcome, Outcome::Ran);

    team.redeploy(with(Authority::named("theirs").client())).await;
    assert_eq!(team.typed(Entrance::Line, "cache purge home").await.outcome, Outcome::Failed);

    team.redeploy(with((authority.client().0, authority.client().1))).await;
    assert_eq!(
        team.typed(Entrance::Line, "flag list").await.text,
        "flag list failed: the secret KEY cannot be used: it is not the key of the client certificate"
    );
    assert_eq!(backend.calls().len(), 1);
}
