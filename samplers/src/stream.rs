use rand::SeedableRng;

/// The random number generator behind every draw.
pub type Stream = rand_chacha::ChaCha8Rng;

/// The `index`-th independent stream of a seed. Each chain has its own, so threads cannot change the draws.
pub fn stream(seed: u64, index: u64) -> Stream {
    let mut rng = Stream::seed_from_u64(seed);
    rng.set_stream(index);
    rng
}
