//! Texts with what each becomes, and the limits.

use std::fmt::{Debug, Display};
use std::str::FromStr;

use sluice_model::grammar::*;
use sluice_model::{JobId, StepNumber, Text};

#[track_caller]
fn parse<T: FromStr<Err = GrammarError>>(text: &str) -> T {
    text.parse().unwrap_or_else(|error| panic!("{text}: {error}"))
}

#[track_caller]
fn check<T: FromStr<Err = GrammarError> + Display + Debug>(printed: &[(&str, &str)], refused: &[&str]) {
    for (text, expected) in printed {
        assert_eq!(parse::<T>(text).to_string(), *expected, "{text}");
    }
    for text in refused {
        assert!(text.parse::<T>().is_err(), "{text}");
    }
}

#[track_caller]
fn check_over_limit<T: FromStr<Err = GrammarError>>(text: &str) {
    assert!(matches!(text.parse::<T>(), Err(GrammarError::OverLimit { .. })));
}

#[test]
fn host_lists_fold_in_order() {
    check::<HostList>(
        &[
            ("n3,n1 n2\r\n", "n[3,1-2]"),
            ("n9,n10,n09,n010,n1,n01,n,n2,n2", "n[9-10,09,010,1,01],n,n[2,2]"),
            ("n09,n10,n11,n099,n100", "n[09-11,099-100]"),
            ("r[1-2]n[01-3]", "r1n[01-03],r2n[01-03]"),
            ("n[1-2]-ib", "n1-ib,n2-ib"),
            ("n[1-2][3-4]", "n[13-14,23-24]"),
            ("a[1-2]b[1-2]c[1-2]", "a1b1c[1-2],a2b1c[1-2],a1b2c[1-2],a2b2c[1-2]"),
            ("1,2,3", "[1-3]"),
        ],
        &["n[3-1]", "n[1-2", "n1]", "n[]", "n[a-b]", "n[1,,2]", "n[[1]]"],
    );
}

#[test]
fn host_lists_sort_by_prefix_then_number() {
    let sorted = |text| parse::<HostList>(text).sorted().to_string();
    assert_eq!(sorted("n10a1,n2a1,n1,m5,n1,n3"), "m5,n[1,1,3],n2a1,n10a1");
    assert_eq!(sorted("a_1,a10b,a9b,a-1,a1,B1"), "B1,a1,a-1,a9b,a10b,a_1");
    assert_eq!(sorted("n10,n09,n,n08"), "n,n[08-10]");
}

#[test]
fn what_would_expand_past_a_limit_is_refused() {
    assert_eq!(parse::<HostList>("n[1-1048576]").len(), MAX_HOSTS);
    check_over_limit::<HostList>("n[1-1048576],m");
    check_over_limit::<HostList>("n[1-99999999999]");
    check_over_limit::<HostList>(&"n[1-99999]".repeat(20));
    check_over_limit::<HostList>(&"n".repeat(MAX_HOST_NAME + 1));
    check_over_limit::<ArraySpec>("0-4000001");
    check_over_limit::<ArraySpec>("0-99999999999");
    check_over_limit::<ArraySpec>(&"0-4000000,".repeat(1000));
    check_over_limit::<Dependencies>("afterok:1_[0-999999]");
    check_over_limit::<RepeatedCounts>("1(x99999999999)");
    check_over_limit::<Constraint>(&"(".repeat(50_000));
    check_over_limit::<Constraint>(&"a&b|".repeat(10_000));
}

#[test]
fn decoding_upholds_the_limits() {
    fn is_refused<T: for<'a> minicbor::Decode<'a, ()>>(value: impl minicbor::Encode<()>) -> bool {
        minicbor::to_vec(value).is_ok_and(|bytes| minicbor::decode::<T>(&bytes).is_err())
    }

    assert!(!is_refused::<HostList>([("n", (1, 9, 1))]));
    assert!(is_refused::<HostList>([("n", (1, 9_999_999, 1))]));
    assert!(is_refused::<HostList>([("n", (9, 1, 1))]));
    assert!(is_refused::<HostList>([("n", (1, 9, 4_000_000))]));
    assert!(!is_refused::<TaskSet>([(1, 9, 2)]));
    assert!(is_refused::<TaskSet>([(1, 9, 0)]));
    assert!(is_refused::<TaskSet>([(1, 9, 1), (5, 20, 1)]));
    assert!(is_refused::<TaskSet>(TaskSet::single(MAX_TASK_INDEX + 1)));
    assert!(is_refused::<ArraySpec>(ArraySpec { tasks: TaskSet::default(), throttle: None }));
    assert!(is_refused::<NodeCount>(NodeCount { min: 4, max: Some(2), sizes: None }));
    assert!(is_refused::<Signal>(Signal(-9)));
}

