//! A transcript's text as commands and expected output, and its comparison with a run.

use std::collections::BTreeMap;
use std::fmt::Write;

use regex_lite::Regex;

use crate::Result;

/// Written after each command, and followed by its exit status.
const MARK: &str = "\x1estatus ";
/// The status of a helper that gave up waiting. What follows would only wait in vain too.
const GAVE_UP: u8 = 99;
/// Dates from 2090 on are ones that a case typed itself.
const CLOCK_TIME: &str = r"20[0-8]\d-\d\d-\d\dT\d\d:\d\d:\d\d";

#[derive(Default)]
pub struct Transcript {
    /// The `% NAME: LINE` lines, by name.
    pub setup: BTreeMap<String, Vec<String>>,
    steps: Vec<Step>,
}

struct Step {
    line_number: usize,
    command: String,
    expected: Vec<String>,
}

impl Transcript {
    pub fn parse(text: &str) -> Self {
        let mut this = Self::default();
        let mut in_step = false;
        for (line, line_number) in text.split_terminator('\n').zip(1..) {
            if let Some(command) = line.strip_prefix("  $ ") {
                this.steps.push(Step { line_number, command: command.into(), expected: Vec::new() });
                in_step = true;
            } else if let (Some(line), Some(step), true) = (line.strip_prefix("  "), this.steps.last_mut(), in_step) {
                match line.strip_prefix("> ").or((line == ">").then_some("")) {
                    Some(more) if step.expected.is_empty() => step.command.extend(["\n", more]),
                    _ => step.expected.push(line.into()),
                }
            } else {
                in_step = false;
                if let Some((name, value)) = line.strip_prefix("% ").and_then(|line| line.split_once(':')) {
                    this.setup.entry(name.into()).or_default().push(value.strip_prefix(' ').unwrap_or(value).into());
                }
            }
        }
        this
    }

    /// Whether a `% with:` line names this.
    pub fn is_with(&self, feature: &str) -> bool {
        self.setup
            .get("with")
            .into_iter()
            .flatten()
            .flat_map(|line| line.split_whitespace())
            .any(|word| word == feature)
    }

    pub fn script(&self) -> String {
        let report = format!("step_status=$?; echo \"{MARK}$step_status\"; [ $step_status != {GAVE_UP} ] || exit");
        self.steps.iter().flat_map(|step| [&step.command, "\n", &report, "\n"]).collect()
    }

    /// Empty if the output of `script` is as expected.
    pub fn differences(&self, output: &str) -> Result<String> {
        if self.steps.is_empty() {
            return Err("the case has no command".into());
        }
        let output = Regex::new(CLOCK_TIME)?.replace_all(output, "<TIME>");
        let mut rest: &str = &output;
        let mut report = String::new();
        for step in &self.steps {
            let Some((printed, (status, after))) =
                rest.split_once(MARK).and_then(|(printed, after)| Some((printed, after.split_once('\n')?)))
            else {
                write!(report, "line {}: $ {}\n{rest}[the case ended here]\n", step.line_number, step.command)?;
                break;
            };
            report += &step.differences(&as_lines(printed, status))?;
            rest = after;
        }
        Ok(report)
    }
}

fn as_lines(printed: &str, status: &str) -> Vec<String> {
    let line = |line: &str| line.strip_suffix('\n').map_or_else(|| format!("{line} (no-eol)"), String::from);
    printed.split_inclusive('\n').map(line).chain((status != "0").then(|| format!("[{status}]"))).collect()
}

impl Step {
    fn differences(&self, actual: &[String]) -> Result<String> {
        let mut report = format!("line {}: $ {}\n", self.line_number, self.command);
        let mut differs = false;
        for index in 0..self.expected.len().max(actual.len()) {
            match (self.expected.get(index), actual.get(index)) {
                (Some(expected), Some(actual)) if matches(expected, actual)? => writeln!(report, "  {actual}")?,
                (expected, actual) => {
                    report.extend(expected.map(|line| format!("- {line}\n")));
                    report.extend(actual.map(|line| format!("+ {line}\n")));
                    differs = true;
                }
            }
        }
        Ok(if differs { report } else { String::new() })
    }
}

fn matches(expected: &str, actual: &str) -> Result<bool> {
    let pattern = match (expected.strip_suffix(" (re)"), expected.strip_suffix(" (glob)")) {
        (Some(pattern), _) => pattern.into(),
        (_, Some(glob)) => glob.split('*').map(regex_lite::escape).collect::<Vec<_>>().join(".*"),
        (None, None) => return Ok(expected == actual),
    };
    Ok(Regex::new(&format!("^(?:{pattern})$"))?.is_match(actual))
}
