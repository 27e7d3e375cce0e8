//! Reads the cluster of one context from a kubeconfig. It contacts nothing, and runs no sign-in program.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, anyhow, bail};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;
use url::Url;

use crate::project::read_text;

pub struct Cluster {
    pub context: String,
    pub url: Url,
    pub namespace: Option<String>,
    /// PEM in base64, as are a client's certificate and key.
    pub ca: Option<String>,
    pub sign_in: SignIn,
    /// Settings of the cluster that a backend has no key for.
    pub ignored: Vec<&'static str>,
}

pub enum SignIn {
    Token(String),
    TokenFile(PathBuf),
    Certificate {
        cert: String,
        key: String,
    },
    Eks {
        cluster: String,
        region: Option<String>,
    },
    /// A program or a provider that only kubectl can use, or nothing at all.
    Other,
}

struct File {
    path: PathBuf,
    content: Value,
}

/// A cluster, a user or a context, with the file that its paths are relative to.
struct Entry<'a> {
    fields: &'a Value,
    file: &'a Path,
}

impl Cluster {
    /// Looks where kubectl looks. Nothing if no file was asked for and there is no current context.
    pub fn find(path: Option<&Path>, context: Option<&str>) -> Result<Option<Self>> {
        let mut files = Vec::new();
        for candidate in path.map_or_else(usual_paths, |path| vec![path.into()]) {
            match read_text(&candidate)? {
                Some(text) => files.push(File::parse(candidate, &text)?),
                None if path.is_some() => bail!("there is no {}", candidate.display()),
                None => {}
            }
        }
        let current = || files.iter().find_map(|file| text(&file.content["current-context"]));
        match context.or_else(current) {
            Some(context) => Self::of_context(&files, context).map(Some),
            None if path.is_some() => bail!("the kubeconfig has no current context; name one with --context"),
            None => Ok(None),
        }
    }

    fn of_context(files: &[File], name: &str) -> Result<Self> {
        let context = Entry::named(files, "context", name)?;
        let cluster = Entry::named(files, "cluster", context.text("cluster").unwrap_or_default())?;
        let user = context.text("user").map(|user| Entry::named(files, "user", user)).transpose()?;
        let url = cluster.text("server").and_then(|server| Url::parse(server).ok());
        let url = url.filter(|url| ["http", "https"].contains(&url.scheme()));
        let is_set = |key: &&str| cluster.fields[key] == true || cluster.text(key).is_some();
        Ok(Self {
            context: name.into(),
            url: url.with_context(|| format!("the cluster of the context `{name}` has no valid `server`"))?,
            namespace: context.text("namespace").map(str::to_owned),
            ca: cluster.pem("certificate-authority")?,
            sign_in: user.map_or(Ok(SignIn::Other), |user| user.sign_in())?,
            ignored: ["insecure-skip-tls-verify", "tls-server-name", "proxy-url"]
                .into_iter()
                .filter(is_set)
                .collect(),
        })
    }
}

fn usual_paths() -> Vec<PathBuf> {
    match std::env::var_os("KUBECONFIG").filter(|paths| !paths.is_empty()) {
        Some(paths) => std::env::split_paths(&paths).collect(),
        None => std::env::home_dir().map(|home| home.join(".kube/config")).into_iter().collect(),
    }
}

fn text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

impl File {
    /// The parser's own message could quote a credential, so only the line is named.
    fn parse(path: PathBuf, text: &str) -> Result<Self> {
        let content = serde_saphyr::from_str(text).map_err(|error| {
            let line = error.location().map(|at| format!(":{}", at.line())).unwrap_or_default();
            anyhow!("{}{line}: this is not YAML, as a kubeconfig is", path.display())
        })?;
        Ok(Self { path, content })
    }
}

impl<'a> Entry<'a> {
    /// Of several files, the first that has the name counts.
    fn named(files: &'a [File], kind: &str, name: &str) -> Result<Self> {
        let in_file = |file: &'a File| {
            let found =
                file.content[format!("{kind}s")].as_array()?.iter().find(|entry| entry["name"] == name)?;
            Some(Self { fields: &found[kind], file: &file.path })
        };
        files.iter().find_map(in_file).with_context(|| format!("the kubeconfig has no {kind} `{name}`"))
    }

    fn text(&self, key: &str) -> Option<&'a str> {
        text(&self.fields[key])
    }

    fn path(&self, key: &str) -> Option<PathBuf> {
        Some(self.file.with_file_name("").join(self.text(key)?))
    }

    fn pem(&self, key: &str) -> Result<Option<String>> {
        if let Some(data) = self.text(&format!("{key}-data")) {
            return Ok(Some(data.split_whitespace().collect()));
        }
        let read = |path: PathBuf| {
            std::fs::read(&path)
                .with_context(|| format!("cannot read the kubeconfig's {key}, {}", path.display()))
        };
        Ok(self.path(key).map(read).transpose()?.map(|pem| STANDARD.encode(pem)))
    }

    fn sign_in(&self) -> Result<SignIn> {
        // The credential behind an impersonation has more rights than its context.
        if ["as", "as-groups", "as-uid"].iter().any(|key| !self.fields[key].is_null()) {
            return Ok(SignIn::Other);
        }
        if let Some(token) = self.text("token") {
            return Ok(SignIn::Token(token.into()));
        }
        if let Some(path) = self.path("tokenFile") {
            return Ok(SignIn::TokenFile(std::path::absolute(path)?));
        }
        if let (Some(cert), Some(key)) = (self.pem("client-certificate")?, self.pem("client-key")?) {
            return Ok(SignIn::Certificate { cert, key });
        }
        Ok(eks(&self.fields["exec"]).unwrap_or(SignIn::Other))
    }
}

/// What `aws eks get-token` or `aws-iam-authenticator token` is asked for.
fn eks(program: &Value) -> Option<SignIn> {
    let given = program["args"].as_array()?.iter().filter_map(Value::as_str);
    let arguments: Vec<_> = given.flat_map(|argument| argument.splitn(2, '=')).collect();
    let after = |flags: &[&str]| {
        arguments.windows(2).find(|pair| flags.contains(&pair[0])).map(|pair| pair[1].into())
    };
    let is_eks =
        arguments.contains(&"eks") || program["command"].as_str()?.ends_with("aws-iam-authenticator");
    let cluster = after(&["--cluster-name", "--cluster-id", "-i"]).filter(|_| is_eks)?;
    Some(SignIn::Eks { cluster, region: after(&["--region"]) })
}
