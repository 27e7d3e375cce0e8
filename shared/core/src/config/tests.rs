use super::*;

const BASE: &str = r#"[backends.api]
kind = "http"
url = "https://api.example.org"
[roles.ops]
members = ["slack:U1"]
allow = ["*:write"]
[commands."job start"]
description = "Start a job."
effect = "write"
destructive = { env = "live" }
risk = "Starts {{ job }}."
call = { backend = "api", method = "POST", path = "/jobs/{job}" }
params.job = { type = "string", positional = true }
params.env = { type = "string", enum = ["test", "live"], aliases = { prod = "live" } }
"#;

fn read_named(name: &str, more: &str) -> String {
    format!(
        "[commands.\"{name}\"]\ndescription = \"Reads.\"\neffect = \"read\"\ncall = {{ backend = \"api\", method = \"GET\", path = \"/\" }}\n{more}"
    )
}

#[track_caller]
fn assert_rejected(source: &str, line: usize, expected: &str) {
    let Err(problems) = Config::check(source) else { panic!("accepted:\n{source}") };
    let is_it = |problem: &Diagnostic| problem.line == line && problem.to_string().contains(expected);
    assert!(problems.iter().any(is_it), "expected line {line}, {expected:?}; got {problems:#?}");
}

#[test]
fn a_wrong_value_is_reported_at_its_line_with_its_fix() {
    assert!(Config::check(BASE).is_ok());
    for (from, to, line, expected) in [
        ("destructive = { env = \"live\" }", "", 7, "whether it is `destructive`"),
        ("risk = \"Starts {{ job }}.\"", "", 7, "declares no `risk`"),
        ("effect = \"write\"", "effect = \"read\"", 10, "`destructive` does not apply"),
        ("effect = \"write\"", "effect = \"write\"\naction = \"job:exec\"", 11, "whose class is exec"),
        ("effect = \"write\"", "effect = \"write\"\naction = \"job:read\"", 10, "would let readers run it"),
        ("effect = \"write\"", "effect = \"write\"\nlookup = true", 10, "only for a plain read"),
        ("risk =", "rsik =", 11, "did you mean `risk`?"),
        ("positional", "positonal", 13, "did you mean `positional`?"),
        ("type = \"string\", pos", "type = \"text\", pos", 13, "not a valid JSON Schema"),
        (
            "type = \"string\", pos",
            "type = \"array\", items = { tpye = \"string\" }, pos",
            13,
            "unknown key `tpye`",
        ),
        ("type = \"string\", pos", "type = \"int\", pos", 13, "write `type = \"integer\"`"),
        ("type = \"string\", pos", "items = { type = [\"strnig\"] }, pos", 13, "did you mean `string`?"),
        ("{job}\"", "{{ job }}\"", 12, "write `{job}`, in single braces"),
        ("{job}\"", "{ job }\"", 12, "write `{job}`"),
        ("{{ job }}", "{{ job | uper }}", 11, "there is no filter `uper` (did you mean `upper`?)"),
        ("{{ job }}", "{{ job is defnied }}", 11, "there is no test `defnied` (did you mean `defined`?)"),
        ("path =", "query = { a = \"{{ job.lower() }}\" }, path =", 12, "`value | lower`"),
        ("positional = true", "format = \"duration\", default = \"soon\"", 13, "is not a duration such as"),
        ("positional = true", "required = false", 12, "which is optional"),
        ("{job}\"", "{jobs}\"", 12, "did you mean `job`?"),
        ("backend = \"api\"", "backend = \"apo\"", 12, "did you mean `api`?"),
        ("{{ job }}", "{{ jbo }}", 11, "names `jbo`"),
        ("{{ job }}", "{{ job", 11, "cannot be read"),
        ("path =", "body = { a = \"{{ requester.name }}\" }, path =", 12, "names `requester.name`"),
        ("path =", "body = { a = \"{{ run.id }}\" }, path =", 12, "names `run.id`"),
        ("env = \"live\"", "env = \"prod\"", 10, "it is spelt \"live\""),
        ("env = \"live\"", "evn = \"live\"", 10, "did you mean `env`?"),
        ("prod = \"live\"", "prod = \"life\"", 14, "leads nowhere"),
        ("aliases", "default = \"dev\", aliases", 14, "default is not valid"),
        ("*:write", "jbo:write", 6, "did you mean `job:write`?"),
        ("\"*:write\"", "{ action = \"job:write\", when = { env = \"tset\" } }", 6, "can never be"),
        ("slack:U1", "U1", 5, "names nobody"),
        ("slack:U1", "slack:@ana", 5, "names nobody"),
        ("slack:U1", "client:ci", 5, "there is no client"),
        ("kind = \"http\"", "kind = \"http\"\nbearer = \"abc.def-ghi\"", 3, "name of a secret"),
        ("kind = \"http\"", "kind = “http”", 2, "straight quotes"),
    ] {
        assert!(BASE.contains(from));
        assert_rejected(&BASE.replacen(from, to, 1), line, expected);
    }
}

