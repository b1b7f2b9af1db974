//! No row is dropped, no column shifted and no cell reinterpreted without proof.

mod support;

use support::*;
use unbend::source::DateOrder;
use unbend::{Data, Model, Options};
use unbend_io::{ReadOptions, RowFile};

fn lines(rows: std::ops::Range<u64>, line: impl Fn(u64) -> String) -> String {
    rows.map(|row| line(row) + "\n").collect()
}

fn scattered(row: u64) -> u64 {
    row.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(17).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 40
}

#[test]
fn a_level_that_sounds_like_a_total_keeps_every_row() {
    for seed in 0..200 {
        let line = |row| {
            format!("{} knee,{}", ["partial", "total"][scattered(row + 999_999) as usize % 2], 1 + scattered(row) % 12)
        };
        let folder = Folder::of(&format!("op,y\n{}", lines(100 * seed..100 * seed + 30, line)));
        assert_eq!(folder.fit("y ~ op").unwrap().about.rows.used, 30, "{seed}");
    }
}

#[test]
fn a_last_row_called_total_goes_only_if_it_is_the_sums_however_long_the_file() {
    for rows in [6, 60_000] {
        let (body, sum) = (
            lines(0..rows, |row| format!("f{row},{}", 100 + row % 50)),
            (0..rows).map(|row| 100 + row % 50).sum::<u64>(),
        );
        let used = |last: u64| {
            Folder::of(&format!("firm,y\n{body}Total,{last}\n")).fit("y ~ 1").map(|fit| fit.about.rows.used)
        };
        assert_eq!([used(sum).unwrap(), used(131).unwrap()], [rows, rows + 1]);
    }
}

#[test]
fn subtotals_are_refused_until_they_are_left_out_even_far_into_a_file() {
    let group =
        |name: &str| lines(0..3_000, |row| format!("{name},{}", 10 + row % 3)) + &format!("{name} total,33000\n");
    let folder = Folder::of(&format!("g,y\n{}{}", group("north"), group("south")));
    assert!(refusal(folder.fit("y ~ 1")).contains("--drop-rows 3001,6002"));
    let dropping = Options { drop_rows: vec![3_001, 6_002], ..Default::default() };
    assert_eq!(estimates(&folder.fit_with("y ~ 1", &ReadOptions::default(), &dropping).unwrap()), [11.0]);
    assert_eq!(folder.mean_where("g %in% c('north', 'south')").unwrap(), 11.0);
}

#[test]
fn one_column_does_not_set_the_decimal_mark_of_another() {
    assert_eq!(estimates(&Folder::of("y,flags\n1.250,\n2.750,\"1,2\"\n2.000,\n").fit("y ~ 1").unwrap()), [2.0]);
    assert!(refusal(Folder::of("y,flags\n1.250,\"1,2\"\n2.750,\"2,3\"\n").fit("y ~ 1")).contains("--decimal"));
}

#[test]
fn bytes_outside_the_named_encoding_are_refused() {
    let folder = Folder::with(&[("a.csv", b"y,g\n1,M\xfcller\n2,M\xf6ller\n3,M\xfcller\n4,M\xf6ller\n")]);
    let fit = |name: &str| {
        folder.fit_with(
            "y ~ g",
            &ReadOptions { encoding: Some(name.into()), ..Default::default() },
            &Options::default(),
        )
    };
    assert!(refusal(fit("utf-8")).contains("encoding") && refusal(fit("euc-kr")).contains("encoding"));
    assert_eq!(terms(&fit("latin1").unwrap())[1], "gMüller");
}

#[test]
fn codes_keep_their_spellings_or_are_refused() {
    let zeros = Folder::of("y,g\n1,038.9\n2,38.9\n3,038.9\n4,38.9\n");
    assert_eq!(terms(&zeros.fit("y ~ 0 + factor(g)").unwrap()), ["factor(g)038.9", "factor(g)38.9"]);
    let apart = Folder::with(&[("a.csv", b"y,g\n1,250.1\n3,250.1\n"), ("b.csv", b"y,g\n5,250.10\n7,250.10\n")]);
    assert!(refusal(apart.fit("y ~ factor(g)")).contains("--text g"));
    let as_text = ReadOptions { text: vec!["g".into()], ..Default::default() };
    assert_eq!(estimates(&apart.fit_with("y ~ 0 + g", &as_text, &Options::default()).unwrap()), [2.0, 6.0]);
    assert_eq!(estimates(&apart.fit("y ~ 0 + factor(I(g))").unwrap()), [4.0]);
    let mixed = Folder::with(&[("a.csv", b"y,g\n1,01\n3,02\n"), ("b.csv", b"y,g\n5,01\n7,A1\n9,A1\n")]);
    assert_eq!(estimates(&mixed.fit("y ~ 0 + factor(g)").unwrap()), [3.0, 3.0, 8.0]);
}