#[test]
fn time_limits_round_up_to_minutes() {
    check::<TimeLimit>(
        &[
            ("90", "1:30:00"),
            ("10:30", "11:00"),
            ("48:00:00", "2-00:00:00"),
            ("2-12", "2-12:00:00"),
            ("2-12:30", "2-12:30:00"),
            ("1-0:0:1", "1-00:01:00"),
            ("0:0", "UNLIMITED"),
            ("-1", "UNLIMITED"),
            ("infinite", "UNLIMITED"),
        ],
        &["", "1h", ":5", "+5", "1:2:3:4", "1-2-3", "4294967296"],
    );
    assert_eq!(TimeLimit::minutes(5).padded().to_string(), "00:05:00");
    assert!(TimeLimit::minutes(u32::MAX) < TimeLimit::Unlimited);
}

#[test]
fn memory_prints_in_the_largest_exact_unit() {
    check::<Megabytes>(
        &[("1500MB", "1500M"), ("1536", "1.50G"), ("2g", "2G"), ("1025K", "2M"), ("2048G", "2T"), ("0", "0")],
        &["", "1.5G", "2X", "-1", "2GiB", "99999999999999999T"],
    );
}

#[test]
fn signals_and_mail_types_take_any_letter_case() {
    check::<WarningSignal>(
        &[("b:sigusr1@10", "B:USR1@10"), ("BR:15@60", "RB:TERM"), ("40", "40")],
        &["0", "R:B:10", "USR1@65536", "USR1@5x", "NOSUCH"],
    );
    check::<MailTypes>(
        &[("all", "INVALID_DEPEND,BEGIN,END,FAIL,REQUEUE,STAGE_OUT"), ("begin,foo", "BEGIN"), ("end,none", "NONE")],
        &["foo", ""],
    );
}

#[test]
fn arrays_show_a_stride_only_when_they_are_long() {
    check::<ArraySpec>(
        &[
            ("0-10:2", "0,2,4,6,8,10"),
            ("0-40:10", "0,10,20,30,40"),
            ("1-14:2%3", "1-13:2%3"),
            ("9,1-5:2,2-4:2", "1-5,9"),
            ("1-3%2,5", "1-3,5%2"),
            ("[1-3]%0", "1-3"),
        ],
        &["", "3-1", "1-3:0", "5:2", "1-3 5"],
    );
}

#[test]
fn a_huge_strided_array_stays_small_as_its_tasks_start() {
    let mut tasks: TaskSet = parse("0-999999:2");
    let before = tasks.clone();
    assert_eq!((tasks.pop_first(), tasks.pop_first()), (Some(0), Some(2)));
    assert!(tasks.remove(5000));
    assert_eq!((before.len(), tasks.len()), (500_000, 499_997));
    assert!(minicbor::to_vec(&tasks).unwrap().len() < 32);
}

#[test]
fn job_references_name_tasks_components_and_steps() {
    check::<JobRef>(
        &[("7_[3].BATCH", "7_3.batch"), ("7_*", "7_*"), ("7+1.0", "7+1.0"), ("7_[1-4,9%2]", "7_[1-4,9]")],
        &["0", "x", "7_", "7.", "7_1+1", "4294967296"],
    );
    assert_eq!(JobRef::parse_list("7_[1,3],8 9").unwrap().len(), 3);
    assert!(JobRef::parse_list(&"7_[0,2-4000000] ".repeat(5)).is_err());
}

#[test]
fn dependencies_have_one_term_for_each_job() {
    check::<Dependencies>(
        &[
            ("AFTEROK:1:2_*,3", "afterok:1,afterok:2,afterany:3"),
            ("after:1+10?singleton,after:2", "after:1+10?singleton?after:2"),
            ("afterok:1_[1,3],afterok:1_1(unfulfilled)", "afterok:1_1,afterok:1_3"),
            ("0", ""),
        ],
        &["afterok", "afterok:", "afterok:0", "afterok:1,", "afterok:1.0", "1:2", "singleton:1", "before:1"],
    );
}

