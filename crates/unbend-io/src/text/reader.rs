//! A text file as a source, read in chunks on several threads.

use std::sync::{Arc, Mutex};

use unbend::Result;
use unbend::source::{Column, DateOrder, Fault, Field, Reader, Want, Wanted};

use super::TextFile;
use super::chunks::{Buffer, Stream};
use super::decode::Decoder;
use crate::blob::lock;
use crate::part::{Format, Part};

impl Part for TextFile {
    fn names(&self) -> &[String] {
        &self.header.names
    }

    fn field(&self, column: usize) -> Result<Option<Field>> {
        self.field_of(column)
    }

    fn needs_spellings(&self, column: usize) -> Result<bool> {
        self.holds_quantities(column).map(|holds| !holds)
    }

    fn date_order(&self, column: usize) -> Result<Option<DateOrder>> {
        self.order_of_dates(column)
    }

    fn format(&self) -> Format {
        self.format
    }

    fn is_slow(&self) -> bool {
        true
    }

    fn size(&self) -> u64 {
        self.blob.length
    }

    fn readers(&self, wanted: Vec<Wanted>, count: usize) -> Result<Vec<Box<dyn Reader + '_>>> {
        let mut stream = self.stream()?;
        // Small chunks stay in the processor's cache, but the sums of levels or of many columns are costly to merge
        // after each.
        if wanted.len() > 32 || wanted.iter().any(|wanted| wanted.want != Want::Numbers) {
            stream.largest *= 4;
        }
        let stream = Arc::new(Mutex::new(stream));
        let reader = |_| {
            let decoder = Decoder::new(self, &wanted)?;
            Ok(Box::new(TextReader {
                file: self,
                stream: stream.clone(),
                buffer: Buffer::default(),
                decoder,
                is_first: false,
                is_last: false,
            }) as _)
        };
        (0..count).map(reader).collect()
    }

    fn notes(&self) -> Vec<String> {
        self.remarks()
    }
}

struct TextReader<'a> {
    file: &'a TextFile,
    stream: Arc<Mutex<Stream>>,
    buffer: Buffer,
    decoder: Decoder<'a>,
    is_first: bool,
    is_last: bool,
}

impl Reader for TextReader<'_> {
    fn claim(&mut self) -> Result<Option<u64>> {
        let mut stream = lock(&self.stream);
        self.is_first = stream.is_at_start();
        let claimed = stream.next(&mut self.buffer, self.file.header.delimiter);
        self.is_last = stream.ended;
        claimed
    }

    fn decode(&mut self) -> Result<usize> {
        let text = self.buffer.text();
        self.decoder.decode(if self.is_last { self.file.without_footer(text, self.is_first) } else { text })?;
        Ok(self.decoder.rows)
    }

    fn faults(&mut self) -> Vec<Fault> {
        std::mem::take(&mut self.decoder.faults)
    }

    fn deliver(&mut self, visit: &mut dyn FnMut(usize, &[Column<'_>]) -> Result<()>) -> Result<()> {
        visit(self.decoder.rows, &self.decoder.columns())
    }
}
