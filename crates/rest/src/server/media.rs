//! Media types: what a body is in, and what the answer should be in.

use crate::Format;

const TYPES: [(&str, Format); 5] = [
    ("application/json", Format::Json),
    ("application/yaml", Format::Yaml),
    ("application/jsonrequest", Format::Json),
    ("application/x-yaml", Format::Yaml),
    ("text/yaml", Format::Yaml),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Media {
    pub name: &'static str,
    pub format: Format,
}

impl From<Format> for Media {
    fn from(format: Format) -> Self {
        Self { name: TYPES[format as usize].0, format }
    }
}

/// Without its parameters.
pub fn essence(media_type: &str) -> &str {
    media_type.split(';').next().unwrap_or_default().trim()
}

impl Media {
    pub fn named(media_type: &str) -> Option<Self> {
        let known = TYPES.iter().find(|(name, _)| name.eq_ignore_ascii_case(essence(media_type)));
        known.map(|&(name, format)| Self { name, format })
    }

    /// What an `Accept` header likes best. A named type goes before a wildcard of the same quality.
    pub fn accepted(accept: &str) -> Option<Self> {
        let json = Self::from(Format::Json);
        if accept.trim().is_empty() {
            return Some(json);
        }
        let offers = accept.split(',').filter_map(|range| {
            let quality = range.split(';').find_map(|parameter| parameter.trim().strip_prefix("q="));
            let quality = quality.and_then(|quality| quality.parse().ok()).unwrap_or(1.0_f32);
            let named = Self::named(range);
            let media = named.or(matches!(essence(range), "*/*" | "*" | "application/*").then_some(json))?;
            (quality > 0.0).then_some(((quality, named.is_some()), media))
        });
        offers.reduce(|best, next| if next.0 > best.0 { next } else { best }).map(|(_, media)| media)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_best_liked_type_is_chosen() {
        for (accept, chosen) in [
            ("", Some("application/json")),
            ("text/html, */*;q=0.1", Some("application/json")),
            ("*/*, Text/YAML", Some("text/yaml")),
            ("application/yaml, application/json", Some("application/yaml")),
            ("application/yaml; q=0.5, application/json; charset=utf-8", Some("application/json")),
            ("application/json;q=0, text/html", None),
        ] {
            assert_eq!(Media::accepted(accept).map(|media| media.name), chosen, "{accept}");
        }
    }
}