#[test]
fn a_kept_column_is_copied_as_written_however_late_its_first_code_comes() {
    let folder = Folder::of(&format!(
        "y,zip,price,country\n{}7,02134,1.50,NA\n",
        lines(0..9_000, |row| format!("{},90210,2,US", row % 7))
    ));
    let files = folder.open(&ReadOptions::default()).unwrap();
    let (data, keep) = (Data::new(&files), ["zip", "price", "country"].map(String::from));
    let model = Model::fit("y ~ 1", &data, &Options::default()).unwrap();
    let last = model.residuals(&data, &keep).unwrap().residuals.get(9_000).unwrap().kept;
    assert_eq!((last["zip"].as_str(), last["price"].as_f64()), (Some("02134"), Some(1.5)));

    let out = tempfile::tempdir().unwrap();
    let path = out.path().join("rows.csv");
    let plan = RowFile::suited(model.plan_residuals(&data, &keep).unwrap(), &path);
    let mut file = RowFile::create(&path, &plan, &files.types(), &[]).unwrap();
    model.write_rows(&plan, &data, &mut |block| file.write(block)).and_then(|_| file.finish()).unwrap();
    assert!(std::fs::read_to_string(path).unwrap().contains("\n9001,02134,1.50,NA,"));
}

#[test]
fn a_condition_compares_values() {
    let folder = Folder::of(
        "y,class,id,at,day\n1,1,1234567890123456780,2020-01-01 \
         23:30:00-05:00,13/01/2020\n2,2A,1234567890123456781,2020-01-02T00:00:00-05:00,01/02/2020\n4,1,5,2020-01-02 \
         08:00-05:00,02/03/2020\n",
    );
    for (condition, mean) in [
        ("class == '2A'", 2.0),
        ("class %in% c('1', '3')", 2.5),
        ("id == 1234567890123456781", 2.0),
        ("id < 1234567890123456781", 2.5),
        ("at <= '2020-01-02'", 1.5),
        ("at < '2020-01-02T05:00Z'", 1.0),
        ("day >= '2020-02-01'", 3.0),
        ("month(day) == 3 & year(at) == 2020", 4.0),
        ("days(day) - days('2020-01-01') == 12", 1.0),
        ("day > at", 7.0 / 3.0),
    ] {
        assert!((folder.mean_where(condition).unwrap() - mean).abs() < 1e-8, "{condition}");
    }
    assert!(refusal(folder.mean_where("class == 1")).contains("\"2A\" among numbers"));
}

#[test]
fn a_date_is_read_only_in_an_order_that_is_proved_or_given() {
    let early = lines(0..3_000, |_| "1,01/02/2020".into());
    let slope = |text: &str, dates| {
        Folder::of(text).fit_with("y ~ days(d)", &ReadOptions { dates, ..Default::default() }, &Options::default())
    };
    let (doubtful, proved) = (format!("y,d\n{early}2,01/03/2020\n"), format!("y,d\n{early}13,01/14/2020\n"));
    assert!(refusal(slope(&doubtful, None)).contains("--dates dmy"));
    assert_eq!(estimates(&slope(&doubtful, Some(DateOrder::MonthFirst)).unwrap())[1], 1.0);
    assert_eq!(estimates(&slope(&proved, None).unwrap())[1], 1.0);
    assert_eq!(estimates(&slope("y,d\n1,30 Jan 2020\n3,\"February 1, 2020\"\n", None).unwrap())[1], 1.0);
}

