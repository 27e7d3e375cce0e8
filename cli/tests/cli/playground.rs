//! The playground's server, asked as its page asks it. `.ci/playground` tests the page in a browser.

use std::time::Duration;

use reqwest::{Client, Method, RequestBuilder};
use serde_json::{Value, json};
use url::Url;

use crate::demo::Running;
use crate::folder::Folder;

const ME: &str = "local:ana";
const LEAD: &str = "slack:U0LEAD";
const ON_CALL: &str = "slack:member-of-S0ONCALL";
const HOME: &str = "local:general";
const CONFIG: &str = ".usher/demo/demo.toml";

struct Page {
    link: Url,
    client: Client,
    _door: Running,
    folder: Folder,
}

impl Page {
    fn of_demo() -> Self {
        let folder = Folder::new();
        let mut door = Running::start(&mut folder.command(&["demo", "--no-model", "--json"]));
        let started: Value = serde_json::from_str(&door.line_with("playground")).unwrap();
        let link = started["playground"].as_str().unwrap().parse().unwrap();
        Self { link, client: Client::new(), _door: door, folder }
    }

    fn token(&self) -> &str {
        self.link.query().unwrap().trim_start_matches("token=")
    }

    fn bare(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, self.link.join(path).unwrap())
    }

    async fn post(&self, path: &str, body: Value) -> (u16, Value) {
        let request = self.bare(Method::POST, &format!("/playground/{path}")).bearer_auth(self.token());
        let response = request.json(&body).send().await.unwrap();
        (response.status().as_u16(), response.json().await.unwrap())
    }

    async fn get(&self, path: &str) -> Value {
        let request = self.bare(Method::GET, &format!("/playground/{path}")).bearer_auth(self.token());
        request.send().await.unwrap().json().await.unwrap()
    }

    /// The answer at `path`, once it holds `text`.
    async fn once(&self, path: &str, text: &str) -> Value {
        for _ in 0..1_000 {
            let answer = self.get(path).await;
            if answer.to_string().contains(text) {
                return answer;
            }
            tokio::time::sleep(Duration::from_millis(30)).await;
        }
        panic!("`{text}` never came: {}", self.get(path).await);
    }

    /// The newest message that holds `text`, once this person can see one.
    async fn sees(&self, person: &str, text: &str) -> Value {
        let news = self.once(&format!("messages?person={person}"), text).await;
        news["posts"]
            .as_array()
            .unwrap()
            .iter()
            .rfind(|post| post.to_string().contains(text))
            .unwrap()
            .clone()
    }

    async fn say(&self, person: &str, channel: &str, text: &str) -> Value {
        let saying = json!({"person": person, "channel": channel, "text": text, "addressed": true});
        self.post("messages", saying).await.1["thread"].clone()
    }

    async fn run(&self, person: &str, offer: &Value) -> u16 {
        self.post("presses", json!({"person": person, "message": offer["id"], "button": {"offer": "run"}}))
            .await
            .0
    }

    async fn trace(&self, post: &Value) -> Value {
        self.get(&format!("requests/{}", post["request"].as_str().unwrap())).await
    }
}

#[test]
fn dev_prints_its_plain_address_and_then_the_link() {
    let folder = Folder::new();
    folder.usher(&["init"]);
    let mut dev = Running::start(&mut folder.command(&["dev", "--port", "0"]));
    let first = dev.line_with("");
    let address = first.strip_prefix("Usher is listening on ").unwrap();
    assert!(dev.line_with("playground").contains(&format!("{address}?token=")));
}

#[tokio::test]
async fn names_are_completed_only_for_someone_who_may_list_them() {
    let page = Page::of_demo();
    let names = async |person, line| {
        page.post("values", json!({"person": person, "channel": HOME, "line": line, "param": "service"}))
            .await
            .1
    };
    assert_eq!(names(ME, "deploy start --env staging ").await[2], "checkout");
    assert_eq!(names("guest:stranger", "deploy start ").await, json!([]));
    assert_eq!(names(ME, "flag list ").await, json!([]));
}

#[tokio::test]
async fn nothing_answers_without_the_launch_token() {
    let page = Page::of_demo();
    let wrong = "0".repeat(page.token().len());
    let reads = ["/", "/?token=", &format!("/?token={wrong}"), &format!("/playground/page/{wrong}/app.js")]
        .map(str::to_owned)
        .into_iter()
        .chain(
            ["setup", "messages?person=local:ana", "requests", "requests/1"]
                .map(|path| format!("/playground/{path}")),
        );
    let writes = ["messages", "presses"].map(|path| (Method::POST, format!("/playground/{path}")));
    for (method, path) in reads.map(|path| (Method::GET, path)).chain(writes) {
        for request in [page.bare(method.clone(), &path), page.bare(method, &path).bearer_auth(&wrong)] {
            let response = request.send().await.unwrap();
            assert_eq!(response.status(), 401, "{path}");
            assert!(!response.text().await.unwrap().contains(page.token()));
        }
    }
    assert_eq!(page.bare(Method::GET, "/health").send().await.unwrap().status(), 200);

    let opened = page.client.get(page.link.clone()).send().await.unwrap();
    assert_eq!(opened.status(), 200);
    assert_eq!(opened.headers()["referrer-policy"], "no-referrer");
    assert!(opened.headers()["content-security-policy"].to_str().unwrap().starts_with("default-src 'none'"));
}

