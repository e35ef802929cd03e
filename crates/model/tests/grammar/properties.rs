//! What is parsed survives printing and encoding, and no input panics.

use std::collections::BTreeSet;
use std::fmt::{Debug, Display};
use std::str::FromStr;

use jiff::tz::TimeZone;
use minicbor::{Decode, Encode};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sluice_model::Timestamp;
use sluice_model::grammar::*;

fn config() -> ProptestConfig {
    ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
}

/// Replaces part of a valid text, or of its encoding, with something that troubles parsers.
#[derive(Debug)]
struct Damage {
    at: prop::sample::Index,
    removed: usize,
    text: String,
    bytes: Vec<u8>,
}

fn damage() -> impl Strategy<Value = Damage> {
    let text = r"([\[\](),:*&|?%@+_.= é\\-]|0|4294967295|18446744073709551615|\PC){0,3}";
    (any::<prop::sample::Index>(), 0..3_usize, text, vec(any::<u8>(), 0..3))
        .prop_map(|(at, removed, text, bytes)| Damage { at, removed, text, bytes })
}

impl Damage {
    fn splice<T: Clone>(&self, whole: &[T], inserted: &[T]) -> Vec<T> {
        let (before, after) = whole.split_at(self.at.index(whole.len() + 1));
        [before, inserted, after.get(self.removed..).unwrap_or_default()].concat()
    }

    fn to_text(&self, text: &str) -> String {
        self.splice(&Vec::from_iter(text.chars()), &Vec::from_iter(self.text.chars())).into_iter().collect()
    }
}

fn check_grammar<T>(text: &str, damage: &Damage) -> Result<(), TestCaseError>
where
    T: FromStr<Err = GrammarError> + Display + Debug + PartialEq + Encode<()> + for<'a> Decode<'a, ()>,
{
    let value: T = text.parse()?;
    prop_assert_eq!(&value.to_string().parse::<T>()?, &value);
    let bytes = minicbor::to_vec(&value)?;
    prop_assert_eq!(minicbor::decode::<T>(&bytes)?, value);

    let parsed = damage.to_text(text).parse::<T>().ok();
    let decoded = minicbor::decode::<T>(&damage.splice(&bytes, &damage.bytes)).ok();
    for value in parsed.into_iter().chain(decoded) {
        let copy: T = minicbor::decode(&minicbor::to_vec(&value)?)?;
        prop_assert_eq!(copy.to_string(), value.to_string());
    }
    Ok(())
}

macro_rules! grammars {
    ($($test:ident: $grammar:ty = $valid:expr;)*) => {proptest! {
        #![proptest_config(config())]
        $(
            #[test]
            fn $test(text in $valid, damage in damage()) {
                check_grammar::<$grammar>(&text, &damage)?;
            }
        )*
    }};
}

grammars! {
    host_lists: HostList = r"([ab][0-9]{0,2}(\[0?[0-9](-1[0-2])?(,[0-9]{1,3})?\]x?){0,2}[, ]){0,4}";
    time_limits: TimeLimit = "([0-9]{1,3}-)?[0-9]{1,4}(:[0-9]{1,2}){0,2}|UNLIMITED";
    signals: Signal = "(SIG)?(TERM|usr1|Hup)|[1-9][0-9]?";
    warning_signals: WarningSignal = "(B:|R:|RB:)?(USR2|[1-9][0-9]?)(@[0-9]{1,4})?";
    mail_types: MailTypes = "((ALL|NONE|end|FAIL|TIME_LIMIT|TIME_LIMIT_80|ARRAY_TASKS),){1,4}";
    task_sets: TaskSet = "([0-9]{1,2}(-[1-3][0-9]{2}(:[1-9])?)?,){1,4}";
    arrays: ArraySpec = "[0-9]{1,2}(-[1-3][0-9]{2}(:[1-9])?)?(,[0-9]{3})?(%[0-9]{1,2})?";
    job_references: JobRef = r"[1-9][0-9]{0,5}(_[0-9]|_\*|_\[[0-9]-[1-9][0-9](:3)?\]|\+[0-9])?(\.([0-9]|batch|extern))?";
    dependencies: Dependencies = r"(singleton[,?]|after(|ok|any|notok|corr)(:[1-9](_[0-9]|_\[1,3\])?(\+[1-9])?){1,3}[,?]){0,3}[1-9]";
    constraints: Constraint = r"(([a-c]|\([a-c][&|][a-c]\))[&|,]){0,4}d(&\[a\|b\]|&\[a\*[1-9]&\(b\|c\)\*2\])?";
    node_counts: NodeCount = "[0-9]k?|[0-9]-[1-9][0-9]|[1-4],[5-9]|[1-4]-[1-9][0-9]:[1-5]";
    licences: Licences = r"([a-c](@db)?(:[0-9]{1,3})?,){0,4}|([a-c](:[0-9])?\|){1,3}d";
    generic_resources: GresList = r"((gres/)?(gpu|nic)(:a100|:1g\.5gb)?(:[0-9]{1,2}[kM]?)?,){0,3}";
    gpu_clocks: GpuClocks = "(memory=)?(low|medium|high(m1)?|[0-9]{1,4})(,memory=high)?(,verbose)?";
    gres_bindings: TresBind = r"(gres/nic:closest\+)?gres/gpu:(verbose,)?(none|single:[1-9]|per_task:[0-9]|map(_gpu)?:[0-9](\*2)?,1|mask:0x[1-9a-f],3)";
    distributions: Distribution = r"(\*|block|cyclic|arbitrary|plane=[1-9])(:(\*|block|cyclic|fcyclic)){0,2}(,Pack|,NoPack)?";
    repeated_counts: RepeatedCounts = r"([1-3](\(x[1-9]\))?,){0,5}";
    exports: Export = r#"((ALL|NONE|[A-C]|[A-C]=[a-z=]{0,3}|"D=x,y"),){1,4}"#;
}

