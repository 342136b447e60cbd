//! Asking for memory before it is needed, so that a job that cannot fit is refused and does not end the process.

/// Whether the system would grant this many more bytes. None of them is touched.
pub fn has_room_for(bytes: usize) -> bool {
    let mut trial = Vec::<u8>::new();
    let is_granted = trial.try_reserve_exact(bytes).is_ok();
    // Otherwise the compiler may assume that an unused allocation succeeds.
    std::hint::black_box(&trial);
    is_granted
}

#[test]
fn a_kilobyte_is_granted_and_an_exabyte_is_not() {
    assert!(has_room_for(1 << 10) && !has_room_for(1 << 60));
}
