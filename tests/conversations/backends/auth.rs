//! The ways in which the door signs in to a backend.

use std::time::Duration;

use aws_lc_rs::signature::{RSA_PKCS1_2048_8192_SHA256, UnparsedPublicKey};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::{Value, json};
use usher_core::log::Outcome;
use usher_core::request::Entrance;
use usher_tests::*;

const OAUTH2: &str = "{ kind = 'oauth2', token_url = '{backend}/token', client_id = 'usher', client_secret = 'KEY', scopes = ['a', 'b'] }";

async fn signing_in(auth: &str, key: &str) -> Team {
    Setup::default()
        .changing("bearer = \"OPS_TOKEN\"", &format!("auth = {auth}"))
        .secret("KEY", key)
        .start()
        .await
}

async fn list(team: &mut Team) -> String {
    team.typed(Entrance::Line, "flag list").await.text
}

/// Each request since the last look, as its path and its `Authorization`.
fn authorizations(team: &Team) -> Vec<String> {
    team.backend.take().iter().map(|call| format!("{} {}", call.path, call.header("authorization"))).collect()
}

#[tokio::test]
async fn a_password_is_sent_as_basic_and_hidden_in_either_form() {
    let mut team = signing_in("{ kind = 'basic', user = 'usher', password = 'KEY' }", "open sesame").await;
    team.backend.answers(json!("saw dXNoZXI6b3BlbiBzZXNhbWU= for open sesame"));
    assert_eq!(list(&mut team).await, "saw ‹redacted› for ‹redacted›");
    assert_eq!(authorizations(&team), ["/flags Basic dXNoZXI6b3BlbiBzZXNhbWU="]);
}

#[tokio::test]
async fn a_minted_token_is_kept_until_shortly_before_it_expires_and_never_shown() {
    let mut team = signing_in(OAUTH2, "a+b").await;
    team.backend.answers(json!({"access_token": "first-one", "expires_in": 600})).answers(json!("first-one"));
    assert_eq!(list(&mut team).await, "‹redacted›");
    let calls = team.backend.take();
    assert_eq!(calls[0].to_string(), "POST /token grant_type=client_credentials&scope=a+b");
    assert_eq!(calls[0].header("authorization"), "Basic dXNoZXI6YSUyQmI=");

    team.clock.advance(Duration::from_secs(400));
    list(&mut team).await;
    assert_eq!(authorizations(&team), ["/flags Bearer first-one"]);

    team.clock.advance(Duration::from_secs(150));
    team.backend.answers(json!({"access_token": "second-one", "expires_in": "600"}));
    list(&mut team).await;
    assert_eq!(authorizations(&team)[1], "/flags Bearer second-one");
    assert!(!format!("{:?}", team.audit().await).contains("first-one"));
}

#[tokio::test]
async fn a_token_that_the_backend_refuses_is_not_used_again() {
    let mut team = signing_in(OAUTH2, "client-key").await;
    team.backend.answers(json!({"access_token": "revoked", "expires_in": 3600})).fails(401, Value::Null);
    list(&mut team).await;
    team.backend.answers(json!({"access_token": "renewed", "expires_in": 3600}));
    assert_eq!(list(&mut team).await, "ok");
    assert_eq!(authorizations(&team)[3], "/flags Bearer renewed");
}

#[tokio::test]
async fn a_failed_sign_in_sends_nothing_and_quotes_only_the_error_code() {
    let mut team = signing_in(OAUTH2, "client-key").await;
    let refusal = json!({"error": "invalid_client", "error_description": "client-key is wrong"});
    team.backend.fails(401, refusal.clone()).fails(401, refusal);
    let answer = team.typed(Entrance::Line, "cache purge home").await;
    assert_eq!(
        answer.text,
        "cache purge failed: the sign-in server gave no token: invalid_client (HTTP 401)"
    );
    assert!(team.backend.take()[1].body.ends_with("&client_id=usher&client_secret=client-key"));

    team.backend.fails(504, Value::Null);
    assert_eq!(team.typed(Entrance::Line, "cache purge home").await.outcome, Outcome::Failed);
}

#[tokio::test]
async fn a_github_app_buys_its_token_with_a_jwt_under_its_key() {
    let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_RSA_SHA256).unwrap();
    let auth = "{ kind = 'github-app', app = '123', installation = 456, key = 'KEY' }";
    let mut team = signing_in(auth, &key.serialize_pem()).await;
    team.backend.answers(json!({"token": "installed", "expires_at": team.now() + Duration::from_secs(3600)}));
    list(&mut team).await;
    list(&mut team).await;

    let calls = authorizations(&team);
    assert_eq!(calls[1..], ["/flags Bearer installed"; 2]);
    let jwt = calls[0].strip_prefix("/app/installations/456/access_tokens Bearer ").unwrap();
    let (signed, signature) = jwt.rsplit_once('.').unwrap();
    UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, key.public_key_raw())
        .verify(signed.as_bytes(), &URL_SAFE_NO_PAD.decode(signature).unwrap())
        .unwrap();
    let claims = URL_SAFE_NO_PAD.decode(signed.split_once('.').unwrap().1).unwrap();
    let (claims, now): (Value, _) = (serde_json::from_slice(&claims).unwrap(), team.now().as_second());
    assert_eq!(claims["iss"], "123");
    assert!(
        claims["iat"].as_i64() < Some(now) && (now..now + 600).contains(&claims["exp"].as_i64().unwrap())
    );
}

#[tokio::test]
async fn an_eks_token_is_a_signed_question_to_sts_about_that_cluster() {
    let mut team = signing_in("{ kind = 'eks', cluster = 'main', region = 'eu-north-1' }", "").await;
    list(&mut team).await;
    let sent = authorizations(&team).remove(0);
    let url = URL_SAFE_NO_PAD.decode(sent.strip_prefix("/flags Bearer k8s-aws-v1.").unwrap()).unwrap();
    let url = String::from_utf8(url).unwrap();
    assert!(
        url.starts_with("https://sts.eu-north-1.amazonaws.com/?Action=GetCallerIdentity&Version=2011-06-15&")
    );
    for part in [
        "X-Amz-SignedHeaders=host%3Bx-k8s-aws-id",
        "%2Feu-north-1%2Fsts%2F",
        "X-Amz-Expires=60&",
        "X-Amz-Signature=",
    ] {
        assert!(url.contains(part), "{part} is not in {url}");
    }
}

#[tokio::test]
async fn a_token_file_is_read_for_every_call() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("token");
    let mut team = signing_in(&format!("{{ kind = 'token-file', path = '{}' }}", path.display()), "").await;
    for token in ["monday", "tuesday"] {
        std::fs::write(&path, format!("{token}\r\n")).unwrap();
        list(&mut team).await;
        assert_eq!(authorizations(&team), [format!("/flags Bearer {token}")]);
    }
    std::fs::write(&path, "A=1\nB=2").unwrap();
    assert!(list(&mut team).await.ends_with("does not hold one token on one line"));
    assert!(!team.backend.has_been_called());
}
