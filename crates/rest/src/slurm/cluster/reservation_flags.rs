//! A reservation's flags as words. In a request, some of the words clear a flag or say what a duration means.

use sluice_model::{EditOperator, Length, ReservationFlags, ReservationRequest};

use crate::shape::{Vocabulary, words};

words!(pub FlagWord:
    MAINT, NO_MAINT, DAILY, NO_DAILY, WEEKLY, NO_WEEKLY, IGNORE_JOBS, NO_IGNORE_JOBS, ANY_NODES, STATIC, NO_STATIC,
    PART_NODES, NO_PART_NODES, OVERLAP, SPEC_NODES, TIME_FLOAT, REPLACE, ALL_NODES, PURGE_COMP, WEEKDAY, NO_WEEKDAY,
    WEEKEND, NO_WEEKEND, FLEX, NO_FLEX, DURATION_PLUS, DURATION_MINUS, NO_HOLD_JOBS_AFTER_END, NO_PURGE_COMP, MAGNETIC,
    SKIP, HOURLY, NO_HOURLY, USER_DELETE since V41, NO_USER_DELETE since V41, REOCCURRING,
);

/// The API has no words for `REPLACE_DOWN` and `FORCE_START`.
pub fn words_of(flags: ReservationFlags) -> Vec<FlagWord> {
    let holds = |name: &str| ReservationFlags::from_name(name).is_some_and(|flag| flags.contains(flag));
    FlagWord::WORDS.iter().filter(|(_, name, _)| holds(name)).map(|(word, ..)| *word).collect()
}

/// The request has its duration already.
pub fn apply(words: &[FlagWord], request: &mut ReservationRequest) {
    let signed = |length: Option<Length>, sign| length.map(|Length(_, length)| Length(sign, length));
    for (word, name, _) in FlagWord::WORDS.iter().filter(|(word, ..)| words.contains(word)) {
        match (word, ReservationFlags::from_name(name)) {
            (_, Some(flag)) => request.set_flags |= flag,
            (FlagWord::SKIP, _) => request.skip = true,
            (FlagWord::DURATION_PLUS, _) => request.length = signed(request.length, EditOperator::Add),
            (FlagWord::DURATION_MINUS, _) => request.length = signed(request.length, EditOperator::Remove),
            // It stands for all periods at once, which the controller refuses.
            (FlagWord::REOCCURRING, _) => request.set_flags |= ReservationFlags::RECURRING,
            _ => request.cleared_flags.extend(name.strip_prefix("NO_").and_then(ReservationFlags::from_name)),
        }
    }
}