#[test]
fn one_date_in_two_spellings_is_never_two_levels() {
    let both = |later: &str| {
        Folder::with(&[
            ("a.csv", b"y,d\n1,01/03/2024\n3,01/03/2024\n7,13/03/2024\n9,13/03/2024\n"),
            ("b.csv", format!("y,d\n{later}").as_bytes()),
        ])
    };
    let reading = ReadOptions::default();
    let [by, cluster] = [
        Options { by: Some("d".into()), ..Default::default() },
        Options { cluster: Some("d".into()), ..Default::default() },
    ];
    for later in ["5,2024-03-01\n", "5,1/3/2024\n8,13/03/2024\n", "5,03/01/2024\n8,03/13/2024\n"] {
        assert!(refusal(both(later).fit("y ~ d")).contains("same date"), "{later}");
        assert!(
            [&by, &cluster]
                .iter()
                .all(|own| refusal(both(later).fit_with("y ~ 1", &reading, own)).contains("same date"))
        );
        assert_eq!(estimates(&both(later).fit("y ~ 0 + factor(days(d))").unwrap()), [3.0, 8.0]);
    }
    let beside_text =
        Folder::with(&[("a.csv", b"y,d\n1,01/03/2024\n3,1/3/2024\n7,13/03/2024\n"), ("b.csv", b"y,d\n5,tbd\n")]);
    assert!(refusal(beside_text.fit("y ~ d")).contains("same date"));
    assert!(refusal(beside_text.fit("y ~ factor(d)")).contains("same date"));
    let clustered = Options { cluster: Some("d".into()), ..Default::default() };
    assert!(refusal(beside_text.fit_with("y ~ 1", &ReadOptions::default(), &clustered)).contains("same date"));
    assert!(refusal(both("5,01/03/2024\n8,01/14/2024\n").fit("y ~ d")).contains("other way round"));
    for other_day in ["4,2024-01-03\n6,2024-01-03\n", "4,03/01/2024\n6,03/01/2024\n"] {
        assert_eq!(estimates(&both(other_day).fit("y ~ 0 + d").unwrap()).iter().sum::<f64>(), 15.0);
    }
    let apart = ReadOptions { text: vec!["d".into()], ..Default::default() };
    assert_eq!(terms(&both("5,1/3/2024\n").fit_with("y ~ 0 + d", &apart, &Options::default()).unwrap()).len(), 3);
}

#[test]
fn a_row_of_units_can_be_left_out_or_joined_to_the_header() {
    let folder = Folder::of("site,x,y\n,m,kg\nA,1,3\nA,2,5\nB,3,7\n");
    let dropping = Options { drop_rows: vec![1], ..Default::default() };
    assert_eq!(estimates(&folder.fit_with("y ~ x", &ReadOptions::default(), &dropping).unwrap()), [1.0, 2.0]);
    assert_eq!([folder.mean_where("y != 'kg'").unwrap(), folder.mean_where("site == 'A'").unwrap()], [5.0, 4.0]);
    // The cell itself decides nothing, since it could be a number that was mistyped.
    assert!(refusal(folder.mean_where("y > 0")).contains("\"kg\" among numbers"));
    let header = |lines| ReadOptions { header: Some(lines), ..Default::default() };
    assert_eq!(terms(&folder.fit_with("y_kg ~ x_m + site", &header(2), &Options::default()).unwrap())[1], "x_m");
    let spread = Folder::of("before,,after,\nx,y,x,y\n1,2,3,7\n2,3,4,9\n");
    assert_eq!(estimates(&spread.fit_with("after_y ~ before_x", &header(2), &Options::default()).unwrap()), [5.0, 2.0]);
    assert_eq!(
        estimates(&Folder::of("a,1,3\nb,2,5\n").fit_with("V3 ~ V2", &header(0), &Options::default()).unwrap()),
        [1.0, 2.0]
    );
    assert_eq!(estimates(&Folder::of("land,2019,2020\na,1,3\nb,2,5\n").fit("`2020` ~ `2019`").unwrap()), [1.0, 2.0]);
}

#[test]
fn a_blank_line_in_one_column_is_a_missing_cell_wherever_chunks_end() {
    for ending in ["\n", "\r\n"] {
        let text = format!(
            "y\n{}\n\n",
            lines(0..300_000, |row| if row % 3 == 1 { String::new() } else { format!("{}.5", row % 9) })
        );
        let rows = Folder::of(&text.replace('\n', ending)).fit("y ~ 1").unwrap().about.rows;
        assert_eq!((rows.read, rows.missing), (300_000, 100_000));
    }
}

#[test]
fn na_is_a_level_on_request() {
    let folder = Folder::of("y,g\n1,NA\n3,NA\n5,EU\nNA,EU\n7,EU\n");
    let keeping = ReadOptions { keep_na: true, ..Default::default() };
    assert_eq!(estimates(&folder.fit_with("y ~ 0 + g", &keeping, &Options::default()).unwrap()), [6.0, 2.0]);
}

#[test]
fn a_skippable_frame_is_skipped() {
    let packed =
        [&[0x50, 0x2a, 0x4d, 0x18, 2, 0, 0, 0, 9, 9][..], &zstd::encode_all(&b"y\n1\n3\n"[..], 1).unwrap()].concat();
    assert_eq!(estimates(&Folder::with(&[("a", &packed)]).fit("y ~ 1").unwrap()), [2.0]);
}

