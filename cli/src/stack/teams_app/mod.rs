//! The Teams app's package: a manifest and two icons, zipped.

use std::io::{Cursor, Write};

use anyhow::Result;
use serde_json::{Value, json};
use url::Url;
use usher_core::config::TeamsConfig;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

pub const FILE_NAME: &str = "usher-teams.zip";
const MANIFEST_VERSION: &str = "1.25";
const ICONS: [(&str, &[u8]); 2] =
    [("color.png", include_bytes!("color.png")), ("outline.png", include_bytes!("outline.png"))];

/// Teams wants a page about the app, one about privacy and one with terms. `site` serves for all three.
fn manifest(table: &TeamsConfig, site: &Url) -> Value {
    let app = table.app.as_str();
    let help = json!({"title": "help", "description": "List the commands that you may run"});
    let scopes = ["personal", "team", "groupChat"];
    json!({
        "$schema": format!("https://developer.microsoft.com/json-schemas/teams/v{MANIFEST_VERSION}/MicrosoftTeams.schema.json"),
        "manifestVersion": MANIFEST_VERSION,
        "version": "1.0.0",
        "id": app,
        "developer": {"name": "Usher", "websiteUrl": site, "privacyUrl": site, "termsOfUseUrl": site},
        "name": {"short": "Usher"},
        "description": {
            "short": "Runs your team's operations from chat",
            "full": "Mention Usher with a sentence or a command. Reads run at once, and writes wait for your click.",
        },
        "icons": {"color": ICONS[0].0, "outline": ICONS[1].0},
        "accentColor": "#0f766e",
        "bots": [{"botId": app, "scopes": scopes, "commandLists": [{"scopes": scopes, "commands": [help]}]}],
        "supportsChannelFeatures": "tier1",
        // With these two, the door hears a reply in a thread that does not mention it.
        "webApplicationInfo": {"id": app, "resource": site},
        "authorization": {"permissions": {"resourceSpecific": [
            {"name": "ChannelMessage.Read.Group", "type": "Application"},
        ]}},
    })
}

pub fn package(table: &TeamsConfig, site: &Url) -> Result<Vec<u8>> {
    let manifest = format!("{:#}\n", manifest(table, site));
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in [("manifest.json", manifest.as_bytes())].into_iter().chain(ICONS) {
        zip.start_file(name, SimpleFileOptions::default())?;
        zip.write_all(content)?;
    }
    Ok(zip.finish()?.into_inner())
}
