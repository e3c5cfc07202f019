// about: closures that borrow, own, lack and consume their captures
// build: ${RUSTC:-/usr/bin/rustc} -g $FLAGS -o $OUT $SRC
struct Token(u64, u64);

fn main() {
    let (k, m, token) = (100u32, 3u64, Token(1, 2));
    let borrowing = |v: u32| v + k;
    let owning = move |a: u64, b: u64| a * m + b;
    let plain = |n: u8| n + 1;
    let consuming = move |last: u64| {
        let taken = token;
        taken.0 + taken.1 + last
    };
    assert!((borrowing(5), owning(6, 7), plain(8), consuming(10)) == (105, 25, 9, 13));
}