#[test]
fn the_keys_of_folders_are_columns_and_numbers_in_names_are_in_order() {
    let folder = Folder::with(&[
        ("year=2020/site=a%2Fb/part.10.csv", b"y\n3\n"),
        ("year=2020/site=a%2Fb/part.2.csv", b"y\n1\n"),
        ("year=2021/site=c/part.0.csv", b"y\n6\n8\n"),
        ("year=2021/site=__HIVE_DEFAULT_PARTITION__/part.0.csv", b"y\n7\n"),
    ]);
    assert_eq!(estimates(&folder.fit("y ~ year").unwrap())[1], 5.0);
    assert_eq!(terms(&folder.fit("y ~ 0 + site").unwrap()), ["sitea/b", "sitec"]);
    let first = Options { drop_rows: vec![2, 3, 4, 5], ..Default::default() };
    assert_eq!(estimates(&folder.fit_with("y ~ 1", &ReadOptions::default(), &first).unwrap()), [1.0]);
    for (marker, name) in [("_delta_log/0.json", "Delta"), ("metadata/v1.metadata.json", "Iceberg")] {
        let table = Folder::with(&[(marker, b"{}"), ("data/a.csv", b"y\n1\n")]);
        assert!(refusal(table.fit("y ~ 1")).contains(name));
        assert!(refusal(unbend_io::Files::open(&[table.path().join("data")], &ReadOptions::default())).contains(name));
    }
}

#[test]
fn a_sas_data_set_has_its_text_its_dates_and_its_missing_values() {
    // R's haven::write_sas wrote y = 1, 2, 4, 8, NA with g = a, b, "", b, a and d from 2020-01-01 on.
    let folder = Folder::with(&[("a.sas7bdat", include_bytes!("saved/write_sas.sas7bdat"))]);
    assert_eq!(estimates(&folder.fit("y ~ 0 + g").unwrap()), [1.0, 5.0]);
    assert_eq!(folder.mean_where("d >= '2020-01-03'").unwrap(), 6.0);
}

#[test]
fn parquets_enumerations_are_text() {
    use parquet::data_type::{ByteArrayType, DoubleType};
    let schema =
        parquet::schema::parser::parse_message_type("message m { required double y; required binary g (ENUM); }");
    let mut writer =
        parquet::file::writer::SerializedFileWriter::new(Vec::new(), schema.unwrap().into(), Default::default())
            .unwrap();
    let mut group = writer.next_row_group().unwrap();
    let mut y = group.next_column().unwrap().unwrap();
    y.typed::<DoubleType>().write_batch(&[1.0, 3.0, 8.0], None, None).and_then(|_| y.close()).unwrap();
    let mut g = group.next_column().unwrap().unwrap();
    g.typed::<ByteArrayType>()
        .write_batch(&["a", "a", "b"].map(Into::into), None, None)
        .and_then(|_| g.close())
        .unwrap();
    group.close().unwrap();
    assert_eq!(estimates(&Folder::with(&[("a", &writer.into_inner().unwrap())]).fit("y ~ 0 + g").unwrap()), [2.0, 8.0]);
}

#[test]
fn rollups_margins_and_a_total_on_top_are_not_data() {
    let rollup = Folder::of("g,id,x,y\n1,1,1.5,20\n1,2,2.25,31\n1,,3.75,51\n2,1,4.5,12\n2,2,1.25,40\n2,,5.75,52\n");
    assert!(refusal(rollup.fit("y ~ x")).contains("--drop-rows 3,6"));
    let gaps = Folder::of("g,id,x,y\n1,1,1.5,20\n1,2,2.25,31\n1,,3.75,50\n2,1,4.5,12\n");
    assert_eq!(gaps.fit("y ~ x").unwrap().about.rows.used, 4);
    assert_eq!(
        Folder::of("id,x,y\na,1.5,20\nb,2.25,31\nc,6,9\nAll,3.25,20\n").fit("y ~ x").unwrap().about.rows.used,
        3
    );
    let top = Folder::of(&format!("g,y\nTotal,2997000\n{}", lines(0..6_000, |row| format!("f{row},{}", row % 1_000))));
    assert!(refusal(top.fit("y ~ 1")).contains("--drop-rows 1 "));
}

