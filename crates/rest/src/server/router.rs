//! From a method and a path to a route.

use std::borrow::Cow;

use http::Method;
use percent_encoding::percent_decode_str;

use crate::{Dialect, Format, Offer, Plugin, Route};

pub struct Router {
    dialects: Vec<Dialect>,
    /// Those without a parameter first, so that `job/submit` is not taken for `job/{job_id}`.
    routes: Vec<(Plugin, Route)>,
}

#[derive(Debug, PartialEq)]
pub enum Target {
    /// The OpenAPI document, in the format that its name asks for.
    Document(Option<Format>),
    Route(Found),
}

#[derive(Debug, PartialEq)]
pub struct Found {
    index: usize,
    pub dialect: Dialect,
    pub parameters: Vec<(&'static str, String)>,
}

impl Router {
    pub fn new(offer: &Offer) -> Self {
        let of_plugin = |&plugin: &Plugin| plugin.routes().0.into_iter().map(move |route| (plugin, route));
        Self::with_routes(offer.dialects.clone(), offer.plugins.iter().flat_map(of_plugin).collect())
    }

    fn with_routes(dialects: Vec<Dialect>, mut routes: Vec<(Plugin, Route)>) -> Self {
        routes.sort_by_key(|(_, route)| route.path.contains('{'));
        Self { dialects, routes }
    }

    pub fn route(&self, found: &Found) -> &(Plugin, Route) {
        &self.routes[found.index]
    }

    /// Slashes that are doubled, or at the end, do not count.
    pub fn find(&self, method: &Method, path: &str) -> Option<Target> {
        let steps: Vec<_> = steps_of(path).map(|step| percent_decode_str(step).decode_utf8_lossy()).collect();
        let words: Vec<&str> = steps.iter().map(Cow::as_ref).collect();
        match (method, words.as_slice()) {
            (&Method::GET, ["openapi"] | ["openapi", "v3"]) => Some(Target::Document(None)),
            (&Method::GET, ["openapi.json"]) => Some(Target::Document(Some(Format::Json))),
            (&Method::GET, ["openapi.yaml"]) => Some(Target::Document(Some(Format::Yaml))),
            (_, [root, version, rest @ ..]) => {
                let dialect = self.dialect(version)?;
                self.routes.iter().enumerate().find_map(|(index, (plugin, route))| {
                    let fits = plugin.root() == *root && route.method == method;
                    let pattern = (fits && route.versions.contains(dialect.version)).then_some(route.path)?;
                    Some(Target::Route(Found { index, dialect, parameters: capture(pattern, rest)? }))
                })
            }
            _ => None,
        }
    }

    /// Flags in the path are added to those that the server was started with.
    fn dialect(&self, name: &str) -> Option<Dialect> {
        let asked = Dialect::named(name).ok().filter(|_| name.starts_with('v'))?;
        let offered = self.dialects.iter().find(|offered| offered.version == asked.version)?;
        Some(offered.with_flags_of(asked))
    }
}

fn steps_of(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|step| !step.is_empty())
}

fn capture(pattern: &'static str, steps: &[&str]) -> Option<Vec<(&'static str, String)>> {
    let (mut steps, mut parameters) = (steps.iter(), Vec::new());
    for wanted in steps_of(pattern) {
        let step = *steps.next()?;
        match wanted.strip_prefix('{').and_then(|name| name.strip_suffix('}')) {
            Some(name) => parameters.push((name, step.into())),
            None if wanted == step => {}
            None => return None,
        }
    }
    steps.next().is_none().then_some(parameters)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::slurm::Done;
    use crate::{NoParameters, Routes, Version};

    fn router() -> Router {
        let mut routes = Routes::default();
        for path in ["job/{job_id}", "job/submit", "jobs/"] {
            routes.add((Method::POST, path), "", "", |_, _: NoParameters| Ok(Done)).since(Version::V41);
        }
        let routes = routes.0.into_iter().map(|route| (Plugin::Slurmctld, route)).collect();
        Router::with_routes([Version::V40, Version::V41].map(Dialect::from).into(), routes)
    }

    fn find(path: &str) -> Option<(&'static str, Vec<(&'static str, String)>)> {
        let router = router();
        let Target::Route(found) = router.find(&Method::POST, path)? else { return None };
        Some((router.route(&found).1.path, found.parameters))
    }

    #[test]
    fn a_fixed_path_wins_over_a_parameter() {
        assert_eq!(find("/slurm/v0.0.41/job/submit"), Some(("job/submit", vec![])));
    }

    #[test]
    fn spare_slashes_do_not_count() {
        for path in ["/slurm/v0.0.41/jobs", "//slurm//v0.0.41/jobs/"] {
            assert_eq!(find(path), Some(("jobs/", vec![])));
        }
    }

    #[test]
    fn only_what_is_offered_is_found() {
        for path in ["slurm/v0.0.40/jobs", "slurm/v0.0.42/jobs", "slurmdb/v0.0.41/jobs", "slurm/v0.0.41/jobs/1"] {
            assert_eq!(find(path), None, "{path}");
        }
    }

    proptest! {
        #[test]
        fn an_encoded_parameter_arrives_whole(text in "[ -~é]{1,5}") {
            let encoded = percent_encoding::utf8_percent_encode(&text, percent_encoding::NON_ALPHANUMERIC);
            let found = find(&format!("/slurm/v0.0.41/job/{encoded}"));
            prop_assert_eq!(found, Some(("job/{job_id}", vec![("job_id", text)])));
        }
    }
}
