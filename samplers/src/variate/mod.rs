//! Random variates that `rand_distr` lacks, or gets wrong at the parameters we need.