#[test]
fn stray_quotes_do_not_swallow_rows() {
    assert!(
        refusal(Folder::of("p,x,y\nnail,1,2\n\",2,3\n\",3,7\nd,4,5\ne,5,9\n").fit("y ~ x")).contains("a quote opens")
    );
    assert_eq!(Folder::of("x,y,note\n1,2,\"a\nb, c, d\"\n2,3,\n4,4,\n").fit("y ~ x").unwrap().about.rows.used, 3);
}

#[test]
fn ditto_marks_are_refused_wherever_they_stand() {
    let small = "x,g,y\n1,a,2\n2,\",4\n3,\",7\n4,b,8\n5,b,11\n6,a,12";
    let large = "x,g,y\n".to_owned()
        + &lines(0..60_000, |row| format!("{row},{},{}", ["a", "\""][usize::from(row / 2 == 250)], row % 7));
    let gapped = small.replace("\n3,", "\n9,b,NA\n3,");
    for text in
        [gapped, small.into(), small.replace('\n', "\r"), small.replace(',', ", "), small.replace(',', "  "), large]
    {
        assert!(refusal(Folder::of(&text).fit("y ~ x")).contains("closes in a later row"));
    }
}

#[test]
fn a_column_has_one_unit_in_all_its_files() {
    let both = |first: &str, second: &str| {
        let text = |unit: &str| format!("x,y\n1,5{unit}\n2,7{unit}\n3,8{unit}\n");
        Folder::with(&[("a.csv", text(first).as_bytes()), ("b.csv", text(second).as_bytes())]).fit("y ~ x")
    };
    assert!(both("%", "%").is_ok() && both("$", "").is_ok());
    assert!([both("%", ""), both("", "%")].map(refusal).iter().all(|own| own.contains("among percentages")));
    assert!(refusal(both("$", "€")).contains("one unit"));
}

#[test]
fn a_failed_formula_in_the_last_row_is_no_note() {
    for cell in ["#DIV/0!", "Err:502", "#####"] {
        assert!(
            refusal(Folder::of(&format!("y,x\n1,2\n2,3\n4,5\n5,5\n{cell},7\n")).fit("y ~ x")).contains("among numbers")
        );
    }
}

#[test]
fn subtotals_are_found_in_utf_16() {
    let sum: u64 = (0..250).map(|row| scattered(row) % 1_000).sum();
    let part = lines(0..250, |row| format!("a,{}", scattered(row) % 1_000)) + &format!("Total,{sum}\n");
    let bytes: Vec<_> = format!("\u{feff}g,y\n{part}{part}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(refusal(Folder::with(&[("a.csv", &bytes)]).fit("y ~ 1")).contains("sum up others"));
}

#[test]
fn a_missing_number_is_no_level_however_it_is_spelled() {
    let reading = ReadOptions { na: vec!["-999".into()], ..Default::default() };
    let rows = b"y\n1\n2\n4\n";
    let in_cells = Folder::of("g,y\n1.0,2\n2.0,3\n-999.0,4\n1.0,5\n2.0,7\n");
    for folder in [in_cells, Folder::with(&[("g=1/a.csv", rows), ("g=2/a.csv", rows), ("g=-999.0/a.csv", rows)])] {
        let fit = folder.fit_with("y ~ factor(g)", &reading, &Options::default()).unwrap();
        assert!(fit.coefficients.len() == 2 && fit.about.rows.missing > 0);
    }
}

#[test]
fn folders_keep_two_spellings_of_a_number_apart() {
    let rows = b"y\n1\n2\n4\n";
    let folder = Folder::with(&[("code=250.1/a.csv", rows), ("code=250.10/a.csv", rows), ("code=3/a.csv", rows)]);
    let as_text = ReadOptions { text: vec!["code".into()], ..Default::default() };
    assert_eq!(folder.fit("y ~ factor(code)").unwrap().coefficients.len(), 3);
    assert_eq!(folder.fit_with("y ~ code", &as_text, &Options::default()).unwrap().coefficients.len(), 3);
}

#[test]
fn repeated_names_and_brackets_are_read_and_an_unknown_text_column_is_not() {
    let folder =
        Folder::with(&[("a.csv", b"x,y,n,n\n1,2,1,1\n2,(5.5),1,1\n"), ("b.csv", b"y,x,n,n\n7,3,1,1\n8,4,1,1\n")]);
    assert!(folder.fit("y ~ x").unwrap().about.notes[0].contains("brackets"));
    let reading = ReadOptions { text: vec!["nope".into()], keep_totals: true, ..Default::default() };
    assert!(refusal(folder.open(&reading)).contains("--text"));
    assert!(folder.open(&reading.for_new_rows(true)).is_ok());
}