#[test]
fn a_wrong_addition_is_reported_at_its_line() {
    for (added, line, expected) in [
        ("approval = { by = [\"opps\"] }".to_owned(), 15, "did you mean `ops`?"),
        ("approval = { by = [] }".to_owned(), 15, "nobody could give this approval"),
        ("approval = { by = [\"ops\"] }".to_owned(), 15, "no approver is a second person"),
        ("async = { timeout = \"1m\", client = \"ci\" }".to_owned(), 15, "there is no client"),
        ("[door]\ndeadline = \"soon\"".to_owned(), 16, "not a duration"),
        ("[door]\ndefault_agent = \"general\"".to_owned(), 16, "no read agent"),
        (read_named("job_start", ""), 15, "both are the model tool `job_start`"),
        (read_named("Job Start", ""), 15, "the other is at line 7"),
        (read_named("job start", ""), 15, "is defined twice: here and at line 7"),
        ("include = [\"a.toml\"]".to_owned(), 15, "put `include` at the top"),
        ("[door]\ntimezone = \"Oslo\"".to_owned(), 16, "`Oslo` is not a time zone"),
        (read_named("job", "params.id = { type = \"string\", positional = true }"), 7, "followed by a value"),
        (read_named("runs list", ""), 15, "reserved"),
        (read_named("ask", ""), 15, "reserved"),
        (read_named("lookup job", ""), 15, "reserved"),
        (read_named(&"x".repeat(65), ""), 15, "too long"),
        (read_named(&"x".repeat(60), "lookup = true"), 19, "too long"),
        (read_named("job show", "lookup = true\nsensitive = true"), 19, "only for a plain read"),
        (read_named("job show", "approval = { by = [\"ops\"] }"), 19, "`approval` does not apply"),
    ] {
        assert_rejected(&format!("{BASE}{added}"), line, expected);
    }
}

fn warnings(source: &str) -> Vec<String> {
    let (_, warnings) = Config::check(source).unwrap_or_else(|problems| panic!("{problems:#?}"));
    warnings.iter().map(Diagnostic::to_string).collect()
}

#[test]
fn a_guard_on_free_text_is_advised_to_have_an_enum() {
    assert_eq!(warnings(BASE), [""; 0]);
    let [advice] = warnings(&BASE.replace("enum = [\"test\", \"live\"], ", "")).try_into().unwrap();
    assert!(
        advice.starts_with("line 14: `env` is guarded") && advice.contains("enum = [\"live\""),
        "{advice}"
    );
}

#[test]
fn a_secret_over_plain_http_to_another_machine_is_warned_of() {
    let model = "[model]\nprovider = \"openai\"\nname = \"m\"\nbase_url = \"URL\"\n";
    let backend = "[backends.other]\nkind = \"http\"\nurl = \"URL\"\n";
    let agent = "[agents.a]\nkind = \"http\"\ndescription = \"A.\"\neffect = \"read\"\nurl = \"URL\"\n";
    let in_call =
        read_named("job show", "").replace("\"api\",", "\"other\", headers.Key = { secret = \"K\" },");
    let count = |tables: &str, url: &str| warnings(&format!("{BASE}{}", tables.replace("URL", url))).len();
    for tables in [
        format!("{model}api_key = \"K\""),
        format!("{backend}bearer = \"K\""),
        format!("{backend}{in_call}"),
        format!("{backend}auth = {{ kind = \"basic\", user = \"u\", password = \"K\" }}"),
        backend.replace("URL", "https://api.example.org")
            + "auth = { kind = \"oauth2\", token_url = \"URL\", client_id = \"u\", client_secret = \"K\" }",
        format!("{agent}signing_secret = \"K\""),
        "[slack]\nteam = \"T1\"\napi_url = \"URL\"".to_owned(),
    ] {
        for url in ["http://api.example.org", "http://10.0.0.7:8080", "http://localhost.example.org"] {
            assert_eq!(count(&tables, url), 1, "{url} in {tables}");
        }
        for url in ["https://api.example.org", "http://localhost:1", "http://127.0.0.2", "http://[::1]"] {
            assert_eq!(count(&tables, url), 0, "{url} in {tables}");
        }
    }
    assert_eq!(count(&format!("{model}{backend}"), "http://api.example.org"), 0);
}

#[test]
fn thousands_of_slips_are_each_reported_at_their_line() {
    let one = |at: usize| {
        let role = format!("[roles.r{at}]\nmembers = []\nallow = [\"group{at}:raed\"]\n");
        read_named(&format!("group{at} show"), &role)
    };
    let problems =
        Config::check(&(BASE.to_owned() + &(0..2_000).map(one).collect::<String>())).err().unwrap();
    assert!(problems.iter().map(|problem| problem.line).eq((0..2_000).map(|at| 21 + 7 * at)));
    assert_eq!(problems[0].fix, "did you mean `group0:read`?");
}
