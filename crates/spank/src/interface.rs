//! The functions of `spank.h`. Each trusts a plugin's pointers to be null, or what the header says that they are.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int, c_void};

use sluice_model::{Environment, Text};

use crate::items::{Error, Item, item};
use crate::plugin::{RawOption, Registered};
use crate::scene::{Scene, scene};
use crate::{Context, Hook, Level};

/// It is a number, and is never read through.
pub(crate) type Handle = *mut c_void;

/// Runs the work with the plugin's place.
fn answer(handle: Handle, work: impl FnOnce(&mut Scene, usize) -> Result<(), Error>) -> c_int {
    let mut scene = scene();
    let plugin = handle.addr().checked_sub(1).filter(|place| *place < scene.plugin_names.len());
    plugin
        .ok_or(Error::BadArgument)
        .and_then(|plugin| work(&mut scene, plugin))
        .map_or_else(|error| error as c_int, |()| 0)
}

pub(crate) unsafe fn text(pointer: *const c_char) -> Result<Text, Error> {
    // SAFETY: it is not null, so the caller vouches for a string.
    (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }.to_bytes().into()).ok_or(Error::BadArgument)
}

/// A plugin may keep it for good. No process serves more than one job, so little is lost.
pub(crate) fn lasting(text: &[u8]) -> *mut c_char {
    CString::new(text.split(|byte| *byte == 0).next().unwrap_or_default()).unwrap_or_default().into_raw()
}

