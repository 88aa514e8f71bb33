//! A pipe that a worker opens by its address. It is none of the standard streams, which belong to the FFI.

use std::io;

use crate::Layer;

/// Both ends of a new pipe.
#[derive(Debug)]
pub struct Pipe {
    reader: Reader,
    writer: Writer,
    path: Name,
}

#[cfg(unix)]
type Name = tempfile::TempPath;
/// A pipe on Windows needs none.
#[cfg(windows)]
#[derive(Debug)]
struct Name;

#[cfg(unix)]
pub use std::fs::{File as Reader, File as Writer};
#[cfg(windows)]
pub use std::io::{PipeReader as Reader, PipeWriter as Writer};

/// The end that the worker is to take. Once it has, this is dropped, so that each side sees when the other ends.
#[derive(Debug)]
pub struct Offer {
    /// How the worker opens it.
    pub address: String,
    _held: Box<dyn std::fmt::Debug + Send + Sync>,
}

impl Pipe {
    /// A FIFO, since Wine hands a program no descriptors but the standard ones.
    #[cfg(unix)]
    pub fn new() -> io::Result<Self> {
        let make = |path: &std::path::Path| Ok(nix::unistd::mkfifo(path, nix::sys::stat::Mode::S_IRWXU)?);
        let path = tempfile::Builder::new().prefix("callconv-pipe-").make(make)?.into_temp_path();
        // Either end alone would wait for the other to be opened.
        let _both = Reader::options().read(true).write(true).open(&path)?;
        Ok(Self { reader: Reader::open(&path)?, writer: Writer::options().write(true).open(&path)?, path })
    }

    /// An anonymous pipe.
    #[cfg(windows)]
    pub fn new() -> io::Result<Self> {
        io::pipe().map(|(reader, writer)| Self { reader, writer, path: Name })
    }

    /// The end to write to, and the other for a worker on this layer.
    pub fn offer_reader(self, layer: Layer) -> (Writer, Offer) {
        (self.writer, offer(self.reader, self.path, layer))
    }

    /// The end to read from, and the other for a worker on this layer.
    pub fn offer_writer(self, layer: Layer) -> (Reader, Offer) {
        (self.reader, offer(self.writer, self.path, layer))
    }
}

#[cfg(unix)]
fn offer(end: std::fs::File, path: Name, layer: Layer) -> Offer {
    Offer { address: layer.path(&path), _held: Box::new((end, path)) }
}

/// The worker copies the handle out of this process. One that it inherited would not get past every launcher.
#[cfg(windows)]
fn offer(end: impl Into<std::os::windows::io::OwnedHandle>, _: Name, _: Layer) -> Offer {
    let end = end.into();
    let handle = std::os::windows::io::AsRawHandle::as_raw_handle(&end) as usize;
    Offer { address: format!("{}#{handle}", std::process::id()), _held: Box::new(end) }
}
