//! An object, as a table of fields. A path such as `time/limit` nests, and each field says which versions have it.

use serde_json::{Map, Value, json};
use sluice_model::Support;

use super::scalars::expected;
use super::{Book, Data, Described, Reading, Shown, Taken};
use crate::{Problem, Version, Versions};

type Words = &'static str;
type Show<S> = Box<dyn Fn(&S, Version) -> Data + Send + Sync>;
type Take<D> = Box<dyn Fn(&mut D, &Value, &mut Reading) -> Result<(), Problem> + Send + Sync>;

/// Gives a type its table, with the schema's name and description. An empty name leaves the schema where it is used.
///
/// `object!(shows Job, ...)` is for answers and `object!(takes JobDraft, ...)` for requests. An object that goes both
/// ways is `object!(shows Qos, takes QosDraft, ...)`. A draft starts as its `Default`.
macro_rules! object {
    (shows $source:ty, takes $draft:ty, $name:literal, $about:literal, $fields:expr) => {
        const _: () = {
            $crate::shape::object!(@table TABLE, $source, $draft, $name, $about, $fields);
            $crate::shape::object!(@shown TABLE, $source);
            $crate::shape::object!(@taken TABLE, $draft);
        };
    };
    (shows $source:ty, $name:literal, $about:literal, $fields:expr) => {
        const _: () = {
            $crate::shape::object!(@table TABLE, $source, (), $name, $about, $fields);
            $crate::shape::object!(@shown TABLE, $source);
        };
    };
    (takes $draft:ty, $name:literal, $about:literal, $fields:expr) => {
        const _: () = {
            $crate::shape::object!(@table TABLE, (), $draft, $name, $about, $fields);
            $crate::shape::object!(@taken TABLE, $draft);
        };
    };
    (@table $table:ident, $source:ty, $draft:ty, $name:literal, $about:literal, $fields:expr) => {
        static $table: std::sync::LazyLock<$crate::shape::Table<$source, $draft>> =
            std::sync::LazyLock::new(|| $crate::shape::Table::<$source, $draft>::new($name, $about, $fields));
    };
    (@described $table:ident, $type:ty) => {
        impl $crate::shape::Described for $type {
            fn schema(book: &mut $crate::shape::Book) -> serde_json::Value {
                $table.schema(book)
            }

            fn blank(_: $crate::Version) -> $crate::shape::Data {
                $crate::shape::Data::Object(Vec::new())
            }
        }
    };
    (@shown $table:ident, $source:ty) => {
        $crate::shape::object!(@described $table, $source);

        impl $crate::shape::Shown for $source {
            fn show(&self, version: $crate::Version) -> $crate::shape::Data {
                $table.show(self, version)
            }
        }
    };
    (@taken $table:ident, $draft:ty) => {
        $crate::shape::object!(@described $table, $draft);

        impl $crate::shape::Taken for $draft {
            fn take(value: &serde_json::Value, reading: &mut $crate::shape::Reading) -> Result<Self, $crate::Problem> {
                $table.take(value, reading)
            }
        }
    };
}

pub(crate) use object;

/// Shows an `S`, and reads into a draft `D`.
pub struct Table<S, D = ()> {
    name: Words,
    about: Words,
    fields: Vec<Field<S, D>>,
    /// One for each of `Version::ALL`.
    layouts: Vec<Layout>,
}

pub struct Field<S, D> {
    path: Words,
    about: Words,
    versions: Versions,
    is_required: bool,
    schema: fn(&mut Book) -> Value,
    show: Option<Show<S>>,
    /// Without it, the field is a fact that a client may send back as it got it.
    take: Option<Take<D>>,
}

/// One version's fields, nested, in the order of their first mention.
#[derive(Default)]
struct Layout(Vec<(Words, Slot)>);

enum Slot {
    Field(usize),
    Group(Layout),
}

