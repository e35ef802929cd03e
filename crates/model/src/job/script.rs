//! What no node could run as a batch script.

use crate::grammar::without_bom;
use bstr::ByteSlice;

/// The script as it is to be stored, or what is wrong with it.
pub fn runnable_script(bytes: &[u8]) -> Result<&[u8], &'static str> {
    let text = without_bom(bytes);
    fault(text).map_or(Ok(text), Err)
}

fn fault(text: &[u8]) -> Option<&'static str> {
    if text.is_empty() {
        Some("Batch script is empty!")
    } else if text.trim_ascii().is_empty() {
        Some("Batch script contains only whitespace!")
    } else if !text.starts_with(b"#!") {
        Some(
            "This does not look like a batch script.  The first\n\
             line must start with #! followed by the path to an interpreter.\n\
             For instance: #!/bin/sh",
        )
    } else if text.contains(&0) {
        Some("The Slurm controller does not allow scripts that\ncontain a NULL character '\\0'.")
    } else if text.contains_str("\r\n") {
        Some("Batch script contains DOS line breaks (\\r\\n)\ninstead of expected UNIX line breaks (\\n).")
    } else {
        None
    }
}