pub(crate) fn lasting_list(texts: &[impl std::ops::Deref<Target = [u8]>]) -> *mut *mut c_char {
    Vec::leak(texts.iter().map(|text| lasting(text)).chain([std::ptr::null_mut()]).collect()).as_mut_ptr()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sluice_spank_item(
    handle: Handle,
    number: c_int,
    key: u32,
    first: *mut c_void,
    second: *mut c_void,
) -> c_int {
    answer(handle, |scene, _| {
        let found = item(scene, number, key)?;
        if first.is_null() || (second.is_null() && matches!(found, Item::Arguments(_) | Item::Groups(_))) {
            return Err(Error::BadArgument);
        }
        // SAFETY: the header gives the types that each item's pointers have.
        unsafe {
            match found {
                Item::Short(number) => first.cast::<u16>().write(number),
                Item::Word(number) => first.cast::<u32>().write(number),
                Item::Long(number) => first.cast::<u64>().write(number),
                Item::Text(text) => first.cast::<*mut c_char>().write(lasting(&text)),
                Item::Variables(variables) => first.cast::<*mut *mut c_char>().write(lasting_list(&variables)),
                Item::Arguments(words) => {
                    first.cast::<c_int>().write(words.len() as c_int);
                    second.cast::<*mut *mut c_char>().write(lasting_list(&words));
                }
                Item::Groups(groups) => {
                    second.cast::<c_int>().write(groups.len() as c_int);
                    first.cast::<*mut u32>().write(groups.leak().as_mut_ptr());
                }
            }
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sluice_spank_say(level: c_int, line: *const c_char) {
    let level = [Level::Error, Level::Notice, Level::Info, Level::Verbose].get(level as usize).copied();
    // SAFETY: variadic.c has just formatted it.
    let line = unsafe { text(line) }.unwrap_or_default();
    scene().say(level.unwrap_or(Level::Debug), line.to_string().trim_end().into());
}

#[unsafe(no_mangle)]
extern "C" fn spank_strerror(error: c_int) -> *const c_char {
    Error::words(error).as_ptr()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn spank_symbol_supported(symbol: *const c_char) -> c_int {
    // SAFETY: see the head of this file.
    unsafe { text(symbol) }.map_or(-1, |symbol| Hook::SYMBOLS.iter().any(|it| it.as_bytes() == &*symbol).into())
}

#[unsafe(no_mangle)]
extern "C" fn spank_remote(handle: Handle) -> c_int {
    if handle.is_null() { -1 } else { (scene().context == Some(Context::Remote)).into() }
}

#[unsafe(no_mangle)]
extern "C" fn spank_context() -> c_int {
    scene().context.map_or(0, |context| context as c_int)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn spank_option_register(handle: Handle, option: *const RawOption) -> c_int {
    answer(handle, |scene, plugin| {
        // SAFETY: see the head of this file.
        let option = unsafe { option.as_ref().and_then(|option| Registered::copy(plugin, option)) };
        let is_new = |option: &Registered| scene.options.iter().all(|it| it.shown.name != option.shown.name);
        let option = option.filter(|option| scene.hook == Some(Hook::Init) && is_new(option));
        scene.options.push(option.ok_or(Error::BadArgument)?);
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn spank_option_getopt(
    handle: Handle,
    option: *const RawOption,
    argument: *mut *mut c_char,
) -> c_int {
    answer(handle, |scene, plugin| {
        // SAFETY: see the head of this file.
        let (option, argument) =
            unsafe { (option.as_ref().and_then(|it| Registered::copy(plugin, it)), argument.as_mut()) };
        let option = option.ok_or(Error::BadArgument)?;
        if matches!(scene.hook, Some(Hook::Init | Hook::TaskPostFork | Hook::SlurmdExit | Hook::Exit)) {
            return Err(Error::Unavailable);
        }
        let given = scene.given.get(&scene.variable(plugin, &option.shown.name)).ok_or(Error::Generic)?;
        argument.into_iter().for_each(|argument| *argument = option.argument_for(given));
        Ok(())
    })
}

type Variables = fn(&mut Scene) -> Result<&mut Environment, Error>;

fn of_tasks(scene: &mut Scene) -> Result<&mut Environment, Error> {
    if scene.context == Some(Context::Remote) { Ok(&mut scene.environment) } else { Err(Error::NotRemote) }
}

fn of_control(scene: &mut Scene) -> Result<&mut Environment, Error> {
    let is_command = matches!(scene.context, Some(Context::Local | Context::Allocator));
    if is_command { Ok(&mut scene.control_variables) } else { Err(Error::NotLocal) }
}

unsafe fn get(variables: Variables, handle: Handle, name: *const c_char, buffer: *mut c_char, size: c_int) -> c_int {
    answer(handle, |scene, _| {
        let room = usize::try_from(size).ok().and_then(|size| size.checked_sub(1)).filter(|_| !buffer.is_null());
        // SAFETY: see the head of this file.
        let (name, room) = (unsafe { text(name) }?, room.ok_or(Error::BadArgument)?);
        let value = variables(scene)?.get(&name.to_string()).ok_or(Error::NoVariable)?;
        let copied = [&value[..value.len().min(room)], b"\0"].concat();
        // SAFETY: the buffer has `room` bytes, and one more.
        unsafe { buffer.copy_from_nonoverlapping(copied.as_ptr().cast(), copied.len()) };
        if value.len() > room { Err(Error::NoSpace) } else { Ok(()) }
    })
}

unsafe fn set(
    variables: Variables,
    handle: Handle,
    name: *const c_char,
    value: *const c_char,
    overwrites: c_int,
) -> c_int {
    answer(handle, |scene, _| {
        // SAFETY: see the head of this file.
        let (name, value) = unsafe { (text(name)?.to_string(), text(value)?) };
        let variables = variables(scene)?;
        match variables.get(&name) {
            _ if name.is_empty() || name.contains('=') => return Err(Error::BadArgument),
            Some(_) if overwrites == 0 => return Err(Error::VariableExists),
            _ => variables.set_text(&name, value),
        }
        Ok(())
    })
}

unsafe fn unset(variables: Variables, handle: Handle, name: *const c_char) -> c_int {
    answer(handle, |scene, _| {
        // SAFETY: see the head of this file.
        variables(scene)?.remove(&unsafe { text(name) }?.to_string());
        Ok(())
    })
}

macro_rules! export {
    ($($name:ident = $work:ident($variables:ident $(, $argument:ident: $type:ty)*);)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(handle: Handle, name: *const c_char $(, $argument: $type)*) -> c_int {
            // SAFETY: see the head of this file.
            unsafe { $work($variables, handle, name $(, $argument)*) }
        }
    )*};
}

export! {
    spank_getenv = get(of_tasks, buffer: *mut c_char, size: c_int);
    spank_setenv = set(of_tasks, value: *const c_char, overwrites: c_int);
    spank_unsetenv = unset(of_tasks);
    spank_job_control_getenv = get(of_control, buffer: *mut c_char, size: c_int);
    spank_job_control_setenv = set(of_control, value: *const c_char, overwrites: c_int);
    spank_job_control_unsetenv = unset(of_control);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn spank_prepend_task_argv(handle: Handle, count: c_int, words: *const *const c_char) -> c_int {
    answer(handle, |scene, _| {
        if !matches!(scene.hook, Some(Hook::TaskInitPrivileged | Hook::TaskInit)) {
            return Err(Error::NotTask);
        }
        let count = usize::try_from(count).ok().filter(|_| !words.is_null()).ok_or(Error::BadArgument)?;
        // SAFETY: there are so many, and a null ends them early.
        scene.wrapper.splice(..0, (0..count).map_while(|place| unsafe { text(*words.add(place)) }.ok()));
        Ok(())
    })
}