#[test]
fn constraints_apply_from_left_to_right() {
    let holds = |text, features: &str| {
        parse::<Constraint>(text).every_node().unwrap().matches(&|name| features.contains(name.as_str()))
    };
    assert!(holds("a&b|c", "c"));
    assert!(!holds("a|b&c", "a"));
    assert!(holds("a|(b&c)", "a"));
    check::<Constraint>(
        &[("a,b", "a&b"), ("a|", "a|")],
        &["", "a b", "a&&b", "(a", "a*0", "a*2&b", "(a*2)", "[a&b]", "[a*1&b]", "[a*2|b*2]", "[a|b]&[b|c]"],
    );
}

#[test]
fn brackets_hold_alternatives_or_counts() {
    let feature = |name: &str| FeatureExpr::Feature(name.into());
    let racks: Constraint = parse("[a|b]&c");
    assert_eq!(racks.alternatives(), [feature("a"), feature("b")]);
    assert_eq!(racks.every_node(), Some(&feature("c")));
    let counted: Constraint = parse("[(a|b)*1&c*2]");
    assert_eq!(counted.counts(), [(FeatureExpr::Any(vec![feature("a"), feature("b")]), 1), (feature("c"), 2)]);
    assert_eq!((counted.every_node(), counted.features().count()), (None, 3));
    assert_eq!(parse::<Constraint>("a*4").counts(), [(feature("a"), 4)]);
}

#[test]
fn resource_requests_are_normalised() {
    check::<NodeCount>(&[("2", "2"), ("1-1k", "1-1024"), ("-2", "1-2"), ("1-15:4", "1,5,9,13")], &["4-2", "2-", "x"]);
    check::<Licences>(&[("a:2,b@db,a", "a:2,b@db,a"), ("a|b:2", "a|b:2")], &["a,b|c", "a:1k", ":2"]);
    assert_eq!("a:2,b@db,a".parse::<Licences>().unwrap().items, [("a".into(), 3), ("b@db".into(), 1)]);
    check::<GresList>(
        &[
            ("gpu,gres/gpu:v100=2", "gres/gpu,gres/gpu:v100=2"),
            ("gpu:1g.5gb,bw:2k", "gres/gpu:1g.5gb,gres/bw:2k"),
            ("NONE", "none"),
        ],
        &["gpu:", "gpu:a:b", "gpu:a:1:2", "gpu:99999999999999999999"],
    );
    check::<Distribution>(
        &[("*:*:FCYCLIC,nopack", "*:*:fcyclic,NoPack"), ("block:", "block"), ("plane=2", "plane=2")],
        &["", "fcyclic", "plane=0", "blo", "block:block:block:block", "block,cyclic"],
    );
    check::<RepeatedCounts>(&[("4,4(x2),1", "4(x3),1")], &["4(x", "4(2)"]);
}

#[test]
fn exports_keep_quoted_commas_and_raw_bytes() {
    let export = Export::parse(b"A,\"B=x,y\",C='x,y',D=\xff,all").unwrap();
    let set = |name: &str, value: &[u8]| (Text::from(name), Some(Text::from(value)));
    assert_eq!(export.base(), ExportBase::All);
    assert_eq!(export.variables(), [("A".into(), None), set("B", b"x,y"), set("C", b"'x,y'"), set("D", b"\xff")]);
    assert_eq!(parse::<Export>("NIL").base(), ExportBase::Nil);
    assert_eq!(parse::<Export>("A=1").base(), ExportBase::Listed);
}

#[test]
fn file_patterns_expand_what_is_known() {
    let expand = |pattern: &str, values| String::from_utf8(expand_file_pattern(pattern.as_bytes(), values)).unwrap();
    let waiting = PatternValues { job: JobId(8), name: b"%j", user: "ann", ..Default::default() };
    let task = PatternValues {
        array_job: Some(JobId(7)),
        array_task: Some(13),
        step: Some(StepNumber::Numbered(0)),
        host: Some("n1.example"),
        node_index: Some(1),
        task: Some(2),
        ..waiting
    };
    let batch = PatternValues { step: Some(StepNumber::Batch), ..waiting };
    assert_eq!(expand("%A %a %J %N %2t %4x %u %% %z %", &waiting), "8 4294967294 %J %N %2t %j ann % %z %");
    assert_eq!(expand("%A_%3a %b %4J %2s %N %n %2t %20j", &task), "7_013 3 0008.0 00 n1 1 02 0000000008");
    assert_eq!(expand("%J %s", &batch), "8 batch");
    assert_eq!(expand(r"a\%j\\b%j", &task), r"a%j\b%j");
    let scopes = ["%j%%t", "%N", "%n%3t", r"\%t"].map(|pattern| file_pattern_scope(pattern.as_bytes()));
    assert_eq!(scopes, [PatternScope::Step, PatternScope::Node, PatternScope::Task, PatternScope::Step]);
}
