//! One request to a real `slurmrestd`.

use std::io::{self, Write};
use std::os::unix::net::UnixStream;
use std::sync::Once;
use std::time::Duration;

use bstr::ByteSlice;
use sluice_rest::server::{self, Options, Privileges, UserCheck};

use crate::{cluster, jail};

const SOCKET: &str = "/tmp/rest.socket";

/// `METHOD PATH`, headers, an empty line and the body.
pub fn request(input: &[u8]) {
    static START: Once = Once::new();
    START.call_once(start);
    let (head, body) = input.split_once_str("\n\n").unwrap_or((input, b""));
    let (first, headers) = head.split_once_str("\n").unwrap_or((head, b"Accept: */*"));
    let own = format!(" HTTP/1.1\nHost: h\nConnection: close\nContent-Length: {}\n", body.len());
    let request = [first, own.as_bytes(), headers, b"\n\n", body].concat();
    cluster::afresh(|| {
        jail::quietly(|| {
            let mut stream = UnixStream::connect(SOCKET).unwrap();
            _ = stream.write_all(&request).and_then(|()| stream.shutdown(std::net::Shutdown::Write));
            _ = io::copy(&mut stream, &mut io::sink());
        });
    });
}

fn start() {
    _ = std::fs::remove_file(SOCKET);
    let privileges = Privileges { check: UserCheck::Disabled, ..Privileges::default() };
    let options = Options { addresses: vec![format!("unix:{SOCKET}")], privileges, ..Options::default() };
    std::thread::spawn(|| server::run(options));
    while UnixStream::connect(SOCKET).is_err() {
        std::thread::sleep(Duration::from_millis(10));
    }
}
