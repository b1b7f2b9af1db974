//! Folders of files, as Hive, Spark, Dask and pandas write them.

use std::path::{Path, PathBuf};

use unbend::{Error, Result};

/// A file, with each key of the `key=value` folders that it lies in. A null value is `None`.
pub struct Listed {
    pub path: PathBuf,
    pub keys: Vec<(String, Option<String>)>,
}

/// The files that `paths` stand for, all with the same keys in the same order.
pub fn list(paths: &[PathBuf]) -> Result<Vec<Listed>> {
    let (mut files, mut inner_keys) = (Vec::new(), Vec::new());
    for path in paths {
        let first = files.len();
        add_files(path, &mut files, 0).map_err(|error| error.within(path.display()))?;
        let inner = files[first..].iter().flat_map(|file| keys_of(file.strip_prefix(path).unwrap_or(file)));
        inner.for_each(|(key, _)| inner_keys.extend((!inner_keys.contains(&key)).then_some(key)));
    }
    let all: Vec<_> = files.iter().map(|file| keys_of(file)).collect();
    let value =
        |file: usize, key: &String| all[file].iter().rfind(|(own, _)| own == key).map(|(_, value)| value.clone());
    // A folder above those that were named is a partition only if it tells the files apart.
    let varies = |key: &&String| {
        (0..files.len()).all(|file| value(file, key).is_some())
            && (1..files.len()).any(|file| value(file, key) != value(0, key))
    };
    let outer: Vec<_> = all
        .iter()
        .take(1)
        .flatten()
        .map(|(key, _)| key)
        .filter(|key| !inner_keys.contains(key))
        .filter(varies)
        .collect();
    let listed = |(file, path): (usize, &PathBuf)| {
        let keyed = |key: &String| {
            let lacking =
                || Error::new(format!("it lies in no folder {key}=, as other files do")).within(path.display());
            Ok((key.clone(), value(file, key).ok_or_else(lacking)?))
        };
        Ok(Listed {
            path: path.clone(),
            keys: outer.iter().copied().chain(&inner_keys).map(keyed).collect::<Result<_>>()?,
        })
    };
    files.iter().enumerate().map(listed).collect()
}

fn keys_of(file: &Path) -> Vec<(String, Option<String>)> {
    let decoded = |text: &str| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned();
    let pairs = file.parent().into_iter().flatten().filter_map(|folder| folder.to_str()?.split_once('='));
    let is_given = |value: &String| !value.is_empty() && value != "__HIVE_DEFAULT_PARTITION__";
    pairs
        .filter(|(key, _)| !key.is_empty())
        .map(|(key, value)| (decoded(key), Some(decoded(value)).filter(is_given)))
        .collect()
}

/// Hidden files, the markers that Spark and Office leave, and SAS's catalogs of labels are not data.
fn add_files(path: &Path, files: &mut Vec<PathBuf>, depth: usize) -> Result<()> {
    if !path.is_dir() {
        files.push(path.to_owned());
        return Ok(());
    }
    if depth > 16 {
        return Err(Error::new("its folders are nested too deeply"));
    }
    reject_logged_table(path, depth == 0)?;
    let mut entries = std::fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    entries.retain(|entry| {
        let name = entry.file_name().unwrap_or_default().to_string_lossy();
        (!name.starts_with(['.', '_', '~']) || name.starts_with('_') && name.contains('='))
            && !name.ends_with(".sas7bcat")
    });
    alphanumeric_sort::sort_path_slice(&mut entries);
    if entries.is_empty() && depth == 0 {
        return Err(Error::new("the folder holds no data file"));
    }
    entries.iter().try_for_each(|entry| add_files(entry, files, depth + 1))
}

/// The files of such a table still hold the rows that its log has deleted or replaced. A folder that `is_named` by the
/// user may also be a partition of one, or its `data`.
fn reject_logged_table(folder: &Path, is_named: bool) -> Result<()> {
    let folder = if is_named { folder.canonicalize()? } else { folder.to_owned() };
    let is_part = |folder: &&Path| {
        is_named && folder.file_name().is_some_and(|name| name == "data" || name.to_string_lossy().contains('='))
    };
    for root in folder.ancestors().take(1 + folder.ancestors().take_while(is_part).count()) {
        let mut metadata = std::fs::read_dir(root.join("metadata")).into_iter().flatten().flatten();
        let kinds = [
            ("a Delta", root.join("_delta_log").is_dir()),
            ("an Iceberg", metadata.any(|entry| entry.file_name().to_string_lossy().contains(".metadata.json"))),
            ("a Hudi", root.join(".hoodie").is_dir()),
        ];
        if let Some((kind, _)) = kinds.into_iter().find(|(_, is_found)| *is_found) {
            return Err(Error::new(format!(
                "it belongs to {kind} table, whose files also hold rows that were deleted or replaced"
            ))
            .with_hint(
                "read the table with Spark, polars or DuckDB and give unbend that frame, or save it as plain Parquet",
            ));
        }
    }
    Ok(())
}