fn task_set_with_model() -> impl Strategy<Value = (TaskSet, BTreeSet<u32>)> {
    vec((0..60_u32, 0..40_u32, 1..5_usize), 0..4).prop_map(|runs| {
        let members = runs.iter().flat_map(|&(first, span, step)| (first..=first + span).step_by(step));
        (members.clone().collect(), members.collect())
    })
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn folding_keeps_every_name_in_its_place(names in vec("[ab]?(0|1|09|9|10|11|099|100)x?|a", 0..12)) {
        let list: HostList = names.iter().collect();
        prop_assert_eq!(list.len(), names.len());
        prop_assert_eq!(Vec::from_iter(list.to_string().parse::<HostList>()?.iter()), names);
        prop_assert!(list.sorted().iter().is_sorted_by(|left, right| host_order(left, right).is_le()));
    }

    #[test]
    fn a_task_set_changes_like_any_set(
        (mut set, mut model) in task_set_with_model(),
        changes in vec((0..3, 0..100_u32), 0..40),
    ) {
        for (change, member) in changes {
            let (earlier, earlier_model) = (set.clone(), model.clone());
            match change {
                0 => prop_assert_eq!(set.pop_first(), model.pop_first()),
                1 => prop_assert_eq!(set.insert(member), model.insert(member)),
                _ => prop_assert_eq!(set.remove(member), model.remove(&member)),
            }
            prop_assert!(set.difference(&earlier).iter().eq(model.difference(&earlier_model).copied()));
            prop_assert!(earlier.difference(&set).iter().eq(earlier_model.difference(&model).copied()));
            prop_assert!(set.ranges().flatten().eq(model.iter().copied()));
            prop_assert_eq!((set.len(), set.last()), (model.len() as u64, model.last().copied()));
            prop_assert_eq!(&set, &model.iter().copied().collect());
            let gaps: BTreeSet<_> = model.iter().zip(model.iter().skip(1)).map(|(a, b)| b - a).collect();
            prop_assert_eq!(set.stride(), gaps.first().copied().filter(|_| gaps.len() == 1));
        }
    }

    #[test]
    fn task_sets_combine_like_any_sets((a, a_model) in task_set_with_model(), (b, b_model) in task_set_with_model()) {
        prop_assert!(a.union(&b).iter().eq(a_model.union(&b_model).copied()));
        prop_assert!(a.intersection(&b).iter().eq(a_model.intersection(&b_model).copied()));
        prop_assert!(a.difference(&b).iter().eq(a_model.difference(&b_model).copied()));
    }

    #[test]
    fn sizes_survive_printing(amount in 0..5000_u64, shift in 0..20_u32, damage in damage()) {
        let size = Megabytes(amount << shift);
        prop_assert_eq!(size.unconverted().to_string().parse(), Ok(size));
        let printed = size.to_string();
        prop_assert!(printed.contains(['.', 'P']) || printed.parse() == Ok(size));
        if let Ok(other) = damage.to_text(&printed).parse::<Megabytes>() {
            prop_assert_eq!(other.unconverted().to_string().parse(), Ok(other));
        }
    }

    #[test]
    fn durations_survive_printing(seconds in 0..10_000_000_u64) {
        let duration = std::time::Duration::from_secs(seconds);
        prop_assert_eq!(parse_duration(&Compact(duration).to_string()), Ok(Some(duration)));
        prop_assert_eq!(parse_duration(&Padded(duration).to_string()), Ok(Some(duration)));
    }

    #[test]
    fn moments_survive_printing(
        text in r"now[+-][0-9]{1,3}(weeks|day)?|(tomorrow|1[0-2]/[12][0-9](/3[0-9])?|2030-0[1-9]-31)(T[1-9]:[0-5]0(pm)?)?",
        damage in damage(),
    ) {
        let parse = |text: &str| parse_moment(text, Timestamp::from_seconds(1_800_000_000), &TimeZone::UTC);
        let moment = parse(&text)?;
        prop_assert_eq!(parse(&TimeFormat::standard().format_in(moment, &TimeZone::UTC)), Ok(moment));
        if let Err(GrammarError::Moment { position, text }) = parse(&damage.to_text(&text)) {
            prop_assert!(text.is_char_boundary(position));
        }
    }

    #[test]
    fn a_file_pattern_with_every_percent_doubled_is_taken_literally(text in "[%0-9ajtNxé/]{0,12}") {
        let expand = |pattern: &str| expand_file_pattern(pattern.as_bytes(), &PatternValues::default());
        prop_assert_eq!(expand(&text.replace('%', "%%")), text.as_bytes());
        prop_assert!(expand(&text).len() <= 5 * text.len());
    }
}
