// Generic code that is inlined in many layers.
use std::hint::black_box;

#[inline(always)]
fn digits(number: u64) -> Vec<u64> {
    (0..6).map(|place| number / 10u64.pow(place) % 10).filter(|digit| *digit != 0).collect()
}

#[inline(never)]
fn weigh(count: u64) -> u64 {
    (0..count).flat_map(digits).zip(1..).map(|(digit, weight)| digit * weight).sum()
}

fn main() {
    let words: Vec<String> = std::env::args().map(|word| word.chars().rev().collect()).collect();
    println!("{} {}", weigh(black_box(1000)), words.join(" "));
}
