//! The peer in `benches/bolt`: a bot in Bolt for JavaScript, as two functions with a queue between them.

use std::path::{Path, PathBuf};

use tokio::process::Command;

use crate::functions::function;
use crate::project::Project;

pub struct Bolt {
    /// Its own path, past any version manager.
    node: PathBuf,
    bundles: PathBuf,
}

impl Bolt {
    pub fn bundle() -> Self {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/bolt");
        let run = |program: &str, arguments: &[&str]| {
            let output = std::process::Command::new(program).args(arguments).current_dir(&folder).output();
            let output = output.unwrap_or_else(|error| panic!("{program} is needed: {error}"));
            assert!(output.status.success(), "{program}: {}", String::from_utf8_lossy(&output.stderr));
            String::from_utf8(output.stdout).unwrap()
        };
        if !folder.join("node_modules").exists() {
            run("npm", &["ci"]);
        }
        run("npm", &["run", "build"]);
        let node = run("node", &["-p", "process.execPath"]).trim().into();
        Self { node, bundles: folder.join("node_modules/.cache") }
    }

    /// `name` is `ingest` or `worker`.
    pub fn function(&self, name: &str, project: &Project, url: &str, keys: &Path) -> Command {
        let mut command = function(project, &self.node, url, keys);
        command.arg(self.bundles.join(name).with_extension("cjs"));
        command.env("MODEL_URL", format!("{url}/v1")).env("BACKEND_URL", format!("{url}/ops"));
        command
    }
}
