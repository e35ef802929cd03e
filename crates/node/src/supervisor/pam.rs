//! `UsePAM`: a session of the service `slurm` around each step. Its tasks inherit what that does to the supervisor.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int, c_void};

use libloading::Library;

const PAM_RUSER: c_int = 8;
const PAM_ESTABLISH_CRED: c_int = 2;
const PAM_DELETE_CRED: c_int = 4;
const PAM_CONV_ERR: c_int = 19;
const PAM_SILENT: c_int = 0x8000;

type Handle = *mut c_void;

/// `struct pam_conv`
#[repr(C)]
struct Conversation(extern "C" fn(c_int, *const c_void, *mut c_void, *mut c_void) -> c_int, usize);

/// Nobody is there to answer.
extern "C" fn decline(_: c_int, _: *const c_void, _: *mut c_void, _: *mut c_void) -> c_int {
    PAM_CONV_ERR
}

static CONVERSATION: Conversation = Conversation(decline, 0);

/// Dropping it closes it.
pub struct Session {
    library: Library,
    handle: Handle,
    is_open: bool,
}

impl Session {
    pub fn open(user: &str) -> Result<Self, Box<dyn std::error::Error>> {
        type Start = unsafe extern "C" fn(*const c_char, *const c_char, *const Conversation, *mut Handle) -> c_int;
        type SetItem = unsafe extern "C" fn(Handle, c_int, *const c_char) -> c_int;
        let (user, mut handle) = (CString::new(user)?, std::ptr::null_mut());
        // SAFETY: the types are those of pam_start(3) and pam_set_item(3), which copy the strings.
        let library = unsafe {
            let library = Library::new("libpam.so.0")?;
            if library.get::<Start>("pam_start")?(c"slurm".as_ptr(), user.as_ptr(), &CONVERSATION, &mut handle) != 0 {
                return Err("pam_start failed".into());
            }
            library.get::<SetItem>("pam_set_item")?(handle, PAM_RUSER, user.as_ptr());
            library
        };
        let mut session = Self { library, handle, is_open: false };
        session.call("pam_setcred", PAM_ESTABLISH_CRED | PAM_SILENT)?;
        session.call("pam_open_session", PAM_SILENT)?;
        session.is_open = true;
        Ok(session)
    }

    fn call(&self, function: &str, flags: c_int) -> Result<(), Box<dyn std::error::Error>> {
        // SAFETY: each of the functions that this file names takes the handle and a number, as does pam_strerror(3).
        unsafe {
            let code = self.library.get::<unsafe extern "C" fn(Handle, c_int) -> c_int>(function)?(self.handle, flags);
            if code == 0 {
                return Ok(());
            }
            let words = self.library.get::<unsafe extern "C" fn(Handle, c_int) -> *const c_char>("pam_strerror")?;
            Err(format!("{function}: {}", CStr::from_ptr(words(self.handle, code)).to_string_lossy()).into())
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if self.is_open {
            _ = self.call("pam_close_session", PAM_SILENT);
            _ = self.call("pam_setcred", PAM_DELETE_CRED | PAM_SILENT);
        }
        _ = self.call("pam_end", 0);
    }
}
