//! Sorts that are large enough for several jobs.

use cgis_ir::Id;

use super::session;
use crate::fixture::words_in;

#[test]
fn other_streams_follow_their_keys() {
    const LEN: usize = 40_000;
    let mut session = session(&format!(
        "PROGRAM p; INTERFACE extern inout float Keys<{LEN}>, Alone<{LEN}>; extern inout int Pairs[2]<{LEN}>; \
         CODE CONTROL sort(Keys, Pairs); sort(Alone);"
    ));
    let mut random = fastrand::Rng::with_seed(4);
    // Half of the zeros are negative.
    let mut draw = || f32::from(random.u8(..)) * if random.bool() { 0.1 } else { -0.1 };
    let keys: Vec<f32> = (0..LEN).map(|_| draw()).collect();
    let pairs: Vec<[u32; 2]> = (0..LEN as u32).map(|number| [number, !number]).collect();
    let streams = [0, 1, 2].map(|number| Id::new(number).into());
    let inputs: [&[u8]; 3] = [bytemuck::cast_slice(&keys), bytemuck::cast_slice(&keys), bytemuck::cast_slice(&pairs)];
    streams.iter().zip(inputs).for_each(|(stream, bytes)| session.write_stream(stream, bytes).unwrap());
    session.execute().unwrap();

    let mut order: Vec<usize> = (0..LEN).collect();
    order.sort_by(|&a, &b| keys[a].partial_cmp(&keys[b]).unwrap());
    let keys: Vec<u32> = order.iter().map(|&number| keys[number].to_bits()).collect();
    let pairs: Vec<u32> = order.iter().flat_map(|&number| pairs[number]).collect();
    assert!(streams.map(|stream| words_in(session.read_stream(&stream))) == [keys.clone(), keys, pairs]);
}