impl Layout {
    fn insert(&mut self, path: Words, field: usize) {
        // One of Slurm's query parameters is a phrase with a slash in it.
        let Some((group, rest)) = path.split_once('/').filter(|_| !path.contains(' ')) else {
            return self.0.push((path, Slot::Field(field)));
        };
        if self.0.iter().all(|(name, _)| *name != group) {
            self.0.push((group, Slot::Group(Self::default())));
        }
        if let Some((_, Slot::Group(inner))) = self.0.iter_mut().find(|(name, _)| *name == group) {
            inner.insert(rest, field);
        }
    }
}

impl<S: 'static, D: 'static> Field<S, D> {
    pub fn since(&mut self, first: Version) -> &mut Self {
        self.versions = self.versions.since(first);
        self
    }

    /// `last` still has it.
    pub fn until(&mut self, last: Version) -> &mut Self {
        self.versions = self.versions.until(last);
        self
    }

    /// Only the schema says so. A route checks for what it needs.
    pub fn required(&mut self) -> &mut Self {
        self.is_required = true;
        self
    }

    pub fn and_takes<V: Taken + 'static>(&mut self, apply: fn(&mut D, V)) -> &mut Self {
        self.take = Some(Box::new(move |draft, value, reading| V::take(value, reading).map(|it| apply(draft, it))));
        self
    }

    pub fn and_parses<V: Taken + 'static>(&mut self, apply: fn(&mut D, V) -> Result<(), Problem>) -> &mut Self {
        self.take = Some(Box::new(move |draft, value, reading| apply(draft, V::take(value, reading)?)));
        self
    }

    /// A request's value has no effect. Unless it is empty, that earns a warning or a refusal where `support` says so.
    pub fn and_ignores(&mut self, support: Support) -> &mut Self {
        self.take = Some(Box::new(move |_, value, reading| {
            match support {
                _ if is_empty(value) => {}
                Support::Acts | Support::Moot(_) => {}
                Support::Unbuilt => reading.warn("it is not built yet and has no effect"),
                Support::Refused => return Err(Problem::invalid_query("it is not built yet")),
            }
            Ok(())
        }));
        self
    }
}

/// Generated clients send such values for the fields that they leave alone.
fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(value) => !value,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.values().all(is_empty),
    }
}

impl<S: 'static, D: 'static> Table<S, D> {
    pub fn new(name: Words, about: Words, declare: fn(&mut Self)) -> Self {
        let mut table = Self { name, about, fields: Vec::new(), layouts: Vec::new() };
        declare(&mut table);
        table.layouts = Version::ALL.iter().map(|version| table.lay_out(*version)).collect();
        table
    }

    fn lay_out(&self, version: Version) -> Layout {
        let mut layout = Layout::default();
        let fields = self.fields.iter().enumerate().filter(|(_, field)| field.versions.contains(version));
        fields.for_each(|(index, field)| layout.insert(field.path, index));
        layout
    }

    fn layout(&self, version: Version) -> &Layout {
        &self.layouts[version as usize - Version::V40 as usize]
    }

    /// A field that is only in the schema, until `and_ignores` or the like says more.
    pub fn declares<V: Described>(&mut self, path: Words, about: Words) -> &mut Field<S, D> {
        let versions = Versions::ALL;
        self.fields.push_mut(Field {
            path,
            about,
            versions,
            is_required: false,
            schema: V::schema,
            show: None,
            take: None,
        })
    }

