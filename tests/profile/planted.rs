// As burn.h, with the result sent through a channel.
use std::{arch::asm, sync::mpsc, thread};

extern "C" {
    fn clock_gettime(clock: i32, time: *mut [i64; 2]) -> i32;
}

fn cpu_ns() -> i64 {
    const THREAD_CPU_TIME: i32 = 3;
    let mut time = [0; 2];
    unsafe { clock_gettime(THREAD_CPU_TIME, &mut time) };
    time[0] * 1_000_000_000 + time[1]
}

macro_rules! burner {
    ($name:ident, $ms:expr) => {
        #[inline(never)]
        fn $name() {
            let end = cpu_ns() + $ms * 1_000_000;
            while cpu_ns() < end {
                let mut left = 100_000;
                while left > 0 {
                    unsafe { asm!("nop") };
                    left -= 1;
                }
            }
        }
    };
}

burner!(planted, 80);
burner!(decoy, 24);

fn main() {
    let decoys: Vec<_> = (0..5).map(|_| thread::spawn(decoy)).collect();
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        planted();
        sender.send(()).unwrap();
        thread::park();
    });
    for decoy in decoys {
        decoy.join().unwrap();
    }
    receiver.recv().unwrap();
}
