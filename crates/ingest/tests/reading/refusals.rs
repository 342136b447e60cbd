use std::io::Write;

use gemelo_ingest::limits;

use super::*;

#[test]
fn each_kind_of_bad_file_is_named_with_its_remedy() {
    for (bytes, words) in [
        (&b""[..], "is empty"),
        (b"\n \n", "is empty"),
        (b"time,a\n", "no rows of readings"),
        (b"flow,level\n5.5,1\n2.5,7\n", "--time-column"),
        (
            b"time,a\n2027-01-13,1\n2027-01-14,\xb0\n",
            "line 3: this is not UTF-8 text; name its encoding, for example --encoding",
        ),
        (
            b"time;a\n2027-01-13;1,234\n",
            "line 2: `1,234` could have a decimal comma or a thousands separator; add --decimal",
        ),
        (b"time,a\n2027-01-13,20,5\n2027-01-14,21,7\n", "decimal commas"),
        (b"time,a\n2027-01-13,\"1\n2027-01-14,2\n2027-01-15,3\n", "line 2: a quote opens here"),
        (b"PAR1 and no more", "Parquet file is damaged"),
        (b"\xd0\xcf\x11\xe0", "old Excel"),
    ] {
        assert!(refusal(bytes).contains(words), "{} gave: {}", String::from_utf8_lossy(bytes), refusal(bytes));
    }
}

#[test]
fn a_row_or_a_table_past_the_limits_is_refused() {
    assert!(refusal(vec![b'7'; 2 * limits::ROW_BYTES]).contains("longer than the limit"));
    assert!(
        refusal(format!("time{}\n2027-01-13,1\n", ",x".repeat(limits::COLUMNS))).contains("limit of 20000 columns")
    );
    let rows: String = (0..=limits::SIGNALS).map(|signal| format!("2027-01-13,s{signal},1\n")).collect();
    assert!(refusal(format!("time,signal,value\n{rows}")).contains("limit of 50000 signals"));
}

#[test]
fn gzip_that_unpacks_without_end_is_refused() {
    let packed = |text: &str| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
        encoder.write_all(text.as_bytes()).unwrap();
        encoder.finish().unwrap()
    };
    let row = format!("2027-01-13,1{}\n", " ".repeat(1 << 20));
    assert!(
        refusal([packed("time,x\n2027-01-12,1\n"), packed(&row).repeat(1000)].concat())
            .contains("unpacks to more than")
    );
}