    pub fn shows<V: Shown + 'static>(&mut self, path: Words, about: Words, get: fn(&S) -> V) -> &mut Field<S, D> {
        let field = self.declares::<V>(path, about);
        field.show = Some(Box::new(move |source, version| get(source).show(version)));
        field
    }

    /// As `shows`, without a copy.
    pub fn shows_part<V: Shown + 'static>(&mut self, path: Words, about: Words, get: fn(&S) -> &V) -> &mut Field<S, D> {
        let field = self.declares::<V>(path, about);
        field.show = Some(Box::new(move |source, version| get(source).show(version)));
        field
    }

    /// For what no cluster here has, such as a federation.
    pub fn shows_blank<V: Described>(&mut self, path: Words, about: Words) -> &mut Field<S, D> {
        let (field, blank) = (self.declares::<V>(path, about), V::blank as fn(Version) -> Data);
        field.show = Some(Box::new(move |_, version| blank(version)));
        field
    }

    pub fn takes<V: Taken + 'static>(&mut self, path: Words, about: Words, apply: fn(&mut D, V)) -> &mut Field<S, D> {
        self.declares::<V>(path, about).and_takes(apply)
    }

    /// As `takes`, for a value that can be refused.
    pub fn parses<V: Taken + 'static>(
        &mut self,
        path: Words,
        about: Words,
        apply: fn(&mut D, V) -> Result<(), Problem>,
    ) -> &mut Field<S, D> {
        self.declares::<V>(path, about).and_parses(apply)
    }

    pub fn show(&self, source: &S, version: Version) -> Data {
        self.show_group(self.layout(version), source, version)
    }

    fn show_group(&self, layout: &Layout, source: &S, version: Version) -> Data {
        let shown = layout.0.iter().filter_map(|(name, slot)| match slot {
            Slot::Field(index) => Some((*name, self.fields[*index].show.as_ref()?(source, version))),
            Slot::Group(inner) => Some((*name, self.show_group(inner, source, version))),
        });
        Data::Object(shown.filter(|(_, data)| data.is_present()).collect())
    }

    /// Fields are applied in the table's order. One that is `null` counts as not given.
    pub fn take(&self, value: &Value, reading: &mut Reading) -> Result<D, Problem>
    where
        D: Default,
    {
        let mut draft = D::default();
        self.take_group(self.layout(reading.version), &mut draft, value, reading)?;
        Ok(draft)
    }

    fn take_group(&self, layout: &Layout, draft: &mut D, value: &Value, reading: &mut Reading) -> Result<(), Problem> {
        let given = value.as_object().ok_or_else(|| Problem::not_an_object(expected("an object", value)))?;
        let mut known = 0;
        for (name, slot) in &layout.0 {
            let Some(value) = given.get(*name) else { continue };
            known += 1;
            reading.inside(name, |reading| match slot {
                _ if value.is_null() => Ok(()),
                Slot::Field(at) => self.fields[*at].take.as_ref().map_or(Ok(()), |take| take(draft, value, reading)),
                Slot::Group(inner) => self.take_group(inner, draft, value, reading),
            })?;
        }
        if known < given.len() {
            for name in given.keys().filter(|name| layout.0.iter().all(|(known, _)| known != name)) {
                if reading.is_envelope(name) {
                    continue;
                }
                reading.inside(name, |reading| {
                    reading.warn("this field is unknown, and is ignored");
                    Ok(())
                })?;
            }
        }
        Ok(())
    }

    pub fn schema(&self, book: &mut Book) -> Value {
        book.refer(self.name, |book| about(self.group_schema(self.layout(book.version), book), self.about))
    }

    fn group_schema(&self, layout: &Layout, book: &mut Book) -> Value {
        let (mut properties, mut required) = (Map::new(), Vec::new());
        for (name, slot) in &layout.0 {
            let schema = match slot {
                Slot::Field(index) => {
                    let field = &self.fields[*index];
                    required.extend(field.is_required.then_some(*name));
                    about((field.schema)(book), field.about)
                }
                Slot::Group(inner) => self.group_schema(inner, book),
            };
            properties.insert((*name).into(), schema);
        }
        let mut schema = json!({"type": "object", "properties": properties});
        if !required.is_empty() {
            schema["required"] = required.into();
        }
        schema
    }
}

fn about(mut schema: Value, description: &str) -> Value {
    if !description.is_empty() {
        schema["description"] = description.into();
    }
    schema
}
