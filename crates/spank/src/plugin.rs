//! One loaded plugin, and the calls into it. A site's plugins are trusted like its daemons.

#![allow(unsafe_code)]

use std::ffi::{c_char, c_int, c_uint};
use std::mem::ManuallyDrop;

use libloading::os::unix::{Library, RTLD_LAZY};
use sluice_config::PluginLine;

use crate::interface::{Handle, lasting, lasting_list, text};
use crate::{Argument, Hook, PluginOption};

const LONGEST_OPTION_NAME: usize = 75;
/// Before this release, `plugin_version` was the plugin's own, and the errors had other numbers.
const OLDEST_INTERFACE: c_uint = 21 << 16;

type Function = unsafe extern "C" fn(Handle, c_int, *mut *mut c_char) -> c_int;
type Callback = unsafe extern "C" fn(c_int, *const c_char, c_int) -> c_int;

unsafe extern "C" {
    safe fn sluice_spank_link();
}

/// `struct spank_option`
#[repr(C)]
pub(crate) struct RawOption {
    name: *const c_char,
    placeholder: *const c_char,
    usage: *const c_char,
    has_argument: c_int,
    value: c_int,
    callback: Option<Callback>,
}

#[derive(Clone)]
pub(crate) struct Registered {
    pub plugin: usize,
    pub shown: PluginOption,
    value: c_int,
    callback: Option<Callback>,
}

impl Registered {
    /// Its pointers have to be null or strings.
    pub unsafe fn copy(plugin: usize, raw: &RawOption) -> Option<Self> {
        // SAFETY: the caller vouches for it.
        let [name, placeholder, usage] =
            [raw.name, raw.placeholder, raw.usage].map(|it| Some(unsafe { text(it) }.ok()?.to_string()));
        let is_usable = |name: &String| (1..=LONGEST_OPTION_NAME).contains(&name.len()) && !name.contains([' ', '=']);
        let shown = PluginOption {
            variable: String::new(),
            plugin: String::new(),
            name: name.filter(is_usable)?,
            argument: *[Argument::None, Argument::Required, Argument::Optional].get(raw.has_argument as usize)?,
            placeholder: placeholder.unwrap_or_default(),
            usage: usage.unwrap_or_default(),
        };
        Some(Self { plugin, shown, value: raw.value, callback: raw.callback })
    }

    pub fn argument_for(&self, given: &[u8]) -> *mut c_char {
        match self.shown.argument {
            Argument::None => std::ptr::null_mut(),
            Argument::Optional if given.is_empty() => std::ptr::null_mut(),
            _ => lasting(given),
        }
    }

    pub fn accepts(&self, given: &[u8], is_remote: bool) -> bool {
        // SAFETY: the plugin has given it as such a function, and is never unloaded.
        self.callback
            .is_none_or(|callback| unsafe { callback(self.value, self.argument_for(given), is_remote.into()) } == 0)
    }
}

pub(crate) struct Plugin {
    pub name: String,
    pub line: PluginLine,
    /// Its threads and handlers may outlast its last hook.
    library: ManuallyDrop<Library>,
}

impl Plugin {
    pub fn load(line: PluginLine) -> Result<Self, String> {
        sluice_spank_link();
        // SAFETY: this runs the plugin's initialisers. See the head of this file.
        let opened = unsafe { Library::open(Some(&line.path), RTLD_LAZY) };
        let cause =
            |error: libloading::Error| std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string);
        let library = ManuallyDrop::new(opened.map_err(cause)?);
        // SAFETY: `SPANK_PLUGIN` defines these, as two strings and a number.
        let (name, kind, version) = unsafe {
            let string = |symbol: &str| Some(text(*library.get::<*const c_char>(symbol).ok()?).ok()?.to_string());
            (
                string("plugin_name"),
                string("plugin_type"),
                library.get::<*const c_uint>("plugin_version").map(|it| **it),
            )
        };
        match (name, kind.as_deref(), version) {
            (Some(name), Some("spank"), Ok(OLDEST_INTERFACE..)) => Ok(Self { name, line, library }),
            (Some(_), Some("spank"), _) => Err("it was built for an old Slurm, and has to be built again".into()),
            _ => Err("it is no SPANK plugin".into()),
        }
    }

    /// Those of its table `spank_options`.
    pub fn listed_options(&self, place: usize) -> Vec<Registered> {
        // SAFETY: the header declares the symbol as such a table, which ends with an option that has no name.
        unsafe {
            let Ok(table) = self.library.get::<*const RawOption>("spank_options").map(|it| *it) else {
                return Vec::new();
            };
            let listed = (0..).map(|index| &*table.add(index)).take_while(|option| !option.name.is_null());
            listed.filter_map(|option| Registered::copy(place, option)).collect()
        }
    }

    pub fn call(&self, place: usize, hook: Hook) -> c_int {
        let arguments: Vec<_> = self.line.arguments.iter().map(String::as_bytes).collect();
        // SAFETY: the header declares each hook as such a function, and the list has so many strings.
        unsafe {
            let Ok(function) = self.library.get::<Function>(hook.symbol()) else { return 0 };
            function(std::ptr::without_provenance_mut(place + 1), arguments.len() as c_int, lasting_list(&arguments))
        }
    }
}

/// Only while the process has one thread of Sluice's own.
pub(crate) fn set_process_variable(name: &str, value: &sluice_model::Text) {
    // SAFETY: no other thread of this program reads the variables yet, and plugins call `setenv` here themselves.
    unsafe { std::env::set_var(name, value.as_os_str()) }
}
