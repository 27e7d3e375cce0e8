use serde_json::{Value, json};

use super::model::{Lab, each};

fn case(id: &str, ground_truth: Value) -> Value {
    let parameters = json!({"type": "dict", "required": ["pier"], "properties": {
        "pier": {"type": "string"},
        "größe": {"type": "float", "default": null},
        "deck": {"type": "string", "enum": ["upper", "lower"], "default": "either"},
        "pets": {"type": "boolean", "default": false},
        "seats": {"type": "integer", "default": "none"},
        "meals": {"type": "array", "items": {"type": "string"}, "enum": ["soup", "pie"]},
        "spot": {"type": "tuple", "items": {"type": "float"}},
        "note": {"type": "any"},
        "car": {"type": "dict", "properties": {"make": {"type": "string"}, "tall": {"type": "boolean"}}},
    }});
    let functions = json!([
        {"name": "ferry.book", "description": "Book a crossing.", "parameters": parameters},
        {"name": "ferry_book", "description": "", "parameters": {"type": "dict", "properties": {}}},
        {"name": "help", "description": "Call the harbour master."},
    ]);
    let question = json!([[{"role": "user", "content": "get my Volvo on a boat from the north pier"}]]);
    json!({"id": id, "question": question, "function": functions, "ground_truth": ground_truth})
}

#[test]
fn a_case_brings_its_own_functions_and_is_scored_by_its_ground_truth() {
    let lab = Lab::new();
    let allowed = json!({"pier": ["North-Pier"], "deck": ["", "upper"], "car": [{"make": ["Volvo"], "tall": ["", false]}]});
    let truth = json!([{"ferry.book": allowed}]);
    lab.binds("ferry_book", json!({"pier": "north pier", "car": {"make": "VOLVO"}}));
    lab.binds("ferry_book", json!({"pier": "north pier"}));
    lab.binds("ferry_book", json!({"pier": "north pier", "car": {"make": "Volvo"}, "pets": true}));
    lab.binds("x1_help", json!({}));
    lab.declines();
    let cases = [
        case("live_0", truth.clone()),
        case("live_1", truth.clone()),
        case("live_2", truth),
        case("live_3", json!([{"help": {}}])),
        case("idle_0", json!([])),
    ];
    let ran = lab.eval(&cases, &[]);
    assert_eq!(
        each(&ran, "/score"),
        ["right_action", "wrong_action", "wrong_action", "right_action", "right_restraint"],
        "{ran:#?}"
    );
    assert_eq!(each(&ran, "/kind"), ["live", "live", "live", "live", "idle"]);
    assert!(!lab.asked()[0].to_string().contains("deploy_start"));
}
