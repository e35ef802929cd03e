//! A count of one trackable resource.

use sluice_model::Name;

use crate::shape::{Table, object};

#[derive(Clone, Debug, Default)]
pub struct TresCount {
    /// `cpu`, `gres` and so on.
    pub kind: Name,
    pub name: Name,
    pub id: u32,
    pub count: i64,
}

/// What a request says of one.
#[derive(Clone, Debug, Default)]
pub struct GivenTres {
    pub kind: Name,
    pub name: Name,
    pub id: Option<u32>,
    pub count: Option<i64>,
}

object!(shows TresCount, takes GivenTres, "tres", "A count of one trackable resource.", fields);

fn fields(t: &mut Table<TresCount, GivenTres>) {
    t.shows_part("type", "Its kind, such as cpu or gres", |it| &it.kind).required().and_takes(|it, v| it.kind = v);
    t.shows_part("name", "Its name within that kind", |it| &it.name).and_takes(|it, v| it.name = v);
    t.shows("id", "Its number in accounting", |it| it.id).and_takes(|it, v| it.id = Some(v));
    t.shows("count", "How many", |it| it.count).and_takes(|it, v| it.count = Some(v));
}
