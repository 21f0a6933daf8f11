use fiddlehead::Error;
use fiddlehead::archive::{Archive, FORMAT_VERSION};
use fiddlehead::detector::Detector;
use proptest::collection::vec;
use proptest::prelude::*;

use crate::seeded;

fn archive(name: &str, number: f64, entries: &[i8], weights: &[f32]) -> Archive {
    let mut archive = Archive::default();
    archive.header.insert(name.into(), number.into());
    archive.insert("entries".into(), entries);
    archive.insert("weights".into(), weights);
    archive
}

fn small() -> Archive {
    archive("slope", 0.25, &[1, -2, 3], &[0.5, -7.0])
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn an_archive_round_trips(name: String, number: f64, entries in vec(any::<i8>(), 0..9), weights: Vec<f32>) {
        let bytes = archive(&name, number, &entries, &weights).to_bytes().unwrap();
        let read = Archive::from_bytes(&bytes).unwrap();
        prop_assert_eq!(read.header[&name].as_f64(), Some(number));
        prop_assert_eq!(read.get::<i8>("entries").unwrap(), entries);
        prop_assert_eq!(read.get::<f32>("weights").unwrap(), weights);
        prop_assert_eq!(read.to_bytes().unwrap(), bytes);
    }
}

#[test]
fn a_file_cut_anywhere_or_extended_is_refused() {
    let bytes = [small().to_bytes().unwrap(), vec![0]].concat();
    for length in (0..bytes.len() - 1).chain([bytes.len()]) {
        assert!(matches!(Archive::from_bytes(&bytes[..length]), Err(Error::DamagedModel(_))), "{length} bytes");
    }
}

#[test]
fn no_flipped_bit_changes_what_is_read() {
    let bytes = small().to_bytes().unwrap();
    for bit in 0..8 * bytes.len() {
        let mut altered = bytes.clone();
        altered[bit / 8] ^= 1 << (bit % 8);
        assert!(Archive::from_bytes(&altered).ok().is_none_or(|read| read == small()), "bit {bit}");
    }
}

#[test]
fn a_newer_file_asks_for_an_upgrade() {
    let (mut bytes, key) = (small().to_bytes().unwrap(), br#"version\":"#);
    let digit = bytes.windows(key.len()).position(|window| window == key).unwrap() + key.len();
    bytes[digit] += 1;
    let error = Archive::from_bytes(&bytes).unwrap_err();
    assert!(matches!(error, Error::NewerModel { found, .. } if found == FORMAT_VERSION + 1), "{error}");
}

#[test]
fn a_missing_or_mistyped_array_is_named() {
    for name in ["tables", "weights"] {
        assert!(small().get::<i8>(name).unwrap_err().to_string().contains(name));
    }
}

#[test]
fn an_archive_that_holds_no_model_is_refused() {
    assert!(matches!(Detector::from_bytes(&small().to_bytes().unwrap()), Err(Error::DamagedModel(_))));
}
