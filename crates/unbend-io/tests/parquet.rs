//! A wide Parquet file, whose row groups the threads decode together.

mod support;

use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, RecordBatch, StringArray};
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;
use support::*;
use unbend::{Data, Model, Options, Table};

const ROWS: usize = 50_000;

#[test]
fn a_wide_file_has_the_fit_of_its_columns_on_any_number_of_threads() {
    let draw = |row: usize, column: usize| ((row + 1) * (row + 7 * column + 3) * (2 * column + 1) % 10_007) as f64;
    let labels: Vec<_> = (0..ROWS).map(|row| ["a", "b", "c"][draw(row, 40) as usize % 3]).collect();
    let mut table = Table::new().labels("g", &labels);
    let mut arrays = vec![("g".to_owned(), Arc::new(StringArray::from(labels)) as ArrayRef)];
    for column in 0..26 {
        let values = (0..ROWS).map(|row| (row % 9_001 != column).then(|| draw(row, column)));
        let name = format!("x{column}");
        table = table.numbers(&name, Vec::from_iter(values.clone().map(|value| value.unwrap_or(f64::NAN))));
        arrays.push((name, Arc::new(Float64Array::from_iter(values))));
    }
    let batch = RecordBatch::try_from_iter(arrays).unwrap();
    // The first row group is shared, and the second is too short for that.
    let properties = WriterProperties::builder()
        .set_max_row_group_row_count(Some(41_000))
        .set_dictionary_enabled(false)
        .set_column_dictionary_enabled("g".into(), true)
        .build();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties)).unwrap();
    writer.write(&batch).unwrap();
    let folder = Folder::with(&[("a", &writer.into_inner().unwrap())]);
    let files = folder.open(&Default::default()).unwrap();

    let options = Options { drop_rows: vec![16_500, 40_999], ..Default::default() };
    let fit = |data: Data<'_>| Model::fit("x0 ~ .", &data, &options).unwrap().summary().unwrap().one().unwrap();
    let want = fit(table.data());
    assert_eq!(want.about.rows.missing, 26 * 6);
    for threads in [1, 2, 5] {
        let got = fit(Data::new(&files).threads(Some(threads)));
        assert_eq!((got.about.rows, estimates(&got)), (want.about.rows, estimates(&want)));
    }
}
