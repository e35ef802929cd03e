//! A script in this process.

use std::cell::RefCell;
use std::io::Read;
use std::path::Path;

use minicbor::{Decode, Encode};
use mlua::{Function, IntoLua, Lua, MultiValue};
use sluice_config::LogLevel;
use sluice_model::grammar::without_bom;
use sluice_model::{Text, describe};

use crate::codes::SUCCESS;
use crate::library;
use crate::value::Value;

const MOST_MEMORY: usize = 1 << 30;
const MOST_SOURCE: u64 = 16 << 20;

#[derive(Clone, Debug, thiserror::Error, Encode, Decode)]
#[error("{0}")]
pub struct Error(#[n(0)] pub String);

impl From<mlua::Error> for Error {
    fn from(error: mlua::Error) -> Self {
        let text = error.to_string();
        let cause = text.split("\nstack traceback:").next().unwrap_or_default();
        Self(cause.trim_start_matches("runtime error: ").trim_start_matches("syntax error: ").into())
    }
}

/// What a script can reach of the program that runs it.
pub trait Host {
    /// Without a level it is for the user.
    fn say(&mut self, level: Option<LogLevel>, text: Text);

    /// For one of `Source::functions` or `Source::tables`. The error is raised in the script.
    fn answer(&mut self, name: &str, arguments: Vec<Value>) -> Result<Vec<Value>, String>;
}

#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
pub struct Source {
    #[n(0)]
    pub file_name: String,
    #[n(1)]
    pub text: Text,
    #[n(2)]
    pub cluster: String,
    /// The functions that it has to define.
    #[n(3)]
    pub required: Vec<String>,
    /// The names in `slurm` that the host answers for, as are the next.
    #[n(4)]
    pub functions: Vec<String>,
    #[n(5)]
    pub tables: Vec<String>,
}

impl Source {
    pub fn read(path: &Path, cluster: &str) -> Result<Self, Error> {
        let mut text = Vec::new();
        let read = std::fs::File::open(path).and_then(|file| file.take(MOST_SOURCE + 1).read_to_end(&mut text));
        if read.map_err(|error| Error(format!("{}: {}", path.display(), describe(&error))))? as u64 > MOST_SOURCE {
            return Err(Error(format!("{} exceeds the limit of {} MiB", path.display(), MOST_SOURCE >> 20)));
        }
        let file_name = path.file_name().unwrap_or_default().to_string_lossy().into();
        Ok(Self { file_name, text: text.into(), cluster: cluster.into(), ..Self::default() })
    }

    /// Each is a list of names, parted by blanks.
    pub fn with(self, required: &str, functions: &str, tables: &str) -> Self {
        let names = |list: &str| list.split_whitespace().map(String::from).collect();
        Self { required: names(required), functions: names(functions), tables: names(tables), ..self }
    }

    /// Lua passes over a BOM and a `#!` line only in files that it reads itself.
    fn code(&self) -> Vec<u8> {
        let text = without_bom(&self.text);
        [if text.starts_with(b"#") { &b"--"[..] } else { b"" }, text].concat()
    }
}

#[derive(Clone, Debug, Encode, Decode)]
pub struct Call {
    /// If the script does not define it, the call succeeds.
    #[n(0)]
    pub function: String,
    #[n(1)]
    pub arguments: Vec<Value>,
}

impl Call {
    pub fn new(function: &str, arguments: impl IntoIterator<Item = Value>) -> Self {
        Self { function: function.into(), arguments: arguments.into_iter().collect() }
    }
}

#[derive(Clone, Debug, Default, Encode, Decode)]
pub struct Returned {
    #[n(0)]
    pub code: i64,
    /// The second value.
    #[n(1)]
    pub text: Option<Text>,
    /// As the function has left it.
    #[n(2)]
    pub first_argument: Value,
}

impl Returned {
    pub fn is_success(&self) -> bool {
        self.code == SUCCESS
    }
}

pub struct Script {
    lua: Lua,
    file_name: String,
}

impl Script {
    pub fn load(source: &Source, host: &mut dyn Host) -> Result<Self, Error> {
        #[allow(unsafe_code)]
        // SAFETY: this lets a script load C modules, such as luaposix. The site's scripts are trusted like its plugins.
        let lua = unsafe { Lua::unsafe_new() };
        lua.set_memory_limit(MOST_MEMORY)?;
        library::set_search_paths(&lua)?;
        library::install(&lua, &source.cluster, &source.functions, &source.tables)?;
        let script = Self { lua, file_name: source.file_name.clone() };
        script.with_host(host, |lua| lua.load(source.code()).set_name(format!("@{}", source.file_name)).exec())?;
        match source.required.iter().find(|name| script.function(name).is_none()) {
            Some(missing) => Err(Error(format!("{} defines no function {missing}", source.file_name))),
            None => Ok(script),
        }
    }

    pub fn call(&self, call: Call, host: &mut dyn Host) -> Result<Returned, Error> {
        let Some(function) = self.function(&call.function) else {
            return Ok(Returned { first_argument: call.arguments.into_iter().next().into(), ..Returned::default() });
        };
        let arguments =
            call.arguments.into_iter().map(|it| it.into_lua(&self.lua)).collect::<Result<MultiValue, _>>()?;
        let first = arguments.front().cloned().unwrap_or_default();
        let (code, text): (mlua::Value, mlua::Value) =
            self.with_host(host, |_| function.call(arguments)).map_err(|error| match error {
                mlua::Error::MemoryError(_) => {
                    Error(format!("{}: it needs more than {} MiB", self.file_name, MOST_MEMORY >> 20))
                }
                error => error.into(),
            })?;
        let code = match Value::read(&code, 0) {
            // Many scripts just end, which Slurm takes for success.
            Value::Nil => Some(SUCCESS),
            Value::Flag(_) => None,
            code => code.whole(),
        };
        let no_code = || Error(format!("{}: {} returned something else than a number", self.file_name, call.function));
        Ok(Returned {
            code: code.ok_or_else(no_code)?,
            text: Value::read(&text, 0).text(),
            first_argument: Value::read(&first, 0),
        })
    }

    fn function(&self, name: &str) -> Option<Function> {
        self.lua.globals().raw_get(name).ok()
    }

    fn with_host<T>(&self, host: &mut dyn Host, work: impl FnOnce(&Lua) -> mlua::Result<T>) -> mlua::Result<T> {
        let host = RefCell::new(host);
        self.lua.scope(|scope| library::connect(&self.lua, scope, &host).and_then(|()| work(&self.lua)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Default)]
    struct Listener(Vec<String>);

    impl Host for Listener {
        fn say(&mut self, level: Option<LogLevel>, text: Text) {
            self.0.push(format!("{level:?} {text}"));
        }

        fn answer(&mut self, name: &str, _: Vec<Value>) -> Result<Vec<Value>, String> {
            Ok(vec![name.into()])
        }
    }

    fn run(text: &str) -> Result<(Returned, Vec<String>), String> {
        let source = Source { file_name: "a.lua".into(), text: text.into(), ..Source::default() }.with("f", "", "jobs");
        let (mut host, call) = (Listener::default(), Call::new("f", [Value::table([("n", 1_u32.into())])]));
        let returned = Script::load(&source, &mut host).and_then(|script| script.call(call, &mut host));
        returned.map(|returned| (returned, host.0)).map_err(|error| error.0)
    }

    #[test]
    fn a_script_changes_its_argument_and_speaks() {
        let text = "\u{feff}#!/usr/bin/lua\r\nfunction f(t)\r\n t.n = t.n + 1; t.t = t; slurm.log_user('100%')\r\n\
            slurm.log_info('%d %s', t.n, slurm.jobs); return slurm.ESLURM_INVALID_QOS, 'no' end";
        let (returned, said) = run(text).unwrap();
        assert_eq!((returned.code, returned.text), (2066, Some("no".into())));
        assert_eq!(returned.first_argument.field("n"), &Value::Real(2.0));
        assert_eq!(said, ["None 100%", "Some(Info) 2 jobs"]);
    }

    #[test]
    fn faults_name_the_file_and_the_line() {
        assert_eq!(run("\nfunction f() error('no') end").unwrap_err(), "a.lua:2: no");
        assert_eq!(run("g = 1").unwrap_err(), "a.lua defines no function f");
        assert!(run("function f() return false end").unwrap_err().ends_with("else than a number"));
    }
}
