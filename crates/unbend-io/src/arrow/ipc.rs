//! Opening Arrow's IPC files and streams.

use std::io::{BufReader, Read, Seek, SeekFrom};
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_ipc::Block;
use arrow_ipc::reader::{FileDecoder, StreamReader, read_footer_length};
use arrow_schema::{ArrowError, SchemaRef};

use super::schema::with_wide_integers;
use crate::blob::{Blob, BlobReader};
use crate::errors::Failure;

pub type Stream<'a> = Box<dyn Iterator<Item = Result<RecordBatch, ArrowError>> + Send + 'a>;

/// The whole schema, and the batches of the columns in `projection`.
pub fn open(blob: &Blob, projection: Vec<usize>) -> Result<(SchemaRef, Stream<'static>), Failure> {
    let (mut reader, mut magic) = (blob.reader()?, Vec::new());
    reader.append(1, &mut magic)?;
    if magic != b"A" {
        let schema = StreamReader::try_new(reader.clone(), None)?.schema();
        return Ok((schema, Box::new(StreamReader::try_new(BufReader::new(reader), Some(projection))?)));
    }
    // The library's own reader of files gives up on a schema with any type that it lacks.
    let mut ending = [0; 10];
    reader.seek(SeekFrom::End(-10))?;
    reader.read_exact(&mut ending)?;
    let length = read_footer_length(ending)?;
    let footer = bytes_at(&mut reader, blob.length as i64 - 10 - length as i64, length as i64)?;
    let footer = arrow_ipc::root_as_footer(&footer).map_err(|error| error.to_string())?;
    let schema = Arc::new(with_wide_integers(footer.schema().ok_or("it has no schema")?)?);
    let mut decoder = FileDecoder::new(schema.clone(), footer.version()).with_projection(projection);
    let mut message = move |block: &Block| {
        bytes_at(&mut reader, block.offset(), block.bodyLength().saturating_add(block.metaDataLength().into()))
    };
    for block in footer.dictionaries().into_iter().flatten() {
        decoder.read_dictionary(block, &message(block)?.into())?;
    }
    let blocks: Vec<Block> = footer.recordBatches().into_iter().flatten().copied().collect();
    let batches = blocks.into_iter().filter_map(move |block| {
        message(&block).and_then(|bytes| decoder.read_record_batch(&block, &bytes.into())).transpose()
    });
    Ok((schema, Box::new(batches)))
}

fn bytes_at(reader: &mut BlobReader, start: i64, length: i64) -> Result<Vec<u8>, ArrowError> {
    if start < 0 || length < 0 || start as u64 + length as u64 > reader.length {
        return Err(ArrowError::IpcError("a part lies beyond the end of the file".into()));
    }
    let mut bytes = Vec::with_capacity(length as usize);
    reader.position = start as u64;
    reader.append(length as usize, &mut bytes)?;
    Ok(bytes)
}
