//! The list in `--conf-server` and `SLURM_CONF_SERVER`.

const USUAL_PORT: u16 = 6817;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Server {
    pub host: String,
    pub port: u16,
}

/// Never empty.
pub(crate) fn parse(list: &str) -> Option<Vec<Server>> {
    let items = list.split(',').map(str::trim).filter(|item| !item.is_empty());
    items.map(parse_one).collect::<Option<Vec<_>>>().filter(|servers| !servers.is_empty())
}

fn parse_one(item: &str) -> Option<Server> {
    let (host, rest) = match item.strip_prefix('[') {
        Some(inside) => inside.split_once(']')?,
        None => item.split_at(item.find(':').unwrap_or(item.len())),
    };
    let port = if rest.is_empty() { USUAL_PORT } else { rest.strip_prefix(':')?.parse().ok()? };
    (!host.is_empty() && port > 0).then(|| Server { host: host.into(), port })
}