#[tokio::test]
async fn a_second_person_approves_and_a_rebuff_is_private() {
    let page = Page::of_demo();
    page.say(ME, HOME, "repo offboard acme/web").await;
    let offer = page.sees(LEAD, "Needs the approval").await;
    page.run(ME, &offer).await;
    page.sees(ME, "cannot approve your own").await;
    page.run(LEAD, &offer).await;

    assert_eq!(page.sees(LEAD, "acme/web is gone").await["id"], offer["id"]);
    assert!(!page.get(&format!("messages?person={LEAD}")).await.to_string().contains("your own"));
    assert_eq!(page.run(LEAD, &offer).await, 409);
    let trace = page.trace(&offer).await;
    assert_eq!((&trace["approver"], &trace["rebuffed"]), (&json!(LEAD), &json!([ME])));
    let listed = page.get("requests").await["stories"].take();
    assert_eq!(
        (&listed[0], &listed[1]["person"], &listed[1]["outcome"]),
        (&trace, &json!(ME), &json!("denied"))
    );
}

#[tokio::test]
async fn a_group_holds_its_role_in_its_channel_alone() {
    let page = Page::of_demo();
    page.say(ON_CALL, HOME, "deploy rollback api --env production").await;
    let refusal = page.sees(ON_CALL, "\"reply\"").await;
    assert_eq!(page.trace(&refusal).await["outcome"], "denied");

    page.say(ON_CALL, "slack:C0PRODOPS", "deploy rollback api --env production").await;
    page.run(ON_CALL, &page.sees(ON_CALL, "Run this destructive").await).await;
    let result = page.sees(ON_CALL, "api went back").await;
    assert_eq!(page.trace(&result).await["role"], "oncall");
}

#[tokio::test]
async fn an_unmentioned_reply_is_let_pass_unless_it_is_a_line() {
    let page = Page::of_demo();
    let thread = page.say(ME, HOME, "service list").await;
    page.sees(ME, "gateway").await;
    for text in ["lunch, anyone?", "flag list"] {
        let reply =
            json!({"person": LEAD, "channel": HOME, "thread": thread, "text": text, "addressed": false});
        page.post("messages", reply).await;
    }
    assert_eq!(page.sees(ME, "dark-mode").await["place"]["thread"], thread);
    let chatter = page.sees(ME, r#""pending":false,"said":{"by":"slack:U0LEAD","text":"lunch"#).await;
    assert_eq!(page.trace(&chatter).await, Value::Null);
}

#[tokio::test]
async fn a_saved_file_reloads_and_a_broken_one_leaves_the_last_in_use() {
    let page = Page::of_demo();
    let renamed = page.folder.read(CONFIG).replace("\"flag list\"", "\"toggle list\"");
    page.folder.write(CONFIG, &format!("\u{feff}{}", renamed.replace('\n', "\r\n")));
    page.once("setup", "toggle list").await;

    page.folder.write(CONFIG, "[door]\nclick_tll = \"1m\"\n");
    let setup = page.once("setup", "click_tll").await;
    assert!(setup["notices"][0]["text"].as_str().unwrap().contains("demo.toml, line 2"), "{setup}");
    page.say(ME, HOME, "toggle list").await;
    page.sees(ME, "dark-mode").await;

    page.folder.write(CONFIG, &renamed);
    page.once("setup", r#""notices":[]"#).await;
}

#[tokio::test]
async fn an_included_file_reloads_when_it_is_added_changed_or_removed() {
    let page = Page::of_demo();
    let team = CONFIG.replace("demo.toml", "team-a.toml");
    let command = |name: &str| {
        let call = r#"call = { backend = "ops", method = "GET", path = "/flags" }"#;
        format!("[commands.\"{name}\"]\ndescription = \"Show {name}.\"\neffect = \"read\"\n{call}\n")
    };
    page.folder.write(CONFIG, &format!("include = [\"team-*.toml\"]\n{}", page.folder.read(CONFIG)));
    page.once("setup", "matches no file").await;
    for name in ["toggle list", "switch show"] {
        page.folder.write(&team, &command(name));
        page.once("setup", name).await;
    }
    page.folder.write(&team, &(command("switch show") + "replie = 1"));
    page.once("setup", "team-a.toml, line 5").await;
    std::fs::remove_file(page.folder.0.path().join(team)).unwrap();
    assert!(!page.once("setup", "matches no file").await.to_string().contains("switch show"));
}

#[tokio::test]
async fn bad_input_is_refused_by_its_cause_and_says_nothing() {
    let page = Page::of_demo();
    let cases = [
        ("person", json!("slack:U404"), 400, "this person"),
        ("channel", json!("slack:C404"), 400, "this channel"),
        ("thread", json!("404"), 400, "no such thread"),
        ("text", json!(7), 400, "expected a string"),
        ("text", json!("a".repeat(1 << 20)), 413, "over the limit"),
    ];
    for (field, value, status, cause) in cases {
        let mut saying = json!({"person": ME, "channel": HOME, "text": "help", "addressed": true});
        saying[field] = value;
        let (answered, problem) = page.post("messages", saying).await;
        assert!(answered == status && problem["detail"].as_str().unwrap().contains(cause), "{problem}");
    }
    assert_eq!(page.get("messages?person=local:ana&revision=soon").await["status"], 400);
    assert_eq!(page.get(&format!("requests/{}", "a".repeat(3_000))).await["status"], 400);
    assert_eq!(page.get("messages?person=local:ana").await["posts"], json!([]));
}
