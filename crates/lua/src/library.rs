//! The table `slurm`, as every script finds it.

use std::cell::RefCell;
use std::env::consts::ARCH;

use mlua::{Function, Lua, MultiValue, Scope, Table};
use sluice_config::LogLevel;
use sluice_model::Text;
use sluice_model::grammar::TimeLimit;

use crate::script::Host;
use crate::value::{INFINITE, NO_VAL, Value};

/// `None`: for the user.
const LOGS: [(&str, Option<LogLevel>); 9] = [
    ("log_user", None),
    ("user_msg", None),
    ("log_error", Some(LogLevel::Error)),
    ("log_info", Some(LogLevel::Info)),
    ("log_verbose", Some(LogLevel::Verbose)),
    ("log_debug", Some(LogLevel::Debug)),
    ("log_debug2", Some(LogLevel::Debug2)),
    ("log_debug3", Some(LogLevel::Debug3)),
    ("log_debug4", Some(LogLevel::Debug4)),
];
/// Where the functions find the host of the call that is under way.
const SAY: &str = "say";
const ASK: &str = "ask";
const TABLES: &str = "tables";

/// `functions` and `tables` name those that the host answers for.
pub(crate) fn install(lua: &Lua, cluster: &str, functions: &[String], tables: &[String]) -> mlua::Result<()> {
    let slurm = lua.create_table_from(crate::codes::constants())?;
    slurm.set("CLUSTER_NAME", cluster)?;
    let format: Function = lua.globals().get::<Table>("string")?.get("format")?;
    for (name, level) in LOGS {
        let format = format.clone();
        let log = move |lua: &Lua, words: MultiValue| match words.len() {
            // A lone text may have a `%` that is not meant for this.
            1 => say(lua, level, format.call(words.clone()).or_else(|_| format.call(("%s", words)))?),
            // Lua 5.1 takes a fraction for `%d`.
            _ => say(lua, level, format.call(words.clone()).or_else(|_| format.call(without_fractions(words)))?),
        };
        slurm.set(name, lua.create_function(log)?)?;
    }
    slurm.set("error", lua.create_function(|lua, text| say(lua, Some(LogLevel::Error), text))?)?;
    slurm.set("log", lua.create_function(log_at_level)?)?;
    slurm.set("time_str2mins", lua.create_function(|_, text: String| Ok(minutes(&text)))?)?;
    slurm.set("job_info_to_string", lua.create_function(|_, job: mlua::Value| Ok(listed(&Value::read(&job, 0))))?)?;
    for name in functions {
        let asked = name.clone();
        slurm.set(&**name, lua.create_function(move |lua, words: MultiValue| ask(lua, &asked, words))?)?;
    }
    let tables = tables.to_vec();
    let look_up = move |lua: &Lua, (_, name): (Table, mlua::Value)| match name.to_string() {
        Ok(name) if tables.contains(&name) => table_for_this_call(lua, &name),
        _ => Ok(mlua::Nil),
    };
    slurm.set_metatable(Some(lua.create_table_from([("__index", lua.create_function(look_up)?)])?))?;
    // Debian's Slurm has Lua 5.1, and this is what scripts for that miss first.
    lua.globals().set("unpack", lua.globals().get::<Table>("table")?.get::<Function>("unpack")?)?;
    lua.globals().set("slurm", slurm)
}

/// Adds the distributions' folders of modules, and takes out the working directory, which may be anyone's.
pub(crate) fn set_search_paths(lua: &Lua) -> mlua::Result<()> {
    let package: Table = lua.globals().get("package")?;
    let of_c = format!("/usr/lib64/lua/5.4/?.so;/usr/lib/{ARCH}-linux-gnu/lua/5.4/?.so;/usr/lib/lua/5.4/?.so");
    for (name, more) in [("path", "/usr/share/lua/5.4/?.lua;/usr/share/lua/5.4/?/init.lua"), ("cpath", &of_c)] {
        let usual: String = package.get(name)?;
        package
            .set(name, usual.split(';').filter(|it| it.starts_with('/')).chain([more]).collect::<Vec<_>>().join(";"))?;
    }
    Ok(())
}

/// For as long as the scope lasts.
pub(crate) fn connect<'scope>(
    lua: &Lua,
    scope: &'scope Scope<'scope, '_>,
    host: &'scope RefCell<&mut dyn Host>,
) -> mlua::Result<()> {
    let say = scope.create_function(|_, (level, text): (Option<u8>, mlua::BString)| {
        host.borrow_mut().say(level.map(LogLevel::numbered), Text::from(&text[..]));
        Ok(())
    })?;
    let ask = scope.create_function(|_, (name, words): (String, MultiValue)| {
        let arguments = words.iter().map(|word| Value::read(word, 0)).collect();
        host.borrow_mut().answer(&name, arguments).map(mlua::Variadic::from).map_err(mlua::Error::runtime)
    })?;
    lua.set_named_registry_value(TABLES, lua.create_table()?)?;
    lua.set_named_registry_value(SAY, say)?;
    lua.set_named_registry_value(ASK, ask)
}

fn say(lua: &Lua, level: Option<LogLevel>, text: mlua::Value) -> mlua::Result<()> {
    lua.named_registry_value::<Function>(SAY)?.call((level.map(|level| level as u8), text))
}

fn ask(lua: &Lua, name: &str, words: MultiValue) -> mlua::Result<MultiValue> {
    lua.named_registry_value::<Function>(ASK)?.call((name, words))
}

fn table_for_this_call(lua: &Lua, name: &str) -> mlua::Result<mlua::Value> {
    let known: Table = lua.named_registry_value(TABLES)?;
    if !known.contains_key(name)? {
        known.set(name, ask(lua, name, MultiValue::new())?.pop_front())?;
    }
    known.get(name)
}

fn without_fractions(words: MultiValue) -> MultiValue {
    words
        .into_iter()
        .map(|it| if let mlua::Value::Number(it) = it { mlua::Value::Integer(it as i64) } else { it })
        .collect()
}

fn listed(job: &Value) -> String {
    job.fields().filter_map(|(name, value)| Some(format!("{name}={}\n", value.text()?))).collect()
}

/// The manuals give the level both first and last. 0 is `info`.
fn log_at_level(lua: &Lua, (first, second): (mlua::Value, mlua::Value)) -> mlua::Result<()> {
    let (level, text) = if first.is_string() { (second, first) } else { (first, second) };
    let level = Value::read(&level, 0).whole::<u8>().unwrap_or(0);
    say(lua, Some(LogLevel::numbered(level.saturating_add(LogLevel::Info as u8))), text)
}

fn minutes(text: &str) -> u32 {
    match text.parse() {
        Ok(TimeLimit::Minutes(minutes)) => minutes.get(),
        Ok(TimeLimit::Unlimited) => INFINITE,
        Err(_) => NO_VAL,
    }
}
