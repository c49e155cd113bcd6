//! Sorts on devices with small windows and with few bindings.

use super::{assert_agrees_everywhere, noise};

#[test]
fn keys_and_values_cross_windows() {
    let text = "extern inout float Keys<1500>; extern inout int Values<1500>; CODE CONTROL sort(Keys, Values);";
    assert_agrees_everywhere(text, &[noise(1500, 1 << 32), noise(1500, 1 << 16)]);
}

#[test]
fn extracted_keys_and_gathered_entries_cross_windows() {
    let text = "extern inout long Keys<1001>; extern inout int3 Pixels<1001> : uint8; extern inout int3 Lists[2]<1001>;
                CODE CONTROL sort(Keys, Pixels, Lists);";
    assert_agrees_everywhere(text, &[noise(1001, u64::MAX), noise(3 * 1001, 256), noise(6 * 1001, 1 << 16)]);
}
