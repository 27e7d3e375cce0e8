//! Setting up Teams: the app's package, and the doctor.

use std::io::Read;

use serde_json::{Value, json};
use usher_tests::fake::teams::{APP, CLIENT_SECRET, FakeTeams, id_of};

use super::checks::troubles;
use super::site::{ENV, Site};

#[tokio::test(flavor = "multi_thread")]
async fn init_writes_the_package_once() {
    let site = Site::new().await;
    let line = "init --teams-package https://door.example.org/teams/";
    assert!(site.usher(line).err.contains("has no [teams] table"));
    site.add(&FakeTeams::table("http://127.0.0.1:1"));
    assert!(site.usher("init --teams-package door.example.org").err.contains("needs an https:// address"));
    assert!(site.usher(line).out.contains("messaging endpoint to https://door.example.org/teams\n"));

    let file = std::fs::File::open(site.folder.0.path().join("usher-teams.zip")).unwrap();
    let mut package = zip::ZipArchive::new(file).unwrap();
    let manifest: Value = serde_json::from_reader(package.by_name("manifest.json").unwrap()).unwrap();
    assert_eq!(manifest["bots"][0]["botId"], APP);
    for (icon, pixels) in [("color", 192u32), ("outline", 32)] {
        let mut head = [0; 24];
        package.by_name(manifest["icons"][icon].as_str().unwrap()).unwrap().read_exact(&mut head).unwrap();
        assert_eq!(head[16..], pixels.to_be_bytes().repeat(2));
    }
    assert!(site.usher(line).err.contains("was left as it is"));
}

#[tokio::test(flavor = "multi_thread")]
async fn the_doctor_tries_the_keys_the_secret_and_the_directory() {
    let (site, teams) = (Site::new().await, FakeTeams::start(Default::default(), Default::default()).await);
    site.change("[slack]\nteam = \"T0HOME\"\napi_url", &format!("{}#", FakeTeams::table(&teams.url)));
    site.change("slack:*", &format!("teams-group:{}", id_of("ops")));
    for (secret, failures, expected) in [
        (CLIENT_SECRET, vec![], ""),
        (CLIENT_SECRET, vec![("keys", 500)], "failed | Teams keys"),
        (CLIENT_SECRET, vec![("groups", 403)], "GroupMember.Read.All"),
        ("an-expired-secret", vec![], "(invalid_client, AADSTS7000215)"),
        (APP, vec![], "it is an ID, and not the Value"),
    ] {
        site.folder.write(".env", &format!("{ENV}TEAMS_CLIENT_SECRET={secret}\n"));
        site.model.calls("flag_list", json!({}));
        teams.tenant().failures = failures;
        let said = troubles(&site, "doctor");
        assert!(said.contains(expected) && said.is_empty() == expected.is_empty(), "{said}");
    }
}
