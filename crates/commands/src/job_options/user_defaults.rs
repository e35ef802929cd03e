//! `cli_filter/user_defaults`: `~/.slurm/defaults`.

use super::Command;
use super::hooks::Setting;
use bstr::ByteSlice;
use sluice_model::Text;
use sluice_model::grammar::without_bom;

/// Each line is `[[COMMAND:]CLUSTER:]OPTION=VALUE`, where `*` is any.
pub(super) fn user_defaults(command: Command, cluster: &str) -> Vec<Setting> {
    let home = nix::unistd::User::from_uid(nix::unistd::getuid()).ok().flatten().map(|user| user.dir);
    let text = home.and_then(|home| std::fs::read(home.join(".slurm/defaults")).ok()).unwrap_or_default();
    let lines = without_bom(&text).lines().map(<[u8]>::trim_ascii);
    let read = |line: &[u8]| {
        let (key, value) = line.split_once_str("=").unwrap_or((line, b""));
        let key = key.to_str_lossy().to_ascii_lowercase();
        let mut parts = key.rsplit(':').map(str::trim);
        let (name, value) =
            (parts.next()?.to_owned(), Some(Text::from(value.trim_ascii())).filter(|it| !it.is_empty()));
        parts
            .zip([cluster, command.name()])
            .all(|(part, ours)| part == "*" || part == ours)
            .then_some(Setting(name, value))
    };
    lines.filter(|line| !line.is_empty() && !line.starts_with(b"#")).filter_map(read).collect()
}
