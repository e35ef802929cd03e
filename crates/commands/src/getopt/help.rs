//! `--help` and `--usage`, from the rows.

use super::{About, Table};
use sluice_model::Support;

const HELP_COLUMN: usize = 34;
const USAGE_WIDTH: usize = 80;

impl About {
    fn help_line(&self) -> String {
        let indent = if self.names.starts_with("--") { "      " } else { "  " };
        let mut names = format!("{indent}{}{}  ", self.names.replace(' ', ", "), self.placeholder());
        if names.len() > HELP_COLUMN {
            names = format!("{}\n{:HELP_COLUMN$}", names.trim_end(), "");
        }
        let note = match self.support {
            Support::Acts => "",
            Support::Moot(_) => " (no effect here)",
            Support::Unbuilt | Support::Refused => " (not built yet)",
        };
        format!("{names:HELP_COLUMN$}{}{note}\n", self.help)
    }
}

impl<T> Table<'_, T> {
    pub fn help(&self) -> String {
        let synopsis = format!("Usage: {} [OPTIONS...] {}", self.name, self.operands);
        let options: String = self.rows().map(|(about, _)| about.help_line()).collect();
        let epilogue = self.epilogue.map(|text| format!("\n{}", text())).unwrap_or_default();
        format!("{}\n{}\n\n{options}{epilogue}", synopsis.trim_end(), self.summary)
    }

    pub fn usage(&self) -> String {
        let mut text = format!("Usage: {}", self.name);
        let indent = text.len();
        let mut column = indent;
        let options = self.rows().map(|(about, _)| format!("[{}{}]", about.name(), about.placeholder()));
        for word in options.chain([self.operands.to_owned()]).filter(|word| !word.is_empty()) {
            if column + 1 + word.len() > USAGE_WIDTH {
                text += &format!("\n{:indent$}", "");
                column = indent;
            }
            text += &format!(" {word}");
            column += 1 + word.len();
        }
        text + "\n"
    }
}
