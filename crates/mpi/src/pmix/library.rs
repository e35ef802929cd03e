//! The system's libpmix, loaded at run time and never unloaded, behind safe calls.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int};
use std::ptr;
use std::sync::mpsc;

use bstr::ByteSlice;
use libloading::os::unix::{Library as Handle, RTLD_GLOBAL, RTLD_LAZY};
use nix::unistd::{getegid, geteuid};
use sluice_model::Environment;

use super::abi::{self, Context, Info, Module, OnDone, OnEvent, OnProvided, OnRegistered, Process, Status};
use super::attributes::List;

/// Every version from 2 on has this name.
const FILE: &str = "libpmix.so.2";
/// The major versions that have the interface in [`abi`].
pub const KNOWN_VERSIONS: [u32; 4] = [3, 4, 5, 6];

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot load {FILE} on this node (install PMIx, or add its folder to slurmd's LD_LIBRARY_PATH): {0}")]
    Load(String),
    #[error("this node's {FILE} is \"{0}\", and only the major versions {KNOWN_VERSIONS:?} are known to work")]
    UnknownVersion(String),
    #[error("this node's {FILE} is of version {0}: use --mpi=pmix or --mpi=pmix_v{0}")]
    OtherVersion(u32),
    #[error("{0} failed: {1}")]
    Call(&'static str, String),
}

impl From<libloading::Error> for Error {
    fn from(error: libloading::Error) -> Self {
        Self::Load(std::error::Error::source(&error).unwrap_or(&error).to_string())
    }
}

type RegisterHandler =
    unsafe extern "C" fn(*const Status, usize, *const Info, usize, OnEvent, OnRegistered, Context) -> Status;

pub struct Library {
    pub version: u32,
    describe: unsafe extern "C" fn(Status) -> *const c_char,
    init: unsafe extern "C" fn(*const Module, *const Info, usize) -> Status,
    register_handler: RegisterHandler,
    register_namespace: unsafe extern "C" fn(*const u8, c_int, *const Info, usize, OnDone, Context) -> Status,
    register_client: unsafe extern "C" fn(*const Process, u32, u32, Context, OnDone, Context) -> Status,
    deregister_namespace: unsafe extern "C" fn(*const u8, OnDone, Context),
    setup_fork: unsafe extern "C" fn(*const Process, *mut abi::Keys) -> Status,
    request_data: unsafe extern "C" fn(*const Process, OnProvided, Context) -> Status,
}

impl Library {
    pub fn load() -> Result<Self, Error> {
        // SAFETY: the library's initialisers need nothing from this program. Its plugins need its symbols global.
        let handle = Box::leak(Box::new(unsafe { Handle::open(Some(FILE), RTLD_LAZY | RTLD_GLOBAL) }?));
        // SAFETY: every version has this function, which returns a static string.
        let name = unsafe { abi::string(handle.get::<unsafe extern "C" fn() -> *const c_char>("PMIx_Get_version")?()) };
        let version = major_version(name).filter(|version| KNOWN_VERSIONS.contains(version));
        let version = version.ok_or_else(|| Error::UnknownVersion(name.to_str_lossy().into()))?;
        // SAFETY: the known versions declare each function with its field's type, and the handle is never closed.
        unsafe {
            Ok(Self {
                version,
                describe: *handle.get("PMIx_Error_string")?,
                init: *handle.get("PMIx_server_init")?,
                register_handler: *handle.get("PMIx_Register_event_handler")?,
                register_namespace: *handle.get("PMIx_server_register_nspace")?,
                register_client: *handle.get("PMIx_server_register_client")?,
                deregister_namespace: *handle.get("PMIx_server_deregister_nspace")?,
                setup_fork: *handle.get("PMIx_server_setup_fork")?,
                request_data: *handle.get("PMIx_server_dmodex_request")?,
            })
        }
    }

    pub fn init(&self, module: &'static Module, settings: &'static List) -> Result<(), Error> {
        // SAFETY: the library may keep both pointers, and they stay valid.
        self.check("PMIx_server_init", unsafe { (self.init)(module, settings.start(), settings.count()) })
    }

    pub fn register_handler(&self, events: &'static [Status], handler: OnEvent) -> Result<(), Error> {
        unsafe extern "C" fn registered(status: Status, _: usize, context: Context) {
            // SAFETY: the context is the one that `complete` made.
            unsafe { done(status, context) }
        }
        // SAFETY: the list stays valid, and the context is used once.
        self.complete("PMIx_Register_event_handler", |context| unsafe {
            (self.register_handler)(events.as_ptr(), events.len(), ptr::null(), 0, handler, registered, context)
        })
    }

    pub fn register_namespace(&self, member: &Process, local_size: usize, facts: &List) -> Result<(), Error> {
        let (name, local_size) = (member.namespace.as_ptr(), c_int::try_from(local_size).unwrap_or(c_int::MAX));
        // SAFETY: the name and the list outlive the operation, which `complete` waits for.
        self.complete("PMIx_server_register_nspace", |context| unsafe {
            (self.register_namespace)(name, local_size, facts.start(), facts.count(), Some(done), context)
        })
    }

    /// A client for this rank has to claim this process's own user and group, and know the namespace.
    pub fn register_client(&self, client: &Process) -> Result<(), Error> {
        let (uid, gid) = (geteuid().as_raw(), getegid().as_raw());
        // SAFETY: the client outlives the operation, which `complete` waits for.
        self.complete("PMIx_server_register_client", |context| unsafe {
            (self.register_client)(client, uid, gid, ptr::null_mut(), Some(done), context)
        })
    }

    /// This is when the library removes the files that clients have registered for that.
    pub fn deregister_namespace(&self, member: &Process) -> Result<(), Error> {
        self.complete("PMIx_server_deregister_nspace", |context| {
            // SAFETY: the name outlives the operation, which `complete` waits for.
            unsafe { (self.deregister_namespace)(member.namespace.as_ptr(), Some(done), context) };
            abi::SUCCESS
        })
    }

    pub fn variables(&self, client: &Process) -> Result<Environment, Error> {
        let mut list = ptr::null();
        // SAFETY: the call takes null for an empty list, and puts a list of its own there, which is never freed.
        let (status, entries) = unsafe { ((self.setup_fork)(client, &mut list), abi::strings(list)) };
        self.check("PMIx_server_setup_fork", status)?;
        Ok(entries.into_iter().filter_map(|entry| entry.split_once_str("=")).collect())
    }

    /// Has `receive` called, on the library's thread, once the local client has committed its data.
    pub fn request_data<F: FnOnce(Option<&[u8]>) + Send + 'static>(&self, client: &Process, receive: F) {
        unsafe extern "C" fn provided<F: FnOnce(Option<&[u8]>)>(
            status: Status,
            at: *const u8,
            size: usize,
            f: Context,
        ) {
            // SAFETY: the context is the box made below, and the data is valid during the call.
            let (receive, data) = unsafe { (Box::from_raw(f.cast::<F>()), abi::items(at, size)) };
            receive((status == abi::SUCCESS).then_some(data));
        }
        let context = Box::into_raw(Box::new(receive)).cast();
        // SAFETY: the library copies the client. It calls back once if it accepts the request, and otherwise this does.
        unsafe {
            let status = (self.request_data)(client, provided::<F>, context);
            if status != abi::SUCCESS {
                provided::<F>(status, ptr::null(), 0, context);
            }
        }
    }

    /// Starts an operation that ends by calling [`done`] with the context, and waits for that.
    fn complete(&self, name: &'static str, start: impl FnOnce(Context) -> Status) -> Result<(), Error> {
        let (sender, receiver) = mpsc::channel::<Status>();
        match start(Box::into_raw(Box::new(sender)).cast()) {
            abi::SUCCESS => self.check(name, receiver.recv().unwrap_or(abi::UNREACHABLE)),
            status => self.check(name, status),
        }
    }

    fn check(&self, name: &'static str, status: Status) -> Result<(), Error> {
        if matches!(status, abi::SUCCESS | abi::OPERATION_SUCCEEDED) {
            return Ok(());
        }
        // SAFETY: the call takes any number, and returns a static string.
        Err(Error::Call(name, unsafe { CStr::from_ptr((self.describe)(status)) }.to_string_lossy().into()))
    }
}

unsafe extern "C" fn done(status: Status, context: Context) {
    // SAFETY: the context is the box that `complete` made, and the library calls back once.
    let _ = unsafe { Box::from_raw(context.cast::<mpsc::Sender<Status>>()) }.send(status);
}

/// From "OpenPMIx 4.2.2rc2 (PMIx Standard: 4.2...", or "3.1.5".
fn major_version(name: &[u8]) -> Option<u32> {
    name.split_str(" ").find_map(|word| word.split_once_str(".")?.0.to_str().ok()?.parse().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_version_is_the_first_number() {
        assert_eq!(major_version(b"OpenPMIx 5.0.7a1 (PMIx Standard: 4.2, Stable ABI: 0.0)"), Some(5));
        assert_eq!(major_version(b"3.1.5"), Some(3));
        assert_eq!(major_version(b"Some PMIx"), None);
    }
}
