//! `rules` and `scoreboard`.

use callconv_abi::RuleSet;
use rstest::rstest;

use crate::sandbox::{Runnable, Sandbox, assert_holds, sandbox, source};

#[rstest]
fn the_manuals_page_of_rules_is_the_generated_one(sandbox: Sandbox) {
    let page = std::fs::read_to_string(source("docs/rules.md")).unwrap();
    assert!(
        sandbox.run("rules --markdown").exits(0).stdout == page,
        "run: ci/callconv rules --markdown >docs/rules.md"
    );
}

#[rstest]
fn a_rule_is_listed_by_its_name_or_its_group(sandbox: Sandbox) {
    let list = |arguments: &str| sandbox.json(&format!("rules {arguments}")).exits(0).document()["rules"].clone();
    assert_eq!(list("").as_array().unwrap().len(), RuleSet::all().len());
    assert_eq!(list("cleanup").as_array().unwrap().len(), 5);
    assert_eq!(list("result.odd-member-struct")[0]["evidence"], "disputed");
    assert_eq!(list("result.odd-member-struct --dialect gnu")[0]["evidence"], "measured");
    sandbox.run("rules result.odd").refuses("there is no rule called `result.odd`");
}

#[rstest]
fn the_scoreboard_tells_faults_from_choices_and_disputes(sandbox: Sandbox) {
    let faults = "this-in-eax,int64-uses-up-registers,odd-member-in-registers";
    sandbox.run(&format!("run --sabotage {faults} --dialect msvc --cases 5000 --report a.json")).exits(1);
    sandbox.build_adapter("none");
    let mut sound = sandbox.command("run --ffi adapter.dll --cases 1000 --report b.json");
    sound.env("DESCRIPTION", "callconv 1\nname <b>a|b\ncalls cdecl").ran().exits(0);

    let document = sandbox.json("scoreboard a.json b.json --report s.html --report s.md").exits(0).document();
    let results = |name: &str| {
        let of = |index: usize| document["implementations"][index]["rules"].as_array().unwrap();
        [0, 1].map(|index| of(index).iter().find(|rule| rule["name"] == name).unwrap()["result"].as_str().unwrap())
    };
    assert_eq!(results("thiscall.this"), ["broken", "not-run"]);
    assert_eq!(results("fastcall.int64-uses-up-registers"), ["other-dialect", "not-run"]);
    assert_eq!(results("result.odd-member-struct"), ["disputed", "not-run"]);
    assert_eq!(results("cleanup.cdecl"), ["kept", "kept"]);
    assert_holds(&sandbox.read("s.md"), "| \\<b\\>a\\|b (common) |");
    assert_holds(&sandbox.read("s.html"), "&lt;b&gt;a|b");
}

#[rstest]
fn the_scoreboard_takes_no_report_that_could_leave_a_broken_rule_out(sandbox: Sandbox) {
    sandbox.run("run --sabotage this-in-eax --cases 500 --fail-fast --report early.json").exits(1);
    sandbox.run("scoreboard early.json").refuses("ended early");
    sandbox.run("run --cases 20 --shard 1/2 --report shard.json").exits(0);
    sandbox.run("scoreboard shard.json").refuses("merge the shards");
    sandbox.copy_stored("shard-1-schema-1.json", "old.json");
    sandbox.run("scoreboard old.json").refuses("make it again");
    sandbox.run("run --cases 20 --report whole.json").exits(0);
    sandbox.run("scoreboard whole.json --report whole.json").refuses("one of the reports that are read");
}
