//! Reading text in chunks of whole records.

use std::io::{self, BufReader, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use unbend::{Error, Result};

use super::cells::{ends_line, last_boundary, unclosed_quote};

use crate::RECORD_LIMIT;
use crate::blob::Blob;

/// How many bytes at the end of a file are sure to be in its last chunk.
pub const TAIL: usize = 1 << 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Compression {
    None,
    Gzip,
    Zstd,
}

struct Counted<R>(R, Arc<AtomicU64>);

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&count| _ = self.1.fetch_add(count as u64, Ordering::Relaxed))
    }
}

/// A buffer that is reused, since fresh pages are expensive.
#[derive(Default)]
pub struct Buffer {
    bytes: Vec<u8>,
    pub length: usize,
    /// How many bytes at the start are known to hold no quote.
    unquoted: usize,
}

impl Buffer {
    pub fn text(&self) -> &[u8] {
        &self.bytes[..self.length]
    }

    fn make_room(&mut self, length: usize) {
        self.bytes.resize(self.bytes.len().max(length), 0);
    }
}

/// A file's text as UTF-8.
pub struct Stream {
    reader: Box<dyn Read + Send>,
    /// The bytes of the file that were read since they were last reported.
    unreported: Arc<AtomicU64>,
    /// What was read beyond the last chunk.
    carried: Vec<u8>,
    chunks: u32,
    /// The size that chunks grow to.
    pub largest: usize,
    pub ended: bool,
}

impl Stream {
    pub fn open(
        blob: &Blob,
        compression: Compression,
        encoding: Option<&'static encoding_rs::Encoding>,
    ) -> Result<Self> {
        let unreported = Arc::<AtomicU64>::default();
        let raw = Counted(blob.reader()?, unreported.clone());
        let unpacked: Box<dyn Read + Send> = match compression {
            Compression::None => Box::new(raw),
            Compression::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(BufReader::with_capacity(1 << 16, raw))),
            Compression::Zstd => Box::new(zstd::Decoder::new(raw)?),
        };
        let reader = encoding_rs_io::DecodeReaderBytesBuilder::new()
            // Text that is named as UTF-8 is passed on as it is, so that a bad byte is found and not replaced.
            .encoding(encoding.filter(|&encoding| encoding != encoding_rs::UTF_8))
            .bom_override(true)
            .utf8_passthru(true)
            .strip_bom(true)
            .build(unpacked);
        Ok(Self {
            reader: Box::new(reader),
            unreported,
            carried: Vec::new(),
            chunks: 0,
            largest: 1 << 20,
            ended: false,
        })
    }

    /// Reads until `buffer` holds `length` bytes or the text ends.
    pub fn fill(&mut self, buffer: &mut Buffer, length: usize) -> Result<()> {
        while buffer.length < length && !self.ended {
            buffer.make_room(length.min(2 * buffer.length + (1 << 14)));
            // What is read at a time is still in the processor's cache when it is searched for quotes.
            let end = length.min(buffer.bytes.len()).min(buffer.length + (1 << 17));
            match self.reader.read(&mut buffer.bytes[buffer.length..end]) {
                Ok(count) => (buffer.length, self.ended) = (buffer.length + count, count == 0),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(Error::new(format!("it is cut short or damaged ({error})"))),
            }
            let unsearched = &buffer.text()[buffer.unquoted..];
            buffer.unquoted += memchr::memchr(b'"', unsearched).unwrap_or(unsearched.len());
        }
        Ok(())
    }

    pub fn skip(&mut self, length: usize) -> Result<()> {
        self.fill(&mut Buffer::default(), length)
    }

    pub fn is_at_start(&self) -> bool {
        self.chunks == 0
    }

    /// Reads the next chunk into `buffer`, and returns the bytes of the file that it took. `None` at the end.
    pub fn next(&mut self, buffer: &mut Buffer, delimiter: u8) -> Result<Option<u64>> {
        if self.ended {
            return Ok(None);
        }
        buffer.make_room(self.carried.len());
        buffer.bytes[..self.carried.len()].copy_from_slice(&self.carried);
        (buffer.length, buffer.unquoted) = (self.carried.len(), 0);
        // Chunks start small, so that a modest file still uses every thread.
        let mut size = self.largest.min((1 << 18) << (self.chunks / 2).min(8));
        self.chunks += 1;
        loop {
            self.fill(buffer, size + TAIL)?;
            // The tail is held back, so that the last chunk has the whole footer.
            let has_record = |&end: &usize| end > 1 << 10 || !buffer.text()[..end].trim_ascii().is_empty();
            match if self.ended {
                Some(buffer.length)
            } else {
                last_boundary(buffer.text(), buffer.unquoted, size, delimiter).filter(has_record)
            } {
                Some(end) => {
                    // Line breaks go with the record after them, so that one chunk sees the whole of a run of blank
                    // lines.
                    let last = buffer.text()[..end].iter().rposition(|&byte| !ends_line(byte) && byte != b' ');
                    let end = last
                        .filter(|_| !self.ended)
                        .and_then(|last| Some(last + buffer.text()[last..end].iter().copied().position(ends_line)?))
                        .unwrap_or(end);
                    self.carried.clear();
                    self.carried.extend_from_slice(&buffer.text()[end..]);
                    buffer.length = end;
                    return Ok(Some(self.unreported.swap(0, Ordering::Relaxed)));
                }
                None if size >= RECORD_LIMIT => return Err(too_long(buffer.text()).at_row(1)),
                None => size *= 2,
            }
        }
    }
}

pub fn too_long(text: &[u8]) -> Error {
    let limit = format!("the limit of {} MB for a record", RECORD_LIMIT >> 20);
    match text.contains(&b'"') {
        true => Error::new(format!("{} within {limit}", unclosed_quote().message()))
            .with_hint(unclosed_quote().hint().unwrap_or_default()),
        false => Error::new(format!("a line is longer than {limit}")),
    }
}
