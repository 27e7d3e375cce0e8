use super::site::{ENV, Site};

const URL: &str = "https://door.example.org/";

#[tokio::test(flavor = "multi_thread")]
async fn one_command_stores_what_the_stack_lacks() {
    let site = Site::new().await;
    site.deploy(URL).await;
    site.folder.write(".env", &ENV.replace("SLACK_BOT_TOKEN=bot-token\n", ""));
    let first = site.usher("secrets --stack door");
    assert_eq!(first.code, 1);
    insta::assert_snapshot!(first.out, @r#"
    USHER_CLICK_KEYS      generated
    SLACK_SIGNING_SECRET  stored from the environment or .env
    SLACK_BOT_TOKEN       missing: put in .env the Bot User OAuth Token, under OAuth & Permissions in the Slack app
    OPS_TOKEN             stored from the environment or .env
    "#);
    assert!(!ENV.contains(&site.stored("USHER_CLICK_KEYS").await));

    site.folder.write(".env", &ENV.replace("ops-token", "a-laptops-token"));
    assert_eq!(site.usher("secrets --stack door").code, 0);
    assert_eq!(
        [site.stored("SLACK_BOT_TOKEN").await, site.stored("OPS_TOKEN").await],
        ["bot-token", "ops-token"]
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_named_secret_is_replaced_and_click_keys_rotate_without_a_gap() {
    let site = Site::new().await;
    site.deploy(URL).await;
    site.usher("secrets --stack door");
    assert!(site.usher("secrets --stack door OPS_TOKEN").out.contains("unchanged"));
    assert_eq!(site.piping("\u{feff}fresh-value\r\n", "secrets --stack door OPS_TOKEN --stdin").code, 0);
    assert_eq!(site.stored("OPS_TOKEN").await, "fresh-value");

    let keys =
        async || site.stored("USHER_CLICK_KEYS").await.split(',').map(str::to_owned).collect::<Vec<_>>();
    for _ in 0..2 {
        let before = keys().await;
        site.usher("secrets --stack door USHER_CLICK_KEYS");
        let after = keys().await;
        assert_eq!((after.len(), &after[0], &after[2]), (3, &before[1], &before[0]));
        assert!(!before.contains(&after[1]));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn mistakes_store_nothing_and_quote_nothing() {
    let site = Site::new().await;
    site.deploy(URL).await;
    site.folder.write(".env", &ENV.replace("bot-token", "xoxp-of-a-person"));
    let long = "x".repeat(100_000);
    for (input, line, complaint) in [
        ("", "secrets --stack door", "it is not a bot token"),
        ("", "secrets --stack door OPS_TOKEN=ops-token", "never its value"),
        ("", "secrets --stack dor", "there is no Usher stack dor in eu-west-1"),
        ("", "secrets --stack ../door", "a stack's name is"),
        ("", "secrets --stack door --stdin", "exactly one secret"),
        ("", "secrets --stack door OPS_TOKEN --stdin", "it is empty"),
        ("first-line\nsecond-line", "secrets --stack door OPS_TOKEN --stdin", "a line break"),
        (&long, "secrets --stack door OPS_TOKEN --stdin", "over 4096 bytes"),
    ] {
        let ran = site.piping(input, line);
        assert!(ran.code == 2 && ran.err.contains(complaint), "{line}: {ran:#?}");
    }
    site.folder.write(".env", ENV);
    assert!(!site.usher("secrets --stack door").out.contains("already"));
}

#[tokio::test(flavor = "multi_thread")]
async fn the_stacks_parameters_follow_from_the_configuration() {
    let site = Site::new().await;
    site.change("path = \"/flags\"", "path = \"/flags\", headers = { X-Key = { secret = \"FLAGS_KEY\" } }");
    site.add("[clients.ci]\ntoken = \"CI_TOKEN\"\n[backends.vault]\nkind = \"lambda\"\nfunction = \"vault:live\"\n");
    assert!(site.usher("secrets --parameters").out.starts_with(r#"ModelSecret="" "#));
    site.change("[model]", "[model]\napi_key = \"OPENAI_API_KEY\"");
    insta::assert_snapshot!(site.usher("secrets --parameters").out, @r#"ModelSecret="OPENAI_API_KEY" ClientSecrets="CI_TOKEN" BackendSecrets="OPS_TOKEN,FLAGS_KEY" BackendFunctions="vault:live" BackendFunctionArns="" Bedrock="false" AlarmTrigger="""#);
}
