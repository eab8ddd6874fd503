// The part of a harness that is the same for every function. Each line of input is a program's number
// and its arguments, as integers. Each line of output is `= ` and the results, or how the call failed.
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::{boxed::Box, string::String, vec::Vec};

const MAX_STEPS: u32 = 10_000;
const MAX_LINE: usize = 20_000;
const STACK_BYTES: usize = 64 << 20;

static STEPS: AtomicU32 = AtomicU32::new(0);

struct Exceeded(&'static str);

fn exceed(limit: &'static str) -> ! {
    std::panic::resume_unwind(Box::new(Exceeded(limit)))
}

#[unsafe(no_mangle)]
fn vcot_count_step() {
    if STEPS.fetch_add(1, Relaxed) > MAX_STEPS {
        exceed("endless")
    }
}

type Words<'a> = std::str::SplitAsciiWhitespace<'a>;

fn read<T: Read>(words: &mut Words) -> T {
    T::read(words)
}

// Not a method call, which would find the type's own `write` if it had one.
fn write<T: Write>(value: &T, line: &mut String) {
    value.write(line)
}

trait Read: Sized {
    fn read(words: &mut Words) -> Self;
}

trait Write {
    fn write(&self, line: &mut String);
}

macro_rules! integers { ($($name:ty)*) => { $(
    impl Read for $name {
        fn read(words: &mut Words) -> Self { words.next().unwrap().parse().unwrap() }
    }
    impl Write for $name {
        fn write(&self, line: &mut String) {
            if line.len() > MAX_LINE { exceed("overlong") }
            line.push(' ');
            line.push_str(&self.to_string());
        }
    }
)* } }
integers!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);

macro_rules! tuples { ($(($($name:ident $position:tt)*))*) => { $(
    impl<$($name: Read),*> Read for ($($name,)*) {
        fn read(words: &mut Words) -> Self { ($(read::<$name>(words),)*) }
    }
    impl<$($name: Write),*> Write for ($($name,)*) {
        fn write(&self, line: &mut String) { $(self.$position.write(line);)* }
    }
)* } }
tuples!(() (A 0) (A 0 B 1) (A 0 B 1 C 2) (A 0 B 1 C 2 D 3) (A 0 B 1 C 2 D 3 E 4) (A 0 B 1 C 2 D 3 E 4 F 5));

macro_rules! readers { ($words:ident; $([$($generics:tt)*] $name:ty = $value:expr;)*) => { $(
    impl<$($generics)*> Read for $name {
        fn read($words: &mut Words) -> Self { $value }
    }
)* } }
readers! { words;
    [] bool = read::<u8>(words) == 1;
    [] char = char::from_u32(read(words)).unwrap();
    [] String = read::<Vec<char>>(words).into_iter().collect();
    [] Box<str> = read::<String>(words).into();
    [T: Read] Box<T> = Box::new(read(words));
    [T: Read] Box<[T]> = read::<Vec<T>>(words).into();
    [T: Read] Vec<T> = (0..read::<usize>(words)).map(|_| read(words)).collect();
    [T: Read, const N: usize] [T; N] = read::<Vec<T>>(words).try_into().ok().unwrap();
    [T: Read] Option<T> = if read(words) { Some(read(words)) } else { None };
    [T: Read, E: Read] Result<T, E> = if read(words) { Err(read(words)) } else { Ok(read(words)) };
}

impl<T: ?Sized> Read for &T where Box<T>: Read {
    fn read(words: &mut Words) -> Self { Box::leak(read(words)) }
}

macro_rules! writers { ($it:ident $line:ident; $([$($generics:tt)*] $name:ty = $effect:expr;)*) => { $(
    impl<$($generics)*> Write for $name {
        fn write(&self, $line: &mut String) { let $it = self; $effect }
    }
)* } }
writers! { it line;
    [] bool = (*it as u8).write(line);
    [] char = (*it as u32).write(line);
    [] str = it.chars().collect::<Vec<_>>().write(line);
    [] String = it.as_str().write(line);
    [T: Write + ?Sized] &T = (**it).write(line);
    [T: Write + ?Sized] Box<T> = (**it).write(line);
    [T: Write] [T] = { it.len().write(line); for item in it { item.write(line) } };
    [T: Write] Vec<T> = it.as_slice().write(line);
    [T: Write, const N: usize] [T; N] = it.as_slice().write(line);
    [T: Write] Option<T> = match it { None => false.write(line), Some(some) => (true, some).write(line) };
    [T: Write, E: Write] Result<T, E> = match it {
        Ok(ok) => (false, ok).write(line),
        Err(error) => (true, error).write(line),
    };
}

fn serve() {
    for request in std::io::stdin().lines() {
        STEPS.store(0, Relaxed);
        let request = request.unwrap();
        let answer = std::panic::catch_unwind(|| {
            let mut line = String::from("=");
            call(&mut request.split_ascii_whitespace(), &mut line);
            line
        });
        match answer {
            Ok(line) => println!("{line}"),
            Err(cause) => println!("{}", cause.downcast_ref::<Exceeded>().map_or("panic", |limit| limit.0)),
        }
    }
}

// Exported by name, because the crate's root may not be allowed to see the function's module.
#[unsafe(export_name = "main")]
extern "C" fn start() -> i32 {
    std::panic::set_hook(Box::new(|_| {}));
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(serve);
    thread.unwrap().join().is_err() as i32
}
