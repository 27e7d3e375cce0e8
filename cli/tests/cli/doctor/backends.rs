//! A backend's certificates and credentials, from `.env` to `check`, `doctor` and `secrets`.

use axum::Router;
use axum::http::{HeaderMap, StatusCode};
use serde_json::Value;
use usher_tests::fake::tls::{Authority, Clients};

use super::site::{ENV, Site};
use crate::folder::Folder;

/// A folder whose one backend has these keys.
fn project(url: &str, keys: &str, env: &str) -> Folder {
    let folder = Folder::new();
    let file = format!(
        "[backends.cluster]\nkind = 'http'\nurl = '{url}'\n{keys}\n\
         [roles.all]\nmembers = ['local:*']\nallow = ['*:read']\n\
         [commands.pods]\ndescription = 'List pods.'\neffect = 'read'\ncall = {{ backend = 'cluster', method = 'GET', path = '/pods' }}"
    );
    folder.write("usher.toml", &file);
    folder.write(".env", &format!("{ENV}{env}"));
    folder
}

fn cluster() -> Router {
    Router::new().fallback(async |headers: HeaderMap| match headers.get("authorization") {
        Some(given) if given == "Bearer right-token" => StatusCode::OK,
        Some(_) => StatusCode::UNAUTHORIZED,
        None => StatusCode::FORBIDDEN,
    })
}

#[tokio::test(flavor = "multi_thread")]
async fn doctor_tells_a_wrong_ca_a_wrong_credential_and_a_closed_port_apart() {
    let (ours, theirs) = (Authority::named("cluster"), Authority::named("cluster"));
    let (open, strict) =
        (ours.serve(cluster(), Clients::Any).await, ours.serve(cluster(), Clients::Certified).await);
    let closed =
        format!("https://{}", std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap());
    let cases = [
        (&open, &ours, "right"),
        (&open, &theirs, "right"),
        (&open, &ours, "wrong"),
        (&closed, &ours, "right"),
        (&strict, &ours, "right"),
    ];
    let findings = cases.map(|(url, authority, token)| {
        let folder = project(
            url,
            "tls.ca = 'CA'\nbearer = 'TOKEN'",
            &format!("TOKEN={token}-token\nCA='{}'", authority.pem()),
        );
        let report: Value = serde_json::from_str(&folder.usher(&["doctor", "--json"]).out).unwrap();
        let check = report["checks"]
            .as_array()
            .unwrap()
            .iter()
            .find(|check| check["check"] == "backend cluster")
            .unwrap();
        ["status", "detail", "fix"]
            .map(|key| check[key].as_str().unwrap_or("-"))
            .join(" | ")
            .replace(url, "<url>")
    });
    insta::assert_snapshot!(findings.join("\n"), @r"
    ok | <url> answers, and does not refuse the credential | -
    failed | <url> has a certificate that the CA in CA did not sign | set CA in .env to the certificate of the CA that did
    failed | <url> is reached, but the credential fails: HTTP 401 Unauthorized | set TOKEN in .env to the credential that it expects
    failed | <url> could not be reached: the connection was refused, so nothing listens on that port | start it, or correct its `url`
    failed | <url> wants a client certificate | name the secrets that hold one in `tls.cert` and `tls.key`
    ");
}

#[test]
fn check_names_a_bad_certificate_with_its_line_and_never_quotes_it() {
    let authority = Authority::named("ours");
    let (ca, (cert, key), (_, other_key)) = (authority.pem(), authority.client(), authority.client());
    let cut = ca.lines().filter(|line| Some(*line) != ca.lines().nth(2)).collect::<Vec<_>>().join("\n");
    for (ca, key, said) in [
        (&ca, &key, ""),
        (&cut, &key, "usher.toml:4: the secret CA cannot be used: it holds a damaged certificate"),
        (&"ca.crt".to_owned(), &key, "usher.toml:4: the secret CA cannot be used: it holds no certificate"),
        (
            &ca,
            &other_key,
            "usher.toml:6: the secret KEY cannot be used: it is not the key of the client certificate",
        ),
    ] {
        let env = format!("CA=\"{ca}\"\nCERT=\"{}\"\nKEY='{key}'\n", cert.replace('\n', "\\n"))
            .replace('\n', "\r\n");
        let ran = project("https://127.0.0.1", "tls.ca = 'CA'\ntls.cert = 'CERT'\ntls.key = 'KEY'", &env)
            .usher(&["check"]);
        assert!(ran.err.contains(said) && (ran.code == 0) == said.is_empty(), "{ran:?}");
        assert!(!ran.err.contains(key.lines().nth(1).unwrap()));
    }
}

#[cfg(unix)]
#[tokio::test(flavor = "multi_thread")]
async fn a_token_file_is_never_the_env_file_or_in_the_data_folder() {
    let url = usher_tests::fake::serve(|_| cluster()).await;
    let folder = project(&url, "auth = { kind = 'token-file', path = 'token' }", "");
    let at = |name| folder.0.path().join(name);
    std::fs::create_dir(at("data")).unwrap();
    folder.write("data/url", "right-token");
    let run = || folder.usher(&["--data", "data", "run", "pods"]).out;
    let links: [fn(_, _) -> _; 2] = [std::os::unix::fs::symlink, std::fs::hard_link];
    for (link, target) in [(links[0], ".env"), (links[1], ".env"), (links[0], "data/url")] {
        link(at(target), at("token")).unwrap();
        assert!(run().contains("is `.env` or lies in the data folder"), "{target}");
        std::fs::remove_file(at("token")).unwrap();
    }
    folder.write("token", "right-token\n");
    assert_eq!(run(), "Done.\n");
    assert_eq!(
        project(&url, "auth = { kind = 'token-file', path = './.env' }", "").usher(&["check"]).code,
        2
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_pem_is_stored_whole_even_past_the_size_of_a_standard_parameter() {
    let site = Site::new().await;
    site.add("[backends.cluster]\nkind = 'http'\nurl = 'https://127.0.0.1'\ntls.ca = 'CLUSTER_CA'");
    site.deploy("https://door.example.org/").await;
    assert!(site.usher("secrets --parameters").out.contains("OPS_TOKEN,CLUSTER_CA"));
    let bundle = |count| (0..count).map(|_| Authority::named("ours").pem()).collect::<String>();
    let store = |pem: &str| site.piping(pem, "secrets --stack door CLUSTER_CA --stdin");
    for pem in [bundle(10), bundle(1)] {
        assert_eq!(store(&pem).code, 0);
        assert_eq!(site.stored("CLUSTER_CA").await, pem.trim());
    }
    assert!(store(&bundle(30)).err.contains("over 8192 bytes"));
    assert!(store("not a pem").err.contains("it holds no certificate"));
}
